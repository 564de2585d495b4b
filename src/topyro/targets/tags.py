"""Any number of tags for each document."""

from collections import Counter
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn.metrics import f1_score

from topyro.corpus.columns import kind_of
from topyro.corpus.documents import Corpus
from topyro.corpus.labels import UNLABELLED, check_weights
from topyro.corpus.limits import check_size
from topyro.corpus.targets import is_known
from topyro.evaluation.baselines import Baseline, svm_predictions
from topyro.evaluation.scores import Metric
from topyro.exceptions import target_name
from topyro.io import Documents
from topyro.io.labels import TAG_SEPARATORS, UNTAGGED, as_tags
from topyro.io.problems import listed, quoted
from topyro.models.responses import Bernoulli
from topyro.targets.base import (
    Encoded,
    Grid,
    Labels,
    Likeness,
    Reading,
    Support,
    Target,
    are_mostly_rare,
    warn_of_rows,
)
from topyro.targets.classes import positions

MAX_TAGS = 2000
_COLLECTIONS = list | tuple | set | frozenset | np.ndarray
_OUTCOMES = ["found", "missed", "wrongly given"]


def _macro_f1(truth: sparse.csr_array, predicted: Any) -> float:
    """Over the tags that some of the documents have."""
    present = np.unique(truth.indices)
    return f1_score(truth, predicted, labels=present, average="macro") if len(present) else 0.0


def _commonest(tags: Any) -> np.ndarray:
    return np.arange(tags.shape[1]) == tags.sum(axis=0).argmax()


_SVMS = Baseline(
    "a linear SVM for each tag",
    svm_predictions,
    "the commonest tag",
    _commonest,
    "the most common tag",
)
_METRICS = [
    Metric(
        "micro F1",
        partial(f1_score, average="micro", zero_division=0),
        _SVMS,
        "A score that falls with each tag missed or wrongly given (micro F1)",
        "the model scored {}, where 100% means no tag missed or wrongly given. Always giving the "
        "most common tag scores {}.",
    ),
    Metric(
        "macro F1", _macro_f1, _SVMS, "With rare tags counting as much as common ones (macro F1)"
    ),
]


class Tags(Target):
    """A value is a row of booleans. Each tag is a class, and a document may be in any number."""

    name = "tags"
    default_response = Bernoulli()
    flags = ("tag_separator",)
    of_empty = "all get the same tags"
    meaning = "a keyword that a document came with, and one document may have several or none"
    given = "tagged"
    several = True
    reads_cells = True

    @classmethod
    def encode(
        cls, estimator: Any, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> Encoded:
        corpus, learned = cls(estimator).encode_batch(counts, y, sample_weight, classes)
        if not (corpus.labels > 0).any():
            raise ValueError("No document has a tag, so there is nothing to predict.")
        return corpus, learned

    def encode_batch(
        self, counts: sparse.csr_array, y: Any, sample_weight: Any, classes: Any
    ) -> Encoded:
        if self.estimator.class_weight is not None or self.estimator.unlabelled is not None:
            raise ValueError(
                "class_weight and unlabelled are for one class a document. With tags, use "
                "sample_weight, and None or a row of NaN for a document that is not labelled."
            )
        tags, table, dtype = encode_tags(y, counts.shape[0], classes)
        weights = check_weights(sample_weight, len(table))
        corpus = Corpus(counts, table, weights, len(tags), type(self)())
        return corpus, {"classes_": tags, "tag_dtype_": dtype}

    def is_consistent(self) -> bool:
        dtype = vars(self.estimator).get("tag_dtype_")
        return dtype is not None and np.dtype(dtype).kind in "biufO"

    def strata(self, target: np.ndarray) -> np.ndarray:
        """The rarest of a document's tags, or one past the last tag if it has none."""
        has = target > 0
        rarest = np.where(has, has.sum(axis=0, dtype=np.int32), len(has) + 1).argmin(axis=1)
        strata = np.where(has.any(axis=1), rarest, has.shape[1])
        return np.where(is_known(target), strata, UNLABELLED).astype(np.int32)

    def classes(self, target: np.ndarray) -> np.ndarray:
        return target

    def membership(self, target: np.ndarray, n_classes: int) -> sparse.csr_array:
        return sparse.csr_array(target.T > 0, dtype=np.float32)

    def read(self, y: Any, n_documents: int) -> Labels:
        """A tag that the model does not know is left out."""
        names, table, dtype = encode_tags(y, n_documents, None, fewest=0)
        if dtype != "object" and not hasattr(y, "columns") and len(names) == len(self.classes_):
            names = self.classes_
        places, mismatch = positions(names.astype(object), self.classes_), None
        if unknown := [quoted(name) for name in names[places < 0].tolist()]:
            mismatch = f"These tags are not the model's, and are left out: {listed(unknown)}."
        values = np.zeros((n_documents, len(self.classes_)), bool)
        values[:, places[places >= 0]] = table[:, places >= 0] > 0
        known = ~np.isnan(table).any(axis=1)
        return Labels(values, values, known, known, mismatch)

    def stored(self, targets: np.ndarray) -> np.ndarray:
        return targets > 0

    def named(self, values: np.ndarray) -> np.ndarray:
        return np.fromiter((self.classes_[row].tolist() for row in values), object, len(values))

    def decode(self, values: np.ndarray) -> np.ndarray:
        dtype = self.estimator.tag_dtype_
        return self.named(values) if dtype == "object" else values.astype(dtype)

    def support(self, logits: np.ndarray) -> Support:
        given = self.decide(logits)
        return lambda logits, rows: (logits * given[rows]).sum(axis=1)

    @property
    def metrics(self) -> list[Metric]:
        return _METRICS

    def losses(self, y: Any, logits: np.ndarray) -> np.ndarray:
        """The log loss, summed over the tags."""
        labels = self.read(y, len(logits)).required()
        own = np.array([self.response.log_probabilities(each) for each in (logits, -logits)])
        mean = logsumexp(own[:, labels.known], axis=1, b=1 / labels.known.sum())
        losses = [-np.where(labels.values, logs[0], logs[1]).sum(axis=1) for logs in (own, mean)]
        return np.where(labels.known, losses, np.nan)

    def as_scored(self, values: np.ndarray) -> Any:
        # scikit-learn would sort every cell of a dense table, in each resample.
        return sparse.csr_array(values, dtype=np.int32)

    @classmethod
    def from_cells(cls, documents: Documents, separator: str | None, **notation: Any) -> Documents:
        tags, separator = as_tags(documents.labels or [], separator)
        columns = documents.columns | {"tag_separator": separator}
        return replace(documents, labels=tags, columns=columns)

    @classmethod
    def check_column(cls, labels: list[Any]) -> np.ndarray:
        if len(set().union(*filter(None, labels))) < 2:
            raise ValueError("DATA gives fewer than two different tags. Give --label their column.")
        advice = f"If nobody has labelled a row, write {UNTAGGED} in its cell."
        warn_of_rows(labels, set(), f"have no tag, and teach the model that none applies. {advice}")
        warn_of_rows(labels, None, "have no label, and count as unlabelled documents.")
        return np.arange(len(labels))

    @classmethod
    def likeness(cls, sizes: Counter[str]) -> Likeness | None:
        if all(kind_of(label) == "number" for label in sizes):
            return None
        for separator in TAG_SEPARATORS:
            lists = [[tag.strip("[]'\" ") for tag in each.split(separator)] for each in sizes]
            n_uses = Counter(tag for tags in lists for tag in set(tags))
            # A comma is common in a class's name, so with it every part must come again.
            recur = all if separator == "," else any
            if not any(len(tags) > 1 and recur(n_uses[t] > 1 for t in tags) for tags in lists):
                continue
            advice = f"To predict each tag, give --target tags --tag-separator {separator!r}."
            # Where each part keeps its place, as in "billing|late", they may be levels of classes.
            places = {(tag, place, len(tags)) for tags in lists for place, tag in enumerate(tags)}
            if len(places) > len(n_uses) or all(each.startswith("[") for each in sizes):
                return Likeness("are lists of tags", advice, Reading.THIS_KIND)
            reading = Reading.NEITHER if are_mostly_rare(sizes) else Reading.CLASSES
            return Likeness("look like lists of tags", advice, reading)
        return None

    @property
    def noun(self) -> str:
        return "tag"

    @cached_property
    def class_shares(self) -> np.ndarray:
        # The class prior sums to 1 over the tags. A text with no words gets each tag's own rate.
        return self.probabilities(np.array(self.estimator.result_.empty_logits, ndmin=2))[0]

    def spell(self, value: Any) -> str:
        return ", ".join(self.names[tag] for tag in self.listed if value[tag]) or "nothing"

    def place(self, values: np.ndarray) -> np.ndarray:
        """The commonest of a document's tags."""
        return np.where(values.any(axis=1), (values * self.class_shares).argmax(axis=1), -1)

    def members(self, values: np.ndarray) -> np.ndarray:
        return values

    @property
    def grid(self) -> Grid:
        return Grid(
            title="What became of each tag",
            about="A tag is found where a document has it and the model gives it, missed where the "
            "model leaves it out, and wrongly given where the document does not have it.",
            corner="Tag",
            across="Outcome",
            rows=[self.names[tag] for tag in self.listed],
            columns=_OUTCOMES,
            phrase=("where the tag ", 0, " was ", 1),
            right=np.tile(np.arange(len(_OUTCOMES)) == 0, (len(self.names), 1)),
        )

    def cells(self, values: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, ...]:
        has, gets = values[:, self.listed], predicted[:, self.listed]
        return np.nonzero(np.stack([has & gets, has & ~gets, gets & ~has], axis=2))


def are_tags(y: Any) -> bool:
    """Whether `y` is a table of several columns, or has a collection for some document."""
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) == 2:
        return shape[-1] > 1
    rows = _rows(y)
    sizes = {len(row) if isinstance(row, _COLLECTIONS) else None for row in rows}
    # A column of one-element lists is a column of classes, as in scikit-learn.
    return bool(sizes - {None}) and (
        sizes != {1} or any(isinstance(r, set | frozenset) for r in rows)
    )


def encode_tags(
    y: Any, n_documents: int, classes: Any, fewest: int = 2
) -> tuple[np.ndarray, np.ndarray, str]:
    """The tags, documents x tags with NaN rows where unknown, and the dtype of `y`'s cells.

    The dtype is "object" where `y` lists each document's tags by name.
    """
    if len(getattr(y, "shape", ())) < 2 and not _is_matrix(rows := _rows(y)):
        tags, table = _from_lists(rows, classes)
        dtype = "object"
    else:
        _check_size(*np.shape(y))
        cells = y.toarray() if sparse.issparse(y) else np.asarray(y)
        if not np.isin(cells[cells == cells], (0, 1)).all():
            raise ValueError(
                "Unknown label type: y has several columns, so it must be an indicator matrix of "
                "0 and 1. For several classes or numbers, fit one model for each column."
            )
        names = getattr(y, "columns", range(cells.shape[1])) if classes is None else classes
        tags, table = np.array(list(names)), cells.astype(np.float32)
        dtype = cells.dtype.name if cells.dtype.kind in "biuf" else "int64"
        if len(set(tags.tolist())) != table.shape[1]:
            raise ValueError(
                f"{target_name()} has {table.shape[1]} columns, and each needs a name of its own."
            )
        if (np.isnan(table).any(axis=1) != np.isnan(table).all(axis=1)).any():
            raise ValueError(
                "A row of y is partly NaN. For a document without labels, all must be."
            )
    if len(tags) < fewest:
        raise ValueError(
            f"{target_name()} has fewer than two tags. Give a single one as labels True and False."
        )
    if len(table) != n_documents:
        raise ValueError(f"X has {n_documents} rows but y has {len(table)}.")
    return tags, table, dtype


def _rows(y: Any) -> list[Any]:
    if type(y).__module__.startswith("pyarrow"):
        return y.to_pylist()
    if type(y).__module__.startswith("polars"):
        return y.to_list()
    plain = isinstance(y, list | tuple) or getattr(y, "dtype", np.dtype(int)).kind == "O"
    return list(y) if plain else []


def _is_matrix(rows: list[Any]) -> bool:
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    sizes = set(map(len, rows))
    is_table = len(sizes) == 1 and sizes != {0}
    return is_table and not any(isinstance(x, str) for row in rows for x in row)


def _from_lists(rows: list[Any], classes: Any) -> tuple[np.ndarray, np.ndarray]:
    for row in rows:
        if not (isinstance(row, _COLLECTIONS) or row is None or row != row):
            raise ValueError(f"y mixes lists of tags with {row!r}. Give each document a list.")
    lists = {number: row for number, row in enumerate(rows) if isinstance(row, _COLLECTIONS)}
    found = {tag for row in lists.values() for tag in row}
    if len({isinstance(tag, str) for tag in found}) > 1:
        raise ValueError("Unknown label type: the tags mix strings with other values.")
    tags = sorted(found) if classes is None else list(classes)
    if strangers := found - set(tags):
        raise ValueError(
            f"{target_name()} has the tag {min(strangers)!r}, which is not among the classes."
        )
    _check_size(len(rows), len(tags))
    places, table = (
        {tag: place for place, tag in enumerate(tags)},
        np.full((len(rows), len(tags)), np.nan, "f4"),
    )
    for number, row in lists.items():
        table[number] = 0
        table[number, [places[tag] for tag in row]] = 1
    return np.array(tags), table


def _check_size(n_documents: int, n_tags: int) -> None:
    if n_tags > MAX_TAGS:
        raise ValueError(
            f"{target_name()} has {n_tags:,} tags, past the limit of {MAX_TAGS:,}. Drop the rarest."
        )
    check_size("The table of documents x tags", (n_documents, n_tags), "Drop the rarest tags.", 4)
