"""The steps that `fit` and `demo` share: counting words once, and fitting on the counts."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from topyro.cli.files import warn_of_empty
from topyro.cli.messages import progress, shows_bars
from topyro.corpus.embeddings import with_encoded
from topyro.estimators.codebook import Codebook, cut_codebook
from topyro.estimators.seed_meaning import match_seeds
from topyro.estimators.text import TextModel, with_seeds_cut
from topyro.exceptions import LabelWarning, warn
from topyro.io import Documents
from topyro.text.cutting import has_meaning, n_letters
from topyro.text.encoders import TextEncoder
from topyro.text.phrases import PhraseTokeniser

_BY_ROW = ("counts", "texts", "targets", "groups")
# In letters: about forty words.
_SHORT_TEXT, _SAMPLED, _FEW_LABELS = 250, 2000, 500


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a file, counted over the vocabulary of them all."""

    counts: sparse.csr_array
    vocabulary: np.ndarray | None
    tokeniser: PhraseTokeniser
    texts: np.ndarray | None
    targets: Any = None
    groups: np.ndarray | None = None
    covariates: Any = None
    encoder: TextEncoder | None = None

    def __len__(self) -> int:
        return self.counts.shape[0]

    @property
    def content(self) -> Any:
        """The texts, or else the counts. The baseline cuts texts in its own way."""
        return self.counts if self.texts is None else self.texts

    def take(self, rows: np.ndarray) -> Self:
        """These rows alone."""
        given = {name: getattr(self, name) for name in _BY_ROW}
        taken = {name: v[rows] for name, v in given.items() if v is not None}
        covariates = None if self.covariates is None else self.covariates.iloc[rows]
        return replace(self, covariates=covariates, **taken)


def open_encoder(name: str | None) -> TextEncoder | None:
    """The encoder of --encoder, opened before any long work."""
    if name is None:
        return None
    encoder = TextEncoder(name)
    encoder.verbose = shows_bars()
    progress(f"Opened the encoder {encoder.open().name}")
    return encoder


def mention_encoder(rows: Rows, n_labels: int | None) -> None:
    """Say where an encoder would help most: with short texts, or with few labels."""
    if rows.encoder is not None or rows.texts is None:
        return
    is_short = np.median(list(map(n_letters, rows.texts[:_SAMPLED]))) < _SHORT_TEXT
    if is_short or (n_labels is not None and n_labels < _FEW_LABELS):
        cause = "short texts" if is_short else "few labels"
        progress(f"With {cause}, --encoder english or --encoder multilingual often does better")


def count_words(
    documents: Documents,
    tokeniser: PhraseTokeniser,
    encoder: TextEncoder | None = None,
    **columns: Any,
) -> Rows:
    """`documents` as counts, beside the `columns` that `Rows` names."""
    counts: Any = documents.counts
    vocabulary, texts = documents.vocabulary, None
    if documents.texts is not None:
        counts, vocabulary = tokeniser.learn_and_count(documents.texts)
        if not any(map(has_meaning, vocabulary)):
            raise ValueError("The texts hold no words, only numbers. Check --text's column.")
        texts = np.array(documents.texts, dtype=object)
    elif encoder is not None:
        raise ValueError("--encoder reads texts, but DATA holds word counts.")
    elif tokeniser != PhraseTokeniser():
        warn("DATA holds word counts, so the flags on words do nothing.")
    if counts.count_nonzero() == 0:
        raise ValueError("Every document is empty, so there is nothing to learn topics from.")
    unit = "words" if texts is None else "words and phrases"
    progress(f"Read {len(documents):,} documents with {counts.shape[1]:,} different {unit}")
    counts = with_encoded(counts, list(documents.texts or ()), encoder)
    warn_of_empty(documents, counts, "add nothing to the topics")
    return Rows(counts, vocabulary, tokeniser, texts, encoder=encoder, **columns)


def fit_rows(estimator: Any, rows: Rows, codebook: Codebook | None = None) -> Any:
    """A fitted copy of `estimator`, inside a `TextModel` if the rows are texts."""
    progress(f"Fitting {type(estimator).__name__} on {len(rows):,} documents")
    copy = clone(estimator).set_params(verbose=shows_bars())
    if rows.texts is not None:
        copy = with_seeds_cut(copy, rows.tokeniser, rows.vocabulary)
        match_seeds(copy, rows.counts, rows.vocabulary, rows.encoder)
    described = (
        {}
        if codebook is None
        else {"codebook": cut_codebook(codebook, rows.tokeniser, rows.encoder)}
    )
    with warnings.catch_warnings():
        if codebook is None:
            # The command has said so already, and named the flag.
            warnings.simplefilter("ignore", LabelWarning)
        copy.fit(
            rows.counts,
            rows.targets,
            vocabulary=rows.vocabulary,
            covariates=rows.covariates,
            groups=rows.groups,
            **described,
        )
    copy.set_params(verbose=False)
    if rows.texts is None:
        return copy
    model = TextModel.from_fitted(copy, rows.tokeniser, counts=rows.counts)
    name = rows.encoder and rows.encoder.open().name
    return model.set_params(encoder=name)._with_encoder(rows.encoder)
