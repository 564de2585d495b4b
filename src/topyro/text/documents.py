"""The one validator of texts, and of documents that are lists of tokens."""

from collections.abc import Mapping, Set
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

Document = str | list[str]
# The start and the end of a place in a text, and the term that stands for it.
Span = tuple[int, int, str]


def checked_documents(documents: Any) -> list[Document]:
    """Return a list with a text or a list of tokens for each row."""
    if isinstance(documents, Mapping | Set):
        raise ValueError(
            f"Give a list or one column of texts, not a {type(documents).__name__}, whose order "
            "would not be that of the labels. From a dict, pass list(texts.values())."
        )
    if isinstance(documents, str | bytes) or n_dimensions(documents) != 1:
        raise ValueError(
            "Give a list or one column of texts, not a single string or a table. Name a "
            "DataFrame's column as 'body', not ['body'], in a ColumnTransformer too."
        )
    return [checked_document(document) for document in documents]


def checked_document(document: Any) -> Document:
    """Return a text or a list of tokens. None and NaN are empty texts."""
    if isinstance(document, str):
        return document
    # Arrow hands out its own scalars, and Polars a Series for each list.
    if type(document).__module__.startswith("pyarrow") and not n_dimensions(document, 0):
        return checked_document(document.as_py())
    if isinstance(document, list | tuple) or n_dimensions(document, 0) == 1:
        tokens = list(document)
        if others := [token for token in tokens if not isinstance(token, str)]:
            raise ValueError(
                f"A list of tokens must hold strings, not {type(others[0]).__name__}. "
                "Counts go to the estimator itself, without a TextModel."
            )
        return tokens
    if pd.isna(document) is True:
        return ""
    raise ValueError(f"A text must be a string, not {type(document).__name__}; convert it first.")


def are_counts(documents: Any) -> bool:
    """Whether `documents` is a table or rows of numbers, and so holds no texts or tokens."""
    if isinstance(documents, list | tuple):
        is_row = len(documents) > 0 and np.ndim(documents[0]) == 1
        return is_row and not all(isinstance(value, str) for value in documents[0])
    return n_dimensions(documents) == 2


def check_same_words(given: Any, vocabulary: np.ndarray) -> None:
    """Refuse columns that stand for other words than those of a fitted model's `vocabulary`."""
    for column, (word, known) in enumerate(zip_longest(map(str, given), vocabulary)):
        if word != known:
            raise ValueError(
                f"The vocabulary is not the model's: column {column} is {word!r}, where the model "
                f"has {known!r}. Count the words with the model's vocabulary_."
            )


def n_dimensions(value: Any, default: int = 1) -> int:
    """Arrow's and Polars' tables have a shape but no `ndim`."""
    return len(value.shape) if hasattr(value, "shape") else default
