"""The columns that a caller asks for, and how they are found among a file's names."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from topyro.io.documents import Column
from topyro.io.problems import DataFileError, listed, quoted

_POSITION = re.compile(r"\s*-?[0-9]{1,9}\s*")
_POSITIONS = re.compile(r"[0-9]+(\s*,\s*[0-9]+)+")
_WORD_BREAK = re.compile(r"[\s_\-\u200b]+")
_ACCENT = re.compile(r"[\u0300-\u036f]")


class Request:
    """Names, or positions counted from 1. An empty `text` leaves the choice to the file."""

    def __init__(self, options: dict[str, Any]) -> None:
        text, label = options.get("text"), options.get("label")
        label = os.fspath(label) if isinstance(label, os.PathLike) else label
        self.label = None if label is None else parse_column(label, "--label")
        if isinstance(text, str) and _POSITIONS.fullmatch(text):
            text = text.split(",")
        texts = [] if text is None else text if isinstance(text, list | tuple) else [text]
        self.text = [parse_column(column, "--text") for column in texts]
        self.label_optional, self.raw_labels = options.get("label_optional"), options["raw_labels"]
        self.keep, self.extra = options.get("keep"), options["extra"]

        required = self.text + ([] if self.label is None or self.label_optional else [self.label])
        # In the form in which they are compared.
        self.names = {bare_key(column) for column in required if isinstance(column, str)}
        positions = [column for column in required if isinstance(column, int)]
        self.fewest_columns = max(1, len(required), *positions)

    def is_named_by(self, row: Iterable[str]) -> bool:
        """Whether `row` holds every required name, or "text" where no column was asked for."""
        names = self.names if self.text else self.names | {"text"}
        return bool(names) and names <= {bare_key(cell) for cell in row if len(cell) < 1000}


def name_key(name: str) -> str:
    """Ignore letter case, stray spaces, and whether words are joined by space, - or _."""
    return _WORD_BREAK.sub("", unicodedata.normalize("NFKC", name).casefold()).lstrip("#") or name


def bare_key(name: str) -> str:
    """The `name_key`, without accents."""
    return _ACCENT.sub("", unicodedata.normalize("NFD", name_key(name))) or name


def find_column(column: Column, names: Sequence[str] | None, width: int, flag: str) -> int | None:
    """Return the index of `column`, counted from 0, or None if there is no such column."""
    if isinstance(column, int):
        return column - 1 if column <= width else None
    for key in (str, name_key, bare_key):
        if found := [index for index, name in enumerate(names or ()) if key(name) == key(column)]:
            break
    if len(found) > 1:
        raise DataFileError(
            f"columns {listed([index + 1 for index in found])} are all named {quoted(column)}; "
            f"give {flag} a position."
        )
    return found[0] if found else None


def remembered_column(index: int, names: Sequence[str] | None) -> Column:
    """Prefer the name, which survives a change of column order, if it leads back to this column."""
    name = names[index].strip() if names else ""
    if not names or not name or _POSITION.fullmatch(name) or _POSITIONS.fullmatch(name):
        return index + 1
    return name if [name_key(other) for other in names].count(name_key(name)) == 1 else index + 1


def parse_column(column: object, flag: str) -> Column:
    if isinstance(column, str) and not _POSITION.fullmatch(column):
        return column
    if not isinstance(column, str | Integral) or int(column) < 1:
        raise DataFileError(f"{flag} takes a name or a position counted from 1, not {column!r}.")
    return int(column)
