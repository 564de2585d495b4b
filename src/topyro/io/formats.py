"""Tell a file's format from its content and suffix."""

import re
from itertools import islice

from topyro.io.compression import ZIP_SIGNATURE
from topyro.io.decoding import lines_of
from topyro.io.problems import DataFileError

FORMATS = ("csv", "tsv", "jsonl", "parquet", "xlsx", "folder", "svmlight", "ldac")

_SUFFIXES = {
    ".json": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".ldac": "ldac",
    ".lda-c": "ldac",
    ".libsvm": "svmlight",
    ".svm": "svmlight",
    ".svmlight": "svmlight",
}
_JSON_START = re.compile(r'\s*+\[?\s*+\{\s*+"')
_PAIR = re.compile(r"(\d+|qid):[-+.\deE]+")


def binary_format(content: bytes) -> str | None:
    """Return "parquet" or "xlsx", or None for what may be text."""
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataFileError(
            "it is an old or password-protected Office file; save it as plain xlsx or CSV."
        )
    if content.startswith(b"PAR1\x15"):
        return "parquet"
    return "xlsx" if content.startswith(ZIP_SIGNATURE) else None


def text_format(text: str, suffix: str) -> str:
    """Return the format of a text file; "csv" stands for any separator."""
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    if _JSON_START.match(text):
        return "jsonl"
    if suffix in (".csv", ".tsv"):
        return "csv"
    rows = [line.partition("#")[0].split() for line in islice(lines_of(text), 100)]
    with_words = [row for row in rows if len(row) > 1]
    with_pairs = [row for row in with_words if all(map(_PAIR.fullmatch, row[1:4]))]
    if len(with_pairs) <= len(with_words) / 2:
        return "csv"
    # Both list id:count pairs, but LDA-C starts with their number and svmlight with a label.
    counted = sum(row[0] == str(len(row) - 1) for row in with_pairs)
    return "ldac" if counted > len(with_pairs) / 2 else "svmlight"
