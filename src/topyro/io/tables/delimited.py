"""CSV and its relatives: find the separator and the quoting, and split the text into rows."""

import csv
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from topyro.io.decoding import lines_of
from topyro.io.limits import MAX_BYTES
from topyro.io.problems import DataFileError, listed
from topyro.io.tables.columns import Request
from topyro.io.tables.grid import Grid, usual_width
from topyro.io.tables.header import ROWS_SEARCHED, Row

_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_ONE_COLUMN = "\uffff"  # a noncharacter, so never in a text
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[ ,;\t]*(?=\n)', re.IGNORECASE)
_SAMPLE_ROWS = 200
_FIELD_LIMIT_LOCK = threading.Lock()


class _BrokenQuoteError(DataFileError):
    def __init__(self, line: int) -> None:
        super().__init__(
            f"a quote in the row at line {line} is not closed, or has text after it; write a quote "
            'inside a text as "", or name another separator with --separator.'
        )


@dataclass(frozen=True)
class _Quoting:
    quote: str | None
    escape: str | None = None
    padded: bool = False  # spaces may follow a closing quote


_STANDARD, _UNQUOTED = _Quoting('"'), _Quoting(None)
_QUOTINGS = (
    _STANDARD,
    _Quoting('"', escape="\\"),
    _Quoting('"', padded=True),
    _UNQUOTED,
    _Quoting("'"),
    _Quoting("'", escape="\\"),
)


def read_delimited(text: str, request: Request, separator: str | None) -> Grid:
    if text.startswith("```") and text.rstrip().endswith("\n```"):
        text = text[text.index("\n") : text.rindex("```")]  # pasted with its Markdown fence
    if declared := _SEPARATOR_LINE.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    with _long_fields():
        separator = _detect_separator(text, request) if separator is None else _named(separator)
        rows = _split_best(text, separator)
    if declared:
        rows.pop(1, None)  # Excel gives that line no row
    return Grid(rows, "line")


def _named(separator: str) -> str:
    spellings = _SEPARATORS | {"\\t": "\t", "space": " ", "none": _ONE_COLUMN}
    character = spellings.get(separator.lower(), separator)
    if len(character) != 1 or character in "\"'\\\r\n":
        raise DataFileError(
            f"--separator takes one character, or tab, space or none; got {separator!r}."
        )
    return character


@contextmanager
def _long_fields() -> Iterator[None]:
    """Lift the csv module's limit on a field, which is global, and put it back afterwards."""
    with _FIELD_LIMIT_LOCK:
        previous = csv.field_size_limit(MAX_BYTES)
        try:
            yield
        finally:
            csv.field_size_limit(previous)


def _detect_separator(text: str, request: Request) -> str:
    samples = {
        separator: _sample(text, separator)
        for separator in (*_SEPARATORS.values(), _ONE_COLUMN)
        if separator in text or separator == _ONE_COLUMN
    }
    for index in range(ROWS_SEARCHED):
        for separator, rows in samples.items():
            header = rows[index] if index < len(rows) else []
            if request.is_named_by(header) and (len(header) > 1 or separator == _ONE_COLUMN):
                return separator

    scores = {}
    for separator, rows in samples.items():
        split = [row for row in rows if len(row) > 1]
        width = usual_width(split)
        if not split:
            continue
        regularity = _regularity(rows, width)
        is_punctuation = separator != "\t" and _is_punctuation(text, separator)
        if request.fewest_columns == 1:
            # The file may be plain lines of prose, which must not be cut at their commas.
            doubtful = regularity < 1 or len(split) < max(2, 0.9 * len(rows))
            if doubtful if is_punctuation else len(split) <= len(rows) / 2:
                continue
        splits_most, is_wide_enough = len(split) > len(rows) / 2, width >= request.fewest_columns
        scores[separator] = (splits_most, is_wide_enough, regularity, not is_punctuation)
    best = [separator for separator, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and "\t" not in best:
        raise DataFileError(
            f"from line 1 on, the rows split evenly at each of {listed(list(map(repr, best)))}; "
            "say which is right with --separator."
        )
    return best[0] if best else _ONE_COLUMN


def _is_punctuation(text: str, separator: str) -> bool:
    start = text[:100_000]
    return start.count(separator + " ") > start.count(separator) * 0.9


def _sample(text: str, separator: str) -> list[Row]:
    try:
        rows = _split_best(text, separator, _SAMPLE_ROWS)
    except _BrokenQuoteError:
        # The separator may still be right, and then the full reading reports the quote.
        rows = _split(text, separator, _UNQUOTED, _SAMPLE_ROWS)
    return [row for row in rows.values() if any(row)]


def _split_best(text: str, separator: str, most_rows: int | None = None) -> dict[int, Row]:
    """Split with the quoting that gives the most regular table; in a tie, the more usual one."""
    best: dict[int, Row] = {}
    best_score, standard_error = (False, -1.0), None
    for quoting in _QUOTINGS:
        if quoting.escape and f"{quoting.escape}{quoting.quote}" not in text:
            continue
        try:
            rows = _split(text, separator, quoting, most_rows)
        except _BrokenQuoteError as error:
            standard_error = error if quoting is _STANDARD else standard_error
            continue
        if separator == "\t" and quoting.quote and _swallows_rows(rows):
            continue
        filled = [row for row in rows.values() if any(row)]
        score = (not _quotes_remain(filled, quoting), _regularity(filled))
        if score > best_score:
            best, best_score = rows, score
        if score == (True, 1):
            return best
    # Without tabs, quotes that fail to parse are more likely broken than part of the texts.
    if standard_error and (separator != "\t" or not best_score[0]):
        raise standard_error
    return best


def _split(text: str, separator: str, quoting: _Quoting, most_rows: int | None) -> dict[int, Row]:
    lines = lines_of(text)
    if quoting.padded:
        padding = re.compile(rf'(?<=")[ \xa0]++(?={re.escape(separator)}|$)')
        lines = (padding.sub("", line) for line in lines)
    reader = csv.reader(
        lines,
        delimiter=separator,
        quotechar=quoting.quote,
        quoting=csv.QUOTE_MINIMAL if quoting.quote else csv.QUOTE_NONE,
        escapechar=quoting.escape,
        skipinitialspace=True,
        strict=True,
    )
    rows, line = {}, 1
    try:
        for row in islice(reader, most_rows):
            rows[line] = [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error:
        raise _BrokenQuoteError(line) from None
    return rows


def _regularity(rows: list[Row], width: int | None = None) -> float:
    """Return the share of rows that have the usual width, not counting titles above them."""
    width = width or usual_width(rows)
    leading = enumerate(rows[:ROWS_SEARCHED])
    body = rows[next((index for index, row in leading if len(row) >= width), 0) :]
    return sum(len(row) == width for row in body) / len(body) if body else 1.0


def _quotes_remain(rows: list[Row], quoting: _Quoting) -> bool:
    """Whether most rows have a cell still wrapped in a quote that `quoting` does not know."""
    unknown = {'"', "'"} - {quoting.quote}
    wrapped = sum(
        any(len(cell) > 1 and cell[0] == cell[-1] and cell[0] in unknown for cell in row)
        for row in rows
    )
    return wrapped > len(rows) / 2


def _swallows_rows(rows: dict[int, Row]) -> bool:
    """Whether two stray quotes in a TSV file have joined lines that are each a whole row."""
    n_tabs = usual_width(list(rows.values())) - 1
    joined = ["\t".join(row) for row in rows.values() if any("\n" in cell for cell in row)]
    lines = [line for row in joined for line in row.split("\n") if line]
    return n_tabs > 0 and bool(lines) and all(line.count("\t") == n_tabs for line in lines)
