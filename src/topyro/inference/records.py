"""What a fit keeps of its documents: never their words, only what findings need."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import Duplicates, fingerprints
from topyro.corpus.families import clique_share
from topyro.text.vocabulary import document_frequency

NO_RECORD = (
    "This model has no record of its training documents, so it cannot tell whether these are new. "
    "Any that it was fitted on will flatter it."
)
# A word that this share of the documents has, and this many, is in most vocabularies for them.
_COMMON_SHARE, _COMMON_COUNT = 0.02, 5
# With fewer common words, other documents would have the same ones.
FEWEST_COMMON_WORDS = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingRecord:
    """The documents whose targets a fit saw.

    Attributes:
        fingerprints: Of them all, sorted.
        n_duplicates: Those that repeat or nearly repeat an earlier one.
        n_disagreeing: The duplicates whose target differs from the earlier one's.
        clique_share: That of the documents which seem to have an author or the like in common.
        common_words: The columns of the words that many of them have. Older files have none.
        common_fingerprints: By those words alone, to know them under another vocabulary.
    """

    fingerprints: np.ndarray
    n_duplicates: int
    n_disagreeing: int
    clique_share: float = 0.0
    common_words: np.ndarray | None = None
    common_fingerprints: np.ndarray | None = None

    @classmethod
    def of(cls, corpus: Corpus, duplicates: Duplicates) -> Self:
        """The record of a corpus and its duplicates."""
        counts = corpus.counts[corpus.weights > 0]
        frequency = document_frequency(counts)
        words = np.flatnonzero(frequency >= max(_COMMON_SHARE * len(corpus), _COMMON_COUNT))
        common = counts[:, words]
        common = common[np.diff(common.indptr) >= FEWEST_COMMON_WORDS]
        # What is known to belong together needs no warning, so one document stands for each group.
        groups = duplicates.numbers if corpus.groups is None else corpus.groups
        rows = np.flatnonzero(corpus.labelled & (corpus.weights > 0))
        rows = rows[np.unique(groups[rows], return_index=True)[1]]
        return cls(
            fingerprints=np.unique(fingerprints(counts)),
            clique_share=clique_share(corpus.counts[rows], corpus.strata[rows]),
            common_words=words,
            common_fingerprints=np.unique(fingerprints(common)),
            n_duplicates=duplicates.n_duplicates,
            n_disagreeing=duplicates.count_disagreeing(corpus.labels, corpus.labelled),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class WordEvidence:
    """Classes x candidates, the most promising first.

    Attributes:
        columns: The words.
        inside: A word's mean share of a document of the class, or NaN if there is none.
        outside: Its mean share of the other documents.
        p_values: Of the difference, or NaN where there are too few documents.
    """

    columns: np.ndarray
    inside: np.ndarray
    outside: np.ndarray
    p_values: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class ShareReading:
    """How the shares of an estimation sample were read, by topics that a refit has since moved.

    Attributes:
        lengths: Each document's tokens.
        token_covariance: Of the shares of one of their tokens: `ShareReader.covariance_in`.
        top_words: Topics x the columns of their most relevant words.
        top_probabilities: Those words' probabilities in the topic.
    """

    lengths: np.ndarray
    token_covariance: np.ndarray
    top_words: np.ndarray
    top_probabilities: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimationSample:
    """The evidence, as fits that had not seen its targets read it. Arrays have a row each.

    Attributes:
        proportions: Their shares of the topics, as `evaluation.shares` reads them.
        targets: As in `Corpus.labels`.
        members: Whether each is in each class.
        weights: The user's weights, without those of the classes.
        clusters: Equal for duplicates, and within a group.
        fingerprints: By which they are known again.
        logits: The predictions.
        words: The evidence on each class's words.
        loss: The mean log loss, weighted as in the fit.
        baseline_loss: That of the prediction for a document without words.
        accuracy: The share that was predicted right, where the target is one class.
        p_value: That predictions and targets agree by chance. NaN if too few to tell.
        rows: Their row numbers among those given to `fit`. Older files have none.
        blocks: From 1: each was read by a fit to the earlier ones. None is all in one.
        reading: None in older files, whose `proportions` are the E-step's and depend on length.
    """

    proportions: np.ndarray
    targets: np.ndarray
    members: np.ndarray
    weights: np.ndarray
    clusters: np.ndarray
    fingerprints: np.ndarray
    logits: np.ndarray
    words: WordEvidence
    loss: float
    baseline_loss: float
    accuracy: float | None
    p_value: float
    rows: np.ndarray | None = None
    blocks: np.ndarray | None = None
    reading: ShareReading | None = None
