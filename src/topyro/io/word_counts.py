"""svmlight and LDA-C, in which each line lists a document's words as id:count pairs.

scikit-learn's svmlight loader is not used because it turns labels into floats, refuses unsorted
ids, and names no line in its errors.
"""

import os
from array import array
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from topyro.corpus.counts import MAX_COUNT
from topyro.io.documents import Documents
from topyro.io.labels import as_labels
from topyro.io.problems import MAX_WORDS, DataFileError, check_bytes, check_rows, quoted, warn
from topyro.io.source import Text, opened, warn_of_guesses


def read_counts(text: Text, format: str, options: dict[str, Any]) -> Documents:
    numbers, labels, counts = _parse(text, format, options["raw_labels"])
    encoding, label, vocabulary = map(options.get, ("encoding", "label", "vocabulary"))
    wanted = label is not None and (not options.get("label_optional") or Path(str(label)).exists())
    if format == "ldac" and wanted:
        labels = read_list(Path(str(label)), encoding)
        if len(labels) < len(numbers) or any(labels[len(numbers) :]):
            raise DataFileError(
                f"it has {len(numbers):,} documents but the --label file has {len(labels):,} "
                "lines; give one label on a line for each document, with no header."
            )
    has_labels = wanted if format == "ldac" else any(labels)
    words = None if vocabulary is None else _words(Path(vocabulary), encoding, counts, format)
    _set_width(counts, numbers, options.get("n_words"), words)
    classes = as_labels(labels[: len(numbers)]) if has_labels else None
    return Documents(numbers, counts=counts, labels=classes, vocabulary=words)


def read_list(path: Path, encoding: str | None) -> list[str]:
    """Read a file of one label or word on each line."""
    try:
        with opened(path) as (stream, _):
            check_bytes(stream.seek(0, os.SEEK_END))
            text = Text(stream, encoding)
            warn_of_guesses({path.name: text.guess})
            check_rows(sum(1 for _ in text))
            return [line.strip() for line in text]
    except DataFileError as error:
        raise DataFileError(f"in {path}, {error}") from None


def _words(path: Path, encoding: str | None, counts: csr_array, format: str) -> np.ndarray:
    words = "\n".join(read_list(path, encoding)).rstrip().split("\n")
    if counts.nnz and counts.indices.min() > 0 and words[0]:
        if counts.shape[1] == len(words) + 1:
            words.insert(0, "")  # ids run from 1 to the last line, and id i stays column i
        elif format == "svmlight" and counts.shape[1] <= len(words):
            warn(
                f"No document has the word id 0, which is read as {quoted(words[0])}. If ids "
                "start at 1, put an empty line at the top of the --vocabulary file."
            )
    # A string array gives every word the room of the longest, at four bytes a character.
    check_bytes(4 * len(words) * max(map(len, words)))
    return np.array(words, dtype=str)


def _parse(text: Text, format: str, raw_labels: bool) -> tuple[list[int], list[str], csr_array]:
    numbers, labels, row_starts, words, values = [], [], [0], array("i"), array("d")
    for number, line in enumerate(text, start=1):
        if not (pairs := line.partition("#")[0].split()):
            continue
        first = pairs.pop(0) if format == "ldac" or ":" not in pairs[0] else ""
        if format == "ldac" and first.lstrip("0") != str(len(pairs)).lstrip("0"):
            raise DataFileError(
                f"line {number} starts with {quoted(first)} but lists {len(pairs)} "
                "pairs; if that is a label, use --format svmlight."
            )
        if "," in first and not raw_labels:
            raise DataFileError(
                f"line {number} has several labels, {quoted(first)}; give one, or fit with "
                "--target tags."
            )
        for pair in pairs:
            if format == "ldac" or not pair.startswith("qid:"):
                word, value = _parse_pair(pair, number)
                words.append(word)
                values.append(value)
        numbers.append(number)
        labels.append(first)
        row_starts.append(len(words))
    if not numbers:
        raise DataFileError("it has no rows of data.")
    parts = np.array(values), np.array(words), np.array(row_starts, dtype=np.int32)
    counts = csr_array(parts, shape=(len(numbers), max(words, default=0) + 1))
    counts.sum_duplicates()
    return numbers, labels, counts


def _parse_pair(pair: str, number: int) -> tuple[int, float]:
    word, _, value = pair.partition(":")
    try:
        if 0 <= (index := int(word)) < MAX_WORDS and 0 <= (count := float(value)) <= MAX_COUNT:
            return index, count
    except ValueError:
        pass
    raise DataFileError(
        f"line {number} has {quoted(pair)} where id:count is expected, with an id from 0 to the "
        f"limit of {MAX_WORDS - 1:,} and a count from 0 to {MAX_COUNT:g}; mend it, or set --format."
    )


def _set_width(counts: csr_array, lines: list[int], n_words: int | None, words: Any) -> None:
    if n_words is not None and not 1 <= n_words <= MAX_WORDS:
        raise DataFileError(f"n_words must be from 1 to {MAX_WORDS:,}; got {n_words}.")
    if n_words and words is not None and n_words != len(words):
        raise DataFileError(f"the --vocabulary file has {len(words):,} words, not {n_words:,}.")
    width = n_words or (counts.shape[1] if words is None else len(words))
    if (beyond := np.flatnonzero(counts.indices >= width)).size:
        line = lines[np.searchsorted(counts.indptr, beyond[0], side="right") - 1]
        if n_words is None:
            raise DataFileError(
                f"line {line} has the word id {counts.indices[beyond[0]]}, but the --vocabulary "
                f"file has {width:,} words."
            )
        warn(f"Ignored word ids past the model's {width:,} words, first in line {line}.")
    counts.resize(len(lines), width)
