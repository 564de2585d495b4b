"""The one validator of labels and of document weights."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import column_or_1d

from topyro.corpus.limits import check_size
from topyro.exceptions import LabelWarning, target_name, warn

UNLABELLED = -1

_FEWEST_TO_LOOK_LIKE_IDS = 20
_INVISIBLE = re.compile(r"[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_LOOK_ALIKES = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011", "''\"\"--")
_LOOK_ALIKES |= {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # full-width ASCII
_WHOLE_NUMBER = re.compile(r"(?:\+|(-))?(0|[1-9][0-9]*)(?:\.0+)?")
_TYPED = re.compile(r"true|false|.*%|.* 00:00:00", re.IGNORECASE)
_NUMBER = re.compile(r"([-+]?[0-9]*\.?[0-9]+)(%?)")
_PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)")


def encode_labels(
    y: Any, n_documents: int, unlabelled: Any = None, classes: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each document's index into them or `UNLABELLED`."""
    values = as_vector(y)
    if len(values) != n_documents:
        raise ValueError(f"X has {n_documents} rows but y has {len(values)} labels.")
    missing = is_missing(values, unlabelled)
    known = _typed(values[~missing])
    found = np.unique(known if classes is None else _typed(as_vector(classes)))
    if classes is not None and unlabelled is not None:
        found = found[~is_missing(found, unlabelled)]
    if len(found) < 2:
        raise ValueError(
            f"{target_name()} has {'only one class' if len(found) else 'no labelled document'}, "
            "and a classifier needs two classes or more. For topics without labels use topyro.LDA."
        )
    strangers = known[~np.isin(known, found)]
    if len(strangers):
        raise ValueError(
            f"{target_name()} has the label {strangers.tolist()[0]!r}, which is not among the "
            f"classes {found.tolist()}."
        )
    codes = np.full(n_documents, UNLABELLED, np.int32)
    codes[~missing] = np.searchsorted(found, known)
    n_single = np.sum(np.bincount(codes[~missing]) == 1)
    if classes is None and n_single >= max(_FEWEST_TO_LOOK_LIKE_IDS, len(known) / 2):
        warn(
            f"The labels look like ids: {n_single:,} of {len(known):,} documents have a class of "
            "their own, so the fit will be slow and learn little. Check that they are the classes.",
            LabelWarning,
        )
    return found, codes


def spelling_key(label: object) -> str:
    """Equal for spellings of one label: 5 and "5.0", or texts that look the same."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", str(label)))
    text = " ".join(text.translate(_LOOK_ALIKES).split())
    return whole.expand(r"\1\2") if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def value_key(label: object) -> str | Decimal:
    """Equal also for labels that may differ on purpose: 01 and 1, 50% and 0.5, TRUE and true."""
    text = spelling_key(label)
    if number := _NUMBER.fullmatch(text):
        return Decimal(number[1] + ("e-2" if number[2] else ""))
    return text.casefold().removesuffix(" 00:00:00").rstrip(".")


def match_labels(labels: Iterable[Any], classes: Iterable[Any]) -> list[Any]:
    """Replace each label that is another spelling of exactly one class by that class.

    Letter case and leading zeros count in a class that is a word or a code, but not in a number,
    a boolean, a percentage or a date, which each program writes in its own way.
    """
    classes, labels = list(classes), list(labels)
    found: dict[Any, Any] = {}
    for key in (str, spelling_key, value_key):
        groups: dict[Any, list[Any]] = {}
        for each in classes:
            groups.setdefault(key(each), []).append(each)
        for label in set(labels) - found.keys() - {None}:
            same = groups.get(key(label), [])
            if len(same) == 1 and (key is not value_key or _is_value(label, same[0])):
                found[label] = same[0]
    return [found.get(label, label) for label in labels]


def _is_value(label: object, known: object) -> bool:
    return not isinstance(known, str) or any(_TYPED.fullmatch(str(x)) for x in (label, known))


def order_by_value(labels: Iterable[object]) -> list[int] | None:
    """The positions of `labels` by rising value, or None unless every one reads as a number."""
    names = list(map(str, labels))
    if not names or not all(map(_PLAIN_NUMBER.fullmatch, names)):
        return None
    return sorted(range(len(names)), key=lambda i: float(names[i].replace(",", ".")))


def check_weights(sample_weight: Any, n_documents: int) -> np.ndarray:
    """Return one non-negative float32 weight for each document."""
    if sample_weight is None:
        return np.ones(n_documents, np.float32)
    weights = np.array(np.asarray(sample_weight), dtype=np.float32)
    if weights.ndim == 0:
        weights = np.full(n_documents, weights)
    if weights.shape != (n_documents,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {n_documents} rows. "
            "Give one weight for each document."
        )
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. At least one weight must be positive.")
    return weights


def as_vector(y: Any) -> np.ndarray:
    """`y` as an array with one label for each document."""
    if y is None:
        raise ValueError(
            "This model requires y to be passed, but the target y is None. "
            "For topics without labels use topyro.LDA."
        )
    several = "y must hold one label for each document: multi-label targets are not supported here."
    if sparse.issparse(y):
        raise ValueError(several)
    if type(y).__module__.startswith("pyarrow") and len(getattr(y, "shape", ())) < 2:
        y = y.to_pylist()  # NumPy gets some class in place of a dictionary column's null
    # NumPy would turn a NaN or a number among strings into a string.
    values = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = column_or_1d(values, warn=True)
    if values.ndim != 1 or (
        values.dtype == object
        and any(isinstance(v, list | tuple | set | np.ndarray) for v in values)
    ):
        raise ValueError(f"{several} LogisticLDA.fit takes them.")
    return values


def is_missing(values: np.ndarray, marker: Any) -> np.ndarray:
    """Where the declared marker stands, and None or NaN among strings."""
    null = _null(values)
    marker_is_nan = isinstance(marker, Real) and marker != marker
    if null.any() and not (marker_is_nan or all(isinstance(v, str) for v in values[~null])):
        raise ValueError(
            "y contains NaN or None among numbers. If those documents have no label, "
            "say so with unlabelled=float('nan')."
        )
    missing = null.copy()
    if marker is not None and not marker_is_nan:
        missing[~null] = values[~null].astype(object) == marker
    return missing


def _null(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "biufUS":
        return values != values
    # Loading pandas takes a tenth of a quick fit, and only objects can hold its markers.
    import pandas as pd

    return np.asarray(pd.isna(values))


def _typed(values: np.ndarray) -> np.ndarray:
    """Check that the labels are all strings, or all whole numbers or booleans."""
    if values.dtype == object:
        is_text = [isinstance(v, str) for v in values]
        if any(is_text) and not all(is_text):
            raise ValueError("Unknown label type: y mixes strings with other values. Use one kind.")
        if any(is_text):
            # NumPy gives each label the room of the longest.
            shape, cure = (len(values), max(map(len, values))), "Is the longest label a text?"
            check_size("The table of labels x characters", shape, cure, copies=16)
        values = np.array(values.tolist())
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == np.round(values))).all():
        raise ValueError(
            "Unknown label type: y is continuous or infinite. Labels are strings, whole numbers "
            "or booleans, so cut a measurement into classes first."
        )
    if values.dtype.kind not in "biufUST":
        raise ValueError(
            f"Unknown label type {values.dtype}. Labels are strings, whole numbers or booleans."
        )
    return values
