"""The kinds of target that a label column may hold, and how each is read and fitted."""

import re
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from topyro.cli.options import notation
from topyro.estimators.logistic_lda import LogisticLDA
from topyro.estimators.supervised_lda import SupervisedLDA
from topyro.interpret.label_order import order_by_value
from topyro.io import Documents
from topyro.io.kept import as_numbers
from topyro.io.labels import TAG_SEPARATORS, UNTAGGED, as_tags
from topyro.io.problems import listed, quoted
from topyro.models.responses import Ordinal

# With more classes than this, most of them of one row, the labels are identifiers or texts.
_MOST_RARE_CLASSES = 500
_FEWEST_TO_LEARN_FROM = 3
_MOST_STEPS_OF_A_SCALE = 11
_ON_A_SCALE = re.compile(
    r"^\d|\b(low|medium|high|critical|poor|fair|bad|good|great|excellent|negative|neutral|positive"
    r"|(dis)?agree|(dis|un)?satisfied|never|rarely|sometimes|often|always|mild|moderate|severe)\b",
    re.IGNORECASE,
)


class Kind(NamedTuple):
    """What the commands need to know of one kind of target.

    Attributes:
        estimator: Makes the model, from the number of topics and the flags that it takes.
        flags: Those of `fit`'s flags on the target that it takes.
        read: Turns a label column's cells into targets. None leaves it to the reader of classes.
        check: Refuses or warns of the training targets, and gives the rows to fit on.
        of_empty: What is predicted for a document without words.
    """

    estimator: Callable[..., Any]
    flags: tuple[str, ...]
    read: Callable[[Documents, str | None], Documents] | None
    check: Callable[[Documents, bool], np.ndarray]
    of_empty: str


def _read_numbers(documents: Documents, separator: str | None) -> Documents:
    assert documents.labels is not None
    name = str(documents.columns["label"] or "labels")
    return replace(documents, labels=as_numbers(documents.labels, name, **notation()))


def _read_tags(documents: Documents, separator: str | None) -> Documents:
    assert documents.labels is not None
    tags, separator = as_tags(documents.labels, separator)
    return replace(documents, labels=tags, columns=documents.columns | {"tag_separator": separator})


def _check_classes(documents: Documents, is_chosen: bool) -> np.ndarray:
    sizes = Counter(label for label in documents.labels or [] if label is not None)
    if len(sizes) < 2:
        found = f"only one class, {min(sizes)!r:.60}," if sizes else "no labels,"
        raise ValueError(
            f"DATA gives {found} and a classifier needs two classes or more. Give --label the "
            "labels (a folder needs a subfolder for each class), or use --model lda."
        )
    doubts = [] if is_chosen else _other_kinds(list(sizes))
    n_rare = sum(size == 1 for size in sizes.values())
    if n_rare > len(sizes) / 2:
        doubts.append(
            f"{n_rare:,} of the {len(sizes):,} classes have only one document. "
            "Check that --label gives the classes, and not an identifier or a measurement."
        )
        if n_rare > _MOST_RARE_CLASSES:
            raise ValueError(" ".join(reversed(doubts)))
    if tiny := [f"{quoted(name)} ({n})" for name, n in sizes.items() if n < _FEWEST_TO_LEARN_FROM]:
        doubts.append(
            f"Too few documents to learn a class from: {listed(tiny)}. "
            "Check the spelling, label more documents, or merge classes."
        )
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    _warn_of(documents, None, "have no label, and count as unlabelled documents.")
    return np.arange(len(documents))


def _other_kinds(classes: list[str]) -> list[str]:
    """Advice for labels that look like more than unordered classes."""
    start, end = "The labels are read as unordered classes, but look", "--target class hides this."
    if len(classes) < 3:
        return []
    if order_by_value(classes):
        if len(classes) > _MOST_STEPS_OF_A_SCALE:
            return [f"{start} numeric. For a measurement, give --target number. {end}"]
        advice = "For a rating, give --target ordinal, and for a measurement --target number."
        return [f"{start} numeric. {advice} {end}"]
    for separator in TAG_SEPARATORS:
        parts = [{part.strip("[]'\" ") for part in each.split(separator)} for each in classes]
        n_uses = Counter(tag for tags in parts for tag in tags)
        if any(len(tags) > 1 and min(n_uses[tag] for tag in tags) > 1 for tags in parts):
            advice = f"give --target tags --tag-separator {separator!r}"
            return [f"{start} like lists of tags. To predict each tag, {advice}. {end}"]
    if len(classes) <= _MOST_STEPS_OF_A_SCALE and all(map(_ON_A_SCALE.search, classes)):
        return [f"{start} ordered. If so, give --target ordinal --order LOWEST,...,HIGHEST. {end}"]
    return []


def _check_numbers(documents: Documents, is_chosen: bool) -> np.ndarray:
    if len(set(documents.labels or []) - {None}) < 2:
        raise ValueError("DATA gives fewer than two different numbers. Give --label their column.")
    _warn_of(documents, None, "have no number, and are left out.")
    return np.flatnonzero([number is not None for number in documents.labels or []])


def _check_tags(documents: Documents, is_chosen: bool) -> np.ndarray:
    if len(set().union(*filter(None, documents.labels or []))) < 2:
        raise ValueError("DATA gives fewer than two different tags. Give --label their column.")
    advice = f"If nobody has labelled a row, write {UNTAGGED} in its cell."
    _warn_of(documents, set(), f"have no tag, and teach the model that none applies. {advice}")
    _warn_of(documents, None, "have no label, and count as unlabelled documents.")
    return np.arange(len(documents))


def _warn_of(documents: Documents, label: Any, fate: str) -> None:
    if n := (documents.labels or []).count(label):
        warnings.warn(f"{n:,} of {len(documents):,} documents {fate}", stacklevel=3)


def _ordinal(n_topics: int | str, order: list[str] | None = None, **params: Any) -> LogisticLDA:
    return LogisticLDA(n_topics, response=Ordinal(order), **params)


# By `Fitted.target`, which is also the value of --target.
KINDS = {
    "class": Kind(LogisticLDA, ("balanced",), None, _check_classes, "get the most common class"),
    "ordinal": Kind(_ordinal, ("balanced", "order"), None, _check_classes, "all get one class"),
    "number": Kind(SupervisedLDA, (), _read_numbers, _check_numbers, "get about the mean"),
    "tags": Kind(LogisticLDA, ("tag_separator",), _read_tags, _check_tags, "all get the same tags"),
}
