"""JSON Lines, and the shapes in which pandas and web APIs write a table as JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from topyro.io.problems import DataFileError, check_bytes, listed, quoted
from topyro.io.tables.columns import Request, bare_key, name_key
from topyro.io.tables.table import Rows, Table

Record = dict[str, Any]

# pandas.read_json is not used because it would turn the label 1.10 into 1.1, and names no line.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_GAP = re.compile(r"(?:[\s,\]\x1e]++|\[(?=[\s\[]*+\{|\s*+\])|^(?:#|//|```).*+)*+", re.MULTILINE)


def read_json(text: Iterable[str], request: Request) -> Table:
    shapes: dict[tuple[str, ...], None] = {}
    unit, previous = "line", 0
    for line, record in _records(text, request):
        shapes[tuple(record)] = None
        unit, previous = "record" if line == previous else unit, line
    # Keys that differ only in case are one column, unless some record holds both.
    distinct = {key for keys in shapes for key, n in Counter(map(name_key, keys)).items() if n > 1}
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(chain(*shapes)):
        key = name_key(name)
        spellings.setdefault(name if key in distinct else key, []).append(name)
    columns = list(spellings.values())
    if not columns:
        raise DataFileError("it has no rows of data.")

    def rows(indices: list[int]) -> Rows:
        for number, (line, record) in enumerate(_records(text, request), start=1):
            cells = [next((record[k] for k in columns[i] if k in record), None) for i in indices]
            # Cut-off emoji leave halves of surrogate pairs, which no file can hold.
            cells = [c.encode(errors="replace").decode() if type(c) is str else c for c in cells]
            yield line if unit == "line" else number, cells

    return Table([names[0] for names in columns], len(columns), rows, unit)


def _records(text: Iterable[str], request: Request) -> Iterator[tuple[int, Record]]:
    values = _values(iter(text))
    first = list(islice(values, 2))
    is_alone, is_paged = len(first) == 1, False
    for index, (line, value) in enumerate(chain(first, values)):
        try:
            table = _table_in(value, request, is_alone) if is_paged or not index else None
            is_paged = is_paged or table is not None
            if table is None and not isinstance(value, dict):
                raise DataFileError(
                    f'line {line} holds {quoted(value)}, not an object such as {{"text": "..."}}',
                    "mend it, or set --format.",
                )
            if is_paged and table is None and [] in _flat(value).values():
                continue  # a page with no records
            yield from ((line, _flat(record)) for record in ([value] if table is None else table))
        except RecursionError:
            raise DataFileError(f"line {line} is not valid JSON (nested too deeply).") from None


def _values(lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Each JSON value with its line. More lines are read only while a value is unfinished."""
    buffer, end, line = "", 0, 1
    while True:
        start = gap.end() if (gap := _GAP.match(buffer, end)) else end
        line += buffer.count("\n", end, start)
        try:
            value, end = _DECODER.raw_decode(buffer, start)
        except (json.JSONDecodeError, RecursionError) as error:
            cause, buffer, end = getattr(error, "msg", "nested too deeply"), buffer[start:], 0
            is_at_end = getattr(error, "pos", 0) - start >= len(buffer)
            may_go_on = is_at_end or cause.startswith("Unterminated")
            if more := "".join(islice(lines, buffer.count("\n") + 100)) if may_go_on else "":
                check_bytes(len(buffer := buffer + more))
                continue
            if not buffer:
                return
            raise DataFileError(
                f"line {line} is not valid JSON ({cause})", "mend it, or set --format."
            ) from None
        yield line, value
        line += buffer.count("\n", start, end)


def _flat(record: Record, prefix: str = "") -> Record:
    flat: Record = {}
    for key, value in record.items():
        name = f"{prefix}{key}"
        flat |= _flat(value, f"{name}.") if type(value) is dict else {name: value}
    return flat


def _table_in(value: Any, request: Request, is_alone: bool) -> list[Record] | None:
    """The records inside `value`, or None if it is itself a record."""
    fields = _flat(value) if isinstance(value, dict) else {}
    if request.is_named_by(fields):
        asked = [v for k, v in fields.items() if bare_key(k) in (request.names or {"text"})]
        if not is_alone or not all(isinstance(cell, list) for cell in asked):
            return None
        if len(lengths := set(map(len, asked))) > 1 and min(lengths) > 1:
            raise DataFileError(f"its columns differ in length: {listed(sorted(lengths))} cells.")
        rows = max(lengths, default=0)
        value = {k: v for k, v in fields.items() if type(v) is list and len(v) == rows}
        value = value if lengths == {rows} else {}
    tables = list(_tables(value, "", request))
    named = [(at, t) for at, t in tables if request.is_named_by({k for r in t for k in _flat(r)})]
    wide = [
        (at, t) for at, t in tables if len(t) > 1 and len(_flat(t[0])) >= request.fewest_columns
    ]
    likely = (wide if fields else tables) if is_alone else []
    if len(found := named or likely) > 1 and (named or not request.names):
        raise DataFileError(
            f"the documents could be any of {listed([quoted(at) for at, _ in found])}",
            "give --text a name that only one holds, or save that one alone.",
        )
    return max((table for _, table in found), key=len, default=None)


def _tables(value: Any, at: str, request: Request) -> Iterator[tuple[str, list[Record]]]:
    """Every way in which `value`, or a part of it, can be read as records."""

    def records(data: Any, columns: Any = None) -> list[Record]:
        names = columns and [str(c.get("name") if type(c) is dict else c) for c in columns]
        if type(data) is list and all(type(row) is list for row in data):
            width = max(map(len, [names or [], *data]))  # some APIs leave out a row's empty end
            data = [row + [None] * (width - len(row)) for row in data]
        elif type(data) is list and not all(type(row) is dict for row in data):
            return []
        try:
            frame = pd.DataFrame(data, columns=names, dtype=object)
        # Its rows or columns differ in length or kind.
        except (TypeError, ValueError, AttributeError):
            return []
        return frame.rename(columns=str).to_dict("records")

    parts = list(value.values()) if type(value) is dict else value if type(value) is list else []
    kinds, found = set(map(type, parts)), {}
    if type(value) is list and kinds == {dict}:
        found[at] = value
    elif type(value) is list and kinds == {list}:
        has_names = request.is_named_by(map(str, value[0]))
        found[at] = records(value[1:], value[0]) if has_names else records(value)
    elif type(value) is list:
        found[at] = [] if at else [{"text": part} for part in parts]
    elif parts and type(value.get("columns")) is list and type(value.get("data")) is list:
        found[at] = records(value["data"], value["columns"])
    elif parts and "schema" in value and "data" in value:
        yield from _tables(value["data"], "data", request)
    elif parts:
        if kinds == {dict} and not all(key.isdecimal() for key in parts[0]):
            found[f"{at} by row"] = parts
        is_by_column = kinds == {dict} or (
            kinds == {list} and not any(type(c) is dict for p in parts for c in p)
        )
        if is_by_column and not all(key.isdecimal() for key in value):
            found[f"{at} by column"] = records(value)
        for key, part in value.items():
            if not (is_by_column and type(part) is list and len(parts) > 1):
                yield from _tables(part, f"{at}.{key}".lstrip("."), request)
    yield from ((place.strip(), table) for place, table in found.items() if table)
