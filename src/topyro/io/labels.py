"""What a label in a file is: the text as typed, less the differences that nobody meant."""

import json
import re
import unicodedata
from contextlib import suppress
from typing import Any

from topyro.corpus.labels import spelling_key, value_key
from topyro.io.cells import cell_text
from topyro.io.problems import DataFileError, listed, quoted, warn

SHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#SPILL!"}
TAG_SEPARATORS, UNTAGGED = ";|,\n", "?"

_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")


def as_labels(cells: list[str]) -> list[str | None]:
    """Give each class one spelling, and None for a cell that is empty or a formula's error."""
    typed = {cell: unicodedata.normalize("NFC", cell.strip()) for cell in dict.fromkeys(cells)}
    if errors := sorted(SHEET_ERRORS.intersection(typed.values())):
        count = sum(typed[cell] in errors for cell in cells)
        warn(f"{count:,} labels are a spreadsheet's errors ({listed(errors)}), and count as empty.")
    keys = {label: spelling_key(label) for label in typed.values() if label not in errors}
    plainest: dict[str, str] = {}
    for label in sorted(keys, key=lambda label: label != keys[label]):
        plainest.setdefault(keys[label], label)
    classes = {label: plainest[key] for label, key in keys.items() if key}
    alike: dict[object, str] = {}
    doubtful = {label: alike.setdefault(value_key(label), label) for label in classes.values()}
    for pairs, outcome in ((classes, "one class"), (doubtful, "different classes")):
        if named := [f"{quoted(a)} and {quoted(b)}" for b, a in pairs.items() if a != b]:
            warn(f"Labels {listed(named, 5)} are read as {outcome}.")
    return [classes.get(typed[cell]) for cell in cells]


def as_tags(cells: list[Any], separator: str | None) -> tuple[list[set[str] | None], str | None]:
    """Each cell's tags, and the separator: by default the one of `TAG_SEPARATORS` that occurs.

    An empty cell has no tag. `UNTAGGED`, a spreadsheet's error, and null among lists give None.
    """
    if odd := [cell for cell in cells if isinstance(cell, dict)]:
        raise DataFileError(f"The label {quoted(odd[0])} is not a list of tags.")
    rows = [
        list(map(cell_text, cell)) if isinstance(cell, list) else _listed(cell_text(cell))
        for cell in cells
    ]
    texts = {row for row in rows if isinstance(row, str)}
    if separator is None:
        found = [mark for mark in TAG_SEPARATORS if any(mark in text for text in texts)]
        if len(found) > 1:
            raise DataFileError(
                f"The labels hold both {found[0]!r} and {found[1]!r}. Give --tag-separator the one "
                "that stands between tags."
            )
        separator = found[0] if found else None
    has_lists = any(isinstance(row, list) for row in rows)
    unknown = {UNTAGGED, *SHEET_ERRORS, *([""] if has_lists else [])}
    parts = {t: t.split(separator) if separator else [t] for t in texts - unknown}
    lists = [parts.get(row) if isinstance(row, str) else row for row in rows]
    names = list(dict.fromkeys(tag for tags in lists for tag in tags or ()))
    spelt = dict(zip(names, as_labels(names), strict=True))
    tagged = [None if tags is None else set(filter(None, map(spelt.get, tags))) for tags in lists]
    return tagged, separator


def _listed(text: str) -> str | list[str]:
    """The items of a list that pandas or a database wrote into a cell, or else the text."""
    if not (text.startswith("[") and text.endswith("]")):
        return text
    with suppress(ValueError, RecursionError):
        return list(map(str, json.loads(text)))
    return ["".join(item) for item in _QUOTED.findall(text)] or text
