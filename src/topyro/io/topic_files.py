"""Small tables that a user writes about topics and classes: names, seed words and codebooks."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from topyro.corpus.labels import spelling_key, value_key
from topyro.io.cells import cell_text
from topyro.io.problems import DataFileError, quoted
from topyro.io.read import read_documents
from topyro.io.source import opened
from topyro.io.tables.columns import find_column
from topyro.io.write import unguarded
from topyro.text.topic_names import checked_name

MOST_BYTES = 2**22
MOST_SEEDED_TOPICS, MOST_SEEDS_OF_A_TOPIC = 1000, 1000

_CLASS_COLUMNS = ("class", "label", "code", "category", "name")
_TOPIC = re.compile(r"([0-9]{1,9})(?:[.,]0+)?")
_BETWEEN_WORDS = re.compile(r"[,;\n\t\uff0c\uff1b\u3001\u060c]")
_TICKS = dict.fromkeys(("yes", "y", "true", "t", "1", "x"), True)
_TICKS |= dict.fromkeys(("no", "n", "false", "f", "0", ""), False)

Row = dict[str, str]


def read_names(path: Path) -> pd.DataFrame:
    """The columns `topic`, `name`, `hidden` and `words` of a table, as far as it has them."""
    rows = []
    for number, row in _rows(path, "topic", ("name", "hidden", "words")):
        if not (topic := _TOPIC.fullmatch(row["topic"])):
            raise _problem(path, number, f"{quoted(row['topic'])} is not a topic's number.")
        cells: dict[str, object] = {**row, "topic": int(topic[1])}
        if "name" in row:
            cells["name"] = _name(path, number, row["name"])
        if "hidden" in row:
            if (tick := row["hidden"].casefold()) not in _TICKS:
                raise _problem(path, number, f"hidden takes yes or no, not {quoted(tick)}.")
            cells["hidden"] = _TICKS[tick]
        rows.append(cells)
    return pd.DataFrame(rows)


def read_seeds(path: Path) -> dict[str, list[str]]:
    """Each topic's words, from a table of `name` and `words`. A name may have several rows."""
    seeds: dict[str, dict[str, None]] = {}
    spellings: dict[object, str] = {}
    for number, row in _rows(path, "name", ("words",)):
        if "words" not in row:
            raise DataFileError(f"Cannot read {path}: it needs the columns 'name' and 'words'.")
        name = _name(path, number, row["name"])
        words = [" ".join(word.split()) for word in _BETWEEN_WORDS.split(row["words"])]
        if not name or not any(words):
            raise _problem(path, number, "a topic needs a name and at least one word.")
        name = spellings.setdefault(value_key(name), name)  # Price and PRICE are one topic
        seeds.setdefault(name, {}).update(dict.fromkeys(filter(None, words)))
        if len(seeds[name]) > MOST_SEEDS_OF_A_TOPIC:
            raise _problem(path, number, f"a topic has over {MOST_SEEDS_OF_A_TOPIC:,} words.")
        if len(seeds) > MOST_SEEDED_TOPICS:
            raise _problem(path, number, f"there are over {MOST_SEEDED_TOPICS:,} topics.")
    return {name: list(words) for name, words in seeds.items()}


def read_codebook(path: Path) -> dict[str, str]:
    """Each class's description, from a table of `class` and `description`."""
    codebook: dict[str, str] = {}
    first_rows: dict[object, int | str] = {}
    for number, row in _rows(path, "description", _CLASS_COLUMNS):
        if (column := next((each for each in _CLASS_COLUMNS if each in row), None)) is None:
            raise DataFileError(
                f"Cannot read {path}: it needs the columns 'class' and 'description'."
            )
        if not (name := spelling_key(row[column])) or not row["description"]:
            raise _problem(path, number, "a class needs a name and a description.")
        if (first := first_rows.setdefault(value_key(name), number)) != number:
            raise _problem(path, number, f"the class {quoted(name)} of row {first} comes again.")
        codebook[name] = row["description"]
    return codebook


def _rows(path: Path, key: str, others: tuple[str, ...]) -> list[tuple[int | str, Row]]:
    """Each row's number, and its cells in the column `key` and in such `others` as there are."""
    try:
        if str(path) == "-" or (path.exists() and not path.is_file()):
            raise DataFileError("it is not an ordinary file.")
        with opened(path) as (stream, _):
            if stream.seek(0, 2) > MOST_BYTES:
                raise DataFileError(f"it is over the limit of {MOST_BYTES // 2**20} MiB.")
    except DataFileError as error:
        raise DataFileError(f"Cannot read {path}: {error}") from None
    try:
        documents = read_documents(path, text=key, keep="all")
    except DataFileError as error:
        cause = error.cause.rstrip(".")
        raise DataFileError(f"{cause}. Give one table, under a header with {key!r}.") from None
    assert documents.kept is not None
    names = list(documents.kept.columns)
    places = {name: find_column(name, names, len(names), "each") for name in (key, *others)}
    rows = [
        {name: unguarded(cell_text(cells[i])) for name, i in places.items() if i is not None}
        for cells in documents.kept.to_numpy()
    ]
    found: list[Any] = [
        each for each in zip(documents.sources, rows, strict=True) if any(each[1].values())
    ]
    if not found:
        raise DataFileError(f"Cannot read {path}: it has no rows of data.")
    return found


def _name(path: Path, number: int | str, cell: str) -> str:
    try:
        return checked_name(cell)
    except ValueError as error:
        raise _problem(path, number, str(error)) from None


def _problem(path: Path, number: int | str, cause: str) -> DataFileError:
    return DataFileError(f"Cannot read {path}: in row {number}, {cause[:1].lower()}{cause[1:]}")
