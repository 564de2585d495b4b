"""The one entry to the readers."""

import os
from collections.abc import Sequence
from pathlib import Path

from topyro.io.compression import read_bytes
from topyro.io.decoding import read_text
from topyro.io.documents import Column, Documents
from topyro.io.folder import read_folder
from topyro.io.formats import FORMATS, binary_format, text_format
from topyro.io.problems import DataFileError, quoted, warn
from topyro.io.tables.columns import Request
from topyro.io.tables.delimited import read_delimited
from topyro.io.tables.grid import grid_to_table
from topyro.io.tables.json_lines import read_json_lines
from topyro.io.tables.parquet import read_parquet
from topyro.io.tables.table import select_documents
from topyro.io.tables.xlsx import read_xlsx
from topyro.io.word_counts import read_ldac, read_list, read_svmlight, read_vocabulary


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
) -> Documents:
    """Read the documents of a file or folder. Options left as None are detected.

    Args:
        path: The file or folder.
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
        vocabulary: For svmlight and LDA-C, a file with one word on each line, from id 0.
        n_words: For svmlight and LDA-C, the width of the counts. Higher ids are ignored with a
            warning.

    Raises:
        DataFileError: If the content is broken, ambiguous or too large.
        OSError: If a file cannot be opened.
    """
    path = Path(path).expanduser()
    try:
        if format is not None and format not in FORMATS:
            raise DataFileError(f"--format takes one of {', '.join(FORMATS)}; got {format!r}.")
        if format == "folder" or (format is None and path.is_dir()):
            return read_folder(path, encoding)

        content, suffix = read_bytes(path)
        if not content:
            raise DataFileError("it is empty.")
        format = format or binary_format(content)
        decoded = "" if format in ("parquet", "xlsx") else read_text(content, encoding, path.name)
        format = format or text_format(decoded, suffix)

        if format in ("svmlight", "ldac"):
            words = None if vocabulary is None else read_vocabulary(Path(vocabulary), encoding)
            if format == "svmlight":
                return read_svmlight(decoded, n_words, words)
            has_labels = label is not None and (not label_optional or Path(str(label)).exists())
            labels = read_list(Path(str(label)), encoding) if has_labels else None
            return read_ldac(decoded, n_words, words, labels)

        column = os.fspath(label) if isinstance(label, os.PathLike) else label
        request = Request.parse(text, column, label_optional)
        if format == "parquet":
            table = read_parquet(content)
        elif format == "jsonl":
            table = read_json_lines(decoded)
        elif format == "xlsx":
            table = grid_to_table(read_xlsx(content, request, sheet), request, header)
        else:
            separator = separator or ("\t" if format == "tsv" else None)
            table = grid_to_table(read_delimited(decoded, request, separator), request, header)
        documents = select_documents(table, request)
    except DataFileError as error:
        raise DataFileError(f"Cannot read {path}: {error}") from error.__cause__
    _warn_of_case_slips(documents.labels or [])
    return documents


def _warn_of_case_slips(labels: list[str | None]) -> None:
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(filter(None, labels)):
        if (first := spellings.setdefault(label.casefold(), label)) != label:
            warn(f"Labels {quoted(first)} and {quoted(label)} are read as different classes.")
            return
