"""What a label in a file is: the text as typed, less the differences that nobody meant."""

import unicodedata

from topyro.corpus.labels import spelling_key, value_key
from topyro.io.problems import listed, quoted, warn

SHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#SPILL!"}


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
