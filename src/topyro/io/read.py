"""The one entry to the readers."""

import inspect
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from topyro.io.documents import Column, Documents
from topyro.io.folder import read_folder
from topyro.io.problems import MAX_ROWS, DataFileError, check_bytes, check_rows
from topyro.io.source import Text, opened, peek, warn_of_guesses
from topyro.io.tables.columns import Request
from topyro.io.tables.delimited import read_delimited
from topyro.io.tables.grid import grid_to_table
from topyro.io.tables.json_records import read_json
from topyro.io.tables.parquet import read_parquet
from topyro.io.tables.table import select_documents
from topyro.io.tables.xlsx import read_xlsx
from topyro.io.word_counts import read_counts

FORMATS = ("csv", "tsv", "jsonl", "parquet", "xlsx", "folder", "svmlight", "ldac")

_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx"}
_SUFFIXES = {
    r"\.(json|jsonl|ndjson)": "jsonl",
    r"\.lda-?c": "ldac",
    r"\.(libsvm|svm(light)?)": "svmlight",
}
_JSON_START = re.compile(r'\s*+(\[?\s*+\{|\[\s*+\[)\s*+"')
_PAIR = re.compile(r"(\d+|qid):[-+.\deE]+")


def read_documents(
    path: str | os.PathLike[str],
    *,
    text: Column | Sequence[Column] | None = None,
    label: Column | os.PathLike[str] | None = None,
    label_optional: bool = False,
    format: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    vocabulary: str | os.PathLike[str] | None = None,
    n_words: int | None = None,
    keep: Column | Sequence[Column] | None = None,
) -> Documents:
    """Read the documents of a file or folder. Options left as None are detected.

    A column's name matches whatever its letter case, spaces, hyphens and underscores, and its
    accents if that leaves one match. In a survey's export it may be a question's code or wording.
    A workbook's cell that is merged down several rows belongs to each. Its dates, booleans and
    percentages give labels such as "2024-01-31", "True" and "50%". A folder's hidden, backup and
    system files are ignored. In svmlight, id i is column i. A vocabulary's first line is id 0,
    unless the ids run from 1 to the number of lines.

    Args:
        path: The file or folder, or "-" for standard input.
        text: The column of texts: a name, or a position counted from 1 (an int or a string of
            digits). Several columns, as a list or as "2,3", are joined. It may be left out if
            there is only one column, or one named "text".
        label: The column of labels; for LDA-C, the file of labels. Folders and svmlight hold
            their own.
        label_optional: Give no labels, instead of an error, if `label` is not there.
        format: "csv", "tsv", "jsonl", "parquet", "xlsx", "folder", "svmlight" or "ldac".
        separator: One character, "tab", "space", or "none" for one document on each line.
        encoding: Any of Python's codecs.
        header: Whether a row of a CSV file or sheet names the columns.
        sheet: A workbook's sheet, by name or by position counted from 1.
        vocabulary: For svmlight and LDA-C, a file with one word on each line.
        n_words: For svmlight and LDA-C, the width of the counts. Higher ids are ignored with a
            warning.
        keep: Further columns to give as `Documents.kept`: a list, "id,date", or "all".

    Raises:
        DataFileError: If the content is broken, ambiguous or too large.
        OSError: If a file cannot be opened.
    """
    (documents,) = read_pieces(size=None, **locals())
    return documents


def read_pieces(
    path: str | os.PathLike[str],
    size: int | None,
    *,
    extra: dict[str, Any] | None = None,
    raw_labels: bool = False,
    **options: Any,
) -> Iterator[Documents]:
    """As `read_documents`, but a table comes in pieces of at most `size` rows.

    `extra` maps flags to columns, which are given as for `keep`. With `raw_labels`, a table's
    labels are its cells as they stand, for a caller that reads numbers or tags from them.
    """
    inspect.signature(read_documents).bind(path, **options)  # refuses a misspelt option
    path = Path(path).expanduser()
    extra = {flag: columns for flag, columns in (extra or {}).items() if columns is not None}
    options |= {"extra": extra, "raw_labels": raw_labels}
    try:
        yield from _read(path, size, options.pop("format", None), options)
    except DataFileError as error:
        name = "standard input" if str(path) == "-" else path
        raise DataFileError(f"Cannot read {name}: {error.cause}", error.advice) from error.__cause__


def _read(path: Path, size: int | None, format: str | None, options: dict) -> Iterator[Documents]:
    option = options.get
    if format is not None and format not in FORMATS:
        raise DataFileError(f"--format takes one of {', '.join(FORMATS)}; got {format!r}.")
    if format == "folder" or (format is None and path.is_dir()):
        _refuse_keep(options, "a folder")
        yield read_folder(path, option("encoding"))
        return
    with opened(path) as (stream, suffix):
        if not (start := peek(stream, 5)):
            raise DataFileError("it is empty.")
        if format is None and start.startswith(b"\xd0\xcf\x11\xe0"):
            raise DataFileError(
                "it is an old or password-protected Office file; save it as plain xlsx or CSV."
            )
        format = format or (None if start[4:].isalnum() else _SIGNATURES.get(start[:4]))
        if format not in ("parquet", "xlsx"):
            text = Text(stream, option("encoding"))
            warn_of_guesses({path.name: text.guess})
            format = format or _text_format(text, suffix)
        if size is None or format in ("svmlight", "ldac"):
            check_bytes(n_bytes := stream.seek(0, os.SEEK_END))
            if n_bytes > MAX_ROWS and format not in ("parquet", "xlsx"):
                check_rows(sum(1 for _ in islice(text, MAX_ROWS + 1)))
        if format in ("svmlight", "ldac"):
            _refuse_keep(options, format)
            yield read_counts(text, format, options)
            return
        request = Request(options)
        if format == "parquet":
            table = read_parquet(stream, whole=size is None)
        elif format == "jsonl":
            table = read_json(text, request)
        elif format == "xlsx":
            rows = read_xlsx(stream, request, option("sheet"))
            table = grid_to_table(rows.items, "row", request, option("header"))
        else:
            separator = option("separator") or ("\t" if format == "tsv" else None)
            lines = read_delimited(text, request, separator, suffix)
            table = grid_to_table(lines, "line", request, option("header"))
        yield from select_documents(table, request, size)


def _refuse_keep(options: dict, kind: str) -> None:
    if options.get("keep") or options["extra"]:
        use = "to keep" if options.get("keep") else f"for {min(options['extra'])}"
        raise DataFileError(f"{kind} has no columns {use}; use a table such as CSV or xlsx.")


def _text_format(text: Text, suffix: str) -> str:
    """The format of a text file; "csv" stands for any separator."""
    for pattern, format in _SUFFIXES.items():
        if re.fullmatch(pattern, suffix):
            return format
    lines = list(islice(text, 100))
    if _JSON_START.match("".join(lines)):
        return "jsonl"
    rows = [row for line in lines if len(row := line.partition("#")[0].split()) > 1]
    with_pairs = [row for row in rows if all(map(_PAIR.fullmatch, row[1:4]))]
    if suffix in (".csv", ".tsv") or len(with_pairs) <= len(rows) / 2:
        return "csv"
    # Both list id:count pairs, but LDA-C starts with their number and svmlight with a label.
    counted = sum(row[0] == str(len(row) - 1) for row in with_pairs)
    return "ldac" if counted > len(with_pairs) / 2 else "svmlight"
