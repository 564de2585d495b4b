"""svmlight and LDA-C, in which each line lists a document's words as id:count pairs.

scikit-learn's svmlight loader is not used because it turns labels into floats, refuses unsorted
ids, and names no line in its errors.
"""

import math
from array import array
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from topyro.corpus.counts import MAX_COUNT
from topyro.io.compression import read_bytes
from topyro.io.decoding import lines_of, read_text
from topyro.io.documents import Documents, as_label
from topyro.io.limits import MAX_WORDS, check_bytes
from topyro.io.problems import DataFileError, quoted, warn


def read_svmlight(text: str, n_words: int | None, vocabulary: np.ndarray | None) -> Documents:
    labels: list[str | None] = []

    def pairs_of(number: int, fields: list[str]) -> list[str]:
        has_label = ":" not in fields[0]
        if has_label and "," in fields[0]:
            raise DataFileError(
                f"line {number} has several labels, {quoted(fields[0])}; a document takes one."
            )
        labels.append(as_label(fields[0]) if has_label else None)
        return [pair for pair in fields[has_label:] if not pair.startswith("qid:")]

    numbers, counts = _parse(text, pairs_of)
    return Documents(
        sources=numbers,
        counts=_with_width(counts, numbers, n_words, vocabulary),
        labels=labels if any(labels) else None,
        vocabulary=vocabulary,
    )


def read_ldac(
    text: str, n_words: int | None, vocabulary: np.ndarray | None, labels: list[str] | None
) -> Documents:
    def pairs_of(number: int, fields: list[str]) -> list[str]:
        if fields[0].lstrip("0") != str(len(fields) - 1).lstrip("0"):
            raise DataFileError(
                f"line {number} starts with {quoted(fields[0])} but lists {len(fields) - 1} "
                "pairs; if that is a label, use --format svmlight."
            )
        return fields[1:]

    numbers, counts = _parse(text, pairs_of)
    if labels is not None:
        labels = labels[: len(numbers)] if not any(labels[len(numbers) :]) else labels
        if len(labels) != len(numbers):
            raise DataFileError(
                f"it has {len(numbers):,} documents but the --label file has {len(labels):,} "
                "lines; give one label on a line for each document, with no header."
            )
    return Documents(
        sources=numbers,
        counts=_with_width(counts, numbers, n_words, vocabulary),
        labels=None if labels is None else list(map(as_label, labels)),
        vocabulary=vocabulary,
    )


def read_list(path: Path, encoding: str | None) -> list[str]:
    """Read a file of one label or word on each line."""
    try:
        text = read_text(read_bytes(path)[0], encoding, path.name)
    except DataFileError as error:
        raise DataFileError(f"in {path}, {error}") from None
    return [line.strip() for line in lines_of(text)]


def read_vocabulary(path: Path, encoding: str | None) -> np.ndarray:
    words = read_list(path, encoding)
    while words and not words[-1]:
        words.pop()
    # A string array gives every word the room of the longest, at four bytes a character.
    check_bytes(4 * len(words) * max(map(len, words), default=0))
    return np.array(words, dtype=str)


def _parse(
    text: str, pairs_of: Callable[[int, list[str]], list[str]]
) -> tuple[list[int], csr_array]:
    numbers, row_starts, words, values = [], [0], array("i"), array("d")
    for number, fields in _fields(text):
        for pair in pairs_of(number, fields):
            word, value = _parse_pair(pair, number)
            words.append(word)
            values.append(value)
        numbers.append(number)
        row_starts.append(len(words))
    if not numbers:
        raise DataFileError("it has no rows of data.")
    counts = csr_array(
        (np.array(values), np.array(words), np.array(row_starts, dtype=np.int32)),
        shape=(len(numbers), max(words, default=0) + 1),
    )
    counts.sum_duplicates()
    return numbers, counts


def _fields(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines_of(text), start=1):
        if fields := line.partition("#")[0].split():
            yield number, fields


def _parse_pair(pair: str, number: int) -> tuple[int, float]:
    try:
        word_text, _, value_text = pair.partition(":")
        word, value = int(word_text), float(value_text)
    except ValueError:
        word, value = -1, math.nan
    if word < 0 or not 0 <= value <= MAX_COUNT:
        raise DataFileError(
            f"line {number} has {quoted(pair)} where id:count is expected, with an id from 0 and "
            f"a count from 0 to {MAX_COUNT:g}; mend it, or set --format."
        )
    if word >= MAX_WORDS:
        raise DataFileError(
            f"line {number} has the word id {quoted(word_text)}, and the limit is "
            f"{MAX_WORDS - 1:,}; number the words from 0 without gaps."
        )
    return word, value


def _with_width(
    counts: csr_array, numbers: list[int], n_words: int | None, vocabulary: np.ndarray | None
) -> csr_array:
    width = counts.shape[1] if vocabulary is None else len(vocabulary)
    if n_words is not None:
        if not 1 <= n_words <= MAX_WORDS:
            raise DataFileError(f"n_words must be from 1 to {MAX_WORDS:,}; got {n_words}.")
        if vocabulary is not None and n_words != width:
            raise DataFileError(f"the --vocabulary file has {width:,} words, not {n_words:,}.")
        width = n_words
    if (beyond := np.flatnonzero(counts.indices >= width)).size:
        line = numbers[np.searchsorted(counts.indptr, beyond[0], side="right") - 1]
        if n_words is None:
            raise DataFileError(
                f"line {line} has the word id {counts.indices[beyond[0]]}, but the --vocabulary "
                f"file has {width:,} words; its first line is id 0, so add one if ids start at 1."
            )
        warn(f"Ignored word ids past the model's {width:,} words, first in line {line}.")
    counts.resize(len(numbers), width)
    return counts
