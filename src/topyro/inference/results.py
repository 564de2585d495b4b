"""What an inference method is, and what it returns."""

from dataclasses import dataclass, field
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from jax import Array
from scipy import sparse

from topyro.corpus.counts import damp, with_values
from topyro.corpus.documents import Corpus
from topyro.corpus.padding import padded_size
from topyro.corpus.passages import passages_of
from topyro.inference.records import EstimationSample, TrainingRecord
from topyro.models.model import Model
from topyro.models.parts.content import content_values
from topyro.models.parts.part import Parameters
from topyro.models.parts.passages import COUNT, passage_values
from topyro.models.parts.proportions import ALPHA

_ALIGNMENT = 64


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws of a model's global variables.

    Attributes:
        draws: Arrays of chains x draws x ..., numbered as the topics of the `Fit` are: "topics"
            (topics x `words`), "transform" (the shape of T), and every other site by name. An
            axis over words may hold `words` alone.
        words: The words for which "topics" was kept: all, or the most frequent that fit in memory.
        stats: Sample statistics, chains x draws.
        source: "mcmc", or "guide" for draws from a variational posterior.
        program_axes: What the axes run over, for the sites that a user's program adds.
        is_symmetric: Whether that program treats all topics alike.
    """

    draws: dict[str, np.ndarray]
    words: np.ndarray
    stats: dict[str, np.ndarray]
    source: str
    program_axes: dict[str, list[str | None]] | None = None
    is_symmetric: bool = True


@dataclass(frozen=True, eq=False)
class Calibration:
    """Turns class scores into logits: `scale * (1 + length) ** length_power * scores + offsets`.

    DiscLDA adds the log class prior too, and it alone has offsets. `thresholds` are the
    probabilities above which tags are given.
    """

    scale: float = 1.0
    length_power: float = 0.0
    offsets: np.ndarray | None = None
    thresholds: np.ndarray | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class PointEstimate:
    """All that prediction needs, in NumPy arrays. `params` gives the parameters by part.

    Attributes:
        topics: Topics x words; rows sum to 1.
        doc_topic_prior: alpha, for each entry of theta.
        head_params: The value of each site of the head and of the response.
        transform: DiscLDA's T, or None when it is the model's own fixed one.
        class_prior: p(y). Training counts it where a method leaves it out.
        damping: The damping of repeated words that prediction applies.
        word_weights: How much each word counts in prediction, or None where all count alike.
        n_steps: The mean-field iterations that prediction runs for each document.
        calibration: How scores become logits.
        empty_logits: The logits of an empty document, where they are not log p(y).
        prevalence_params: The value of each site of the prevalence, if the model has one.
        passage_params: How the vectors of passages are read, if the model has those.
        content_params: How each level's words deviate from `topics`, if the model has content.
    """

    topics: np.ndarray
    doc_topic_prior: np.ndarray
    head_params: dict[str, np.ndarray] = field(default_factory=dict)
    transform: np.ndarray | None = None
    class_prior: np.ndarray | None = None
    damping: float = 0.0
    word_weights: np.ndarray | None = None
    n_steps: int = 20
    calibration: Calibration = field(default_factory=Calibration)
    empty_logits: np.ndarray | None = None
    prevalence_params: dict[str, np.ndarray] | None = None
    passage_params: dict[str, np.ndarray] | None = None
    content_params: dict[str, np.ndarray] | None = None

    def __post_init__(self) -> None:
        topics = np.asarray(self.topics, np.float32)
        table = _as_kernels_read_it(topics)
        object.__setattr__(self, "_word_topics", table)
        object.__setattr__(self, "topics", table[: topics.shape[1]].T)
        object.__setattr__(self, "doc_topic_prior", np.asarray(self.doc_topic_prior, np.float32))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_word_topics"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def word_topics(self) -> np.ndarray:
        """The memory of `topics` as kernels take it: words x topics, with padding rows."""
        return vars(self)["_word_topics"]

    def weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        """`counts` as prediction reads them: damped, and then weighted word by word."""
        counts = damp(counts, self.damping)
        if self.word_weights is None:
            return counts
        return with_values(counts, counts.data * self.word_weights[counts.indices])

    def lengths(self, counts: sparse.csr_array) -> np.ndarray:
        """Each document's tokens as prediction reads them, with those that its passages are."""
        lengths, passages = self.weigh(counts).sum(axis=1).astype(np.float64), passages_of(counts)
        if passages is None or self.passage_params is None:
            return lengths
        return lengths + float(self.passage_params[COUNT]) * passages.present

    @classmethod
    def of(cls, params: Parameters, n_words: int, **fields: Any) -> Self:
        """The estimate at `params`, whose table of topics may have padding rows."""
        sites = dict(params.proportions)
        return cls(
            topics=np.asarray(params.emissions["topics"])[:n_words].T,
            doc_topic_prior=sites.pop(ALPHA),
            prevalence_params=sites or None,
            passage_params=passage_values(params.emissions) or None,
            content_params=content_values(params.emissions) or None,
            transform=params.assignment.get("transform"),
            head_params=params.outcome,
            **fields,
        )

    @property
    def params(self) -> Parameters:
        """The parameters, with a branch for each part."""
        return Parameters(
            {ALPHA: self.doc_topic_prior} | (self.prevalence_params or {}),
            {} if self.transform is None else {"transform": self.transform},
            {"topics": self.word_topics}
            | (self.passage_params or {})
            | (self.content_params or {}),
            self.head_params,
        )

    def topic_map(self, model: Model) -> Any:
        """T, in the form that kernels take."""
        return model.assignment.topic_map(self.params.assignment)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(PointEstimate):
    """The result of inference: a `PointEstimate`, and beside it a record of how it was reached.

    Attributes:
        class_topics: Expected tokens of the training set, classes (or 1) x topics. Training
            counts them where a method leaves them out.
        history: One record of plain numbers or strings for each iteration.
        converged: False makes the estimator warn.
        chosen: The settings that the method chose, as plain numbers or strings.
        posterior: Draws, where the method gives a posterior.
        sample: The documents that were set aside to estimate findings on, if there were any.
        seen: The documents whose targets the fit saw, if known. Training records them.
        texts: Without targets, the sorted fingerprints of the documents that shaped the topics.
        without_covariates: The fit that this one started from, which no covariate shaped.
        support: For each topic, how strongly documents that did not shape it bear it out, where
            the method measures that.
        is_theme: For each topic, whether that is enough for it to be shown as a theme.
        extras: The method's own arrays, such as the parameters of a user's program.
    """

    class_topics: np.ndarray | None = None
    history: list[dict[str, Any]] = field(default_factory=list)
    converged: bool = True
    chosen: dict[str, Any] = field(default_factory=dict)
    posterior: Posterior | None = None
    sample: EstimationSample | None = None
    seen: TrainingRecord | None = None
    texts: np.ndarray | None = None
    without_covariates: PointEstimate | None = None
    support: np.ndarray | None = None
    is_theme: np.ndarray | None = None
    extras: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def word_counts(self) -> np.ndarray:
        """The training tokens that the topics stand for, words x topics."""
        return (self.topics.T * np.asarray(self.class_topics).sum(axis=0)).astype(np.float32)


def _as_kernels_read_it(topics: np.ndarray) -> np.ndarray:
    """The padded transpose, aligned so that JAX on a CPU uses it without a copy."""
    if topics.ndim != 2:
        raise ValueError(f"topics has shape {topics.shape}, but it must be topics x words.")
    shape = padded_size(topics.shape[1]), len(topics)
    buffer = np.zeros(4 * shape[0] * shape[1] + _ALIGNMENT, np.uint8)
    table: np.ndarray = np.ndarray(shape, np.float32, buffer, -buffer.ctypes.data % _ALIGNMENT)
    table[: topics.shape[1]] = topics.T
    return table


@runtime_checkable
class Inference(Protocol):
    """An inference method: a frozen dataclass that holds its own options."""

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`, whose counts are not yet damped."""
        ...


@runtime_checkable
class ChecksModel(Protocol):
    """A method that refuses a model that it cannot fit, before anything compiles."""

    def check(self, model: Model) -> None: ...


@runtime_checkable
class CountsTopics(Protocol):
    """A method with its own E-step for new documents. It returns documents x topics."""

    def topic_counts(self, model: Model, fit: Any, corpus: Corpus) -> np.ndarray: ...
