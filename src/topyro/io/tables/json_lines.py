"""JSON Lines, and the JSON array of objects that people often save instead."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from topyro.io.problems import DataFileError, quoted
from topyro.io.tables.columns import name_key
from topyro.io.tables.table import Table

# Numbers stay as they were typed, so that the label 1.10 does not become 1.1.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)
_BETWEEN_RECORDS = re.compile(r"(?:[\s,\[\]\x1e]++|^(?:#|//|```).*+)*+", re.MULTILINE)


def read_json_lines(text: str) -> Table:
    numbers, records = [], []
    for number, record in _records(text):
        numbers.append(number)
        records.append(record)

    # Keys that differ only in case are one column, unless some record holds both.
    key_of = cache(name_key)
    distinct = {
        key
        for names in {tuple(record) for record in records}
        for key, count in Counter(map(key_of, names)).items()
        if count > 1
    }
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for record in records for name in record):
        spellings.setdefault(name if key_of(name) in distinct else key_of(name), []).append(name)
    columns = list(spellings.values())

    def cells(index: int) -> list[object]:
        names = set(columns[index])
        return [
            next((_printable(value) for name, value in record.items() if name in names), None)
            for record in records
        ]

    unit = "line"
    if len(set(numbers)) < len(numbers):  # an array on one line
        numbers, unit = list(range(1, len(records) + 1)), "record"
    return Table([names[0] for names in columns], len(columns), cells, numbers, unit)


def _records(text: str) -> Iterator[tuple[int, dict[str, object]]]:
    end, line, previous_start = 0, 1, 0
    while (gap := _BETWEEN_RECORDS.match(text, end)) and (start := gap.end()) < len(text):
        line += text.count("\n", previous_start, start)
        previous_start = start
        try:
            record, end = _DECODER.raw_decode(text, start)
            fields = dict(_flatten(record, "")) if isinstance(record, dict) else None
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise DataFileError(
                f"line {line} is not valid JSON ({cause}); mend it, or set --format."
            ) from None
        if fields is None:
            raise DataFileError(
                f'line {line} holds {quoted(record)}, not an object such as {{"text": "..."}}; '
                "mend it, or set --format."
            )
        yield line, fields


def _flatten(record: dict[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _printable(value: object) -> object:
    """Replace halves of surrogate pairs, which cut-off emoji leave and no file can hold."""
    return value.encode("utf-8", "replace").decode() if isinstance(value, str) else value
