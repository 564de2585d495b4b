"""Decide which row of a text file or sheet, if any, names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise
from statistics import median

from topyro.io.problems import DataFileError, listed, quoted
from topyro.io.tables.columns import Request, bare_key, name_key

Row = list[str]

ROWS_SEARCHED = 30
_USUAL_NAME = re.compile(
    "abstract|body|category|class|comments?|content|description|doc|document|group|id|labels?|"
    "message|name|rating|response|review|sentence|sentiment|tag|target|texte?|title|topic|tweet"
)
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?!\d)")
_LONGEST_NAME = 200
_CODES_AND_WORDING = {
    ("StartDate", "Start Date"),
    ("ResponseId", "Response ID"),
    ("V1", "ResponseID"),
}


class _Kind(Enum):
    HEADER = auto()
    DATA = auto()
    PROBABLY_DATA = auto()
    UNCLEAR = auto()


def usual_width(rows: Sequence[Row]) -> int:
    """Return the most common number of cells; the larger, if there is a tie."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def survey_header(rows: Sequence[Row]) -> tuple[int, int]:
    """The index and number of the header rows of Qualtrics or SurveyMonkey, or (0, 0)."""
    has_ids = [any(c.startswith('{"ImportId"') for c in row) for row in rows[:ROWS_SEARCHED]]
    if any(has_ids[1:]):
        last = has_ids.index(True, 1)
        n_rows = 3 if last > 1 and _n_filled(rows[last - 2]) == _n_filled(rows[last]) else 2
        return last + 1 - n_rows, n_rows
    for index, (row, below) in enumerate(pairwise(rows[:ROWS_SEARCHED])):
        has_kinds = "Open-Ended Response" in below or ("Response" in below and not below[0])
        is_first = _n_filled(row) > 1 and index == _count_lone_cells(rows[: index + 1])
        if (has_kinds and is_first) or _CODES_AND_WORDING & set(zip(row, below, strict=False)):
            return index, 2
    return 0, 0


def find_header(
    rows: Sequence[Row], places: Sequence[str], request: Request, header: bool | None
) -> int | None:
    """Return the header's index among `rows`, none of which is blank, or None if there is none."""
    if header is False:
        return None
    leading = rows[:ROWS_SEARCHED]
    if request.names or not request.text:
        for index, row in enumerate(leading):
            if request.is_named_by(row):
                return index
    below_titles = _count_lone_cells(leading)
    if request.names:
        # The names are not there; the nearest row gives the most useful list for the error.
        shared = [len(request.names.intersection(map(bare_key, row))) for row in leading]
        return shared.index(max(shared)) if any(shared) else below_titles

    text_index = request.text[0] - 1 if request.text and isinstance(request.text[0], int) else 0
    kinds = []
    for index, row in enumerate(leading):
        kind = _judge(row, rows[index + 1 :], text_index)
        follows_titles = all(
            _n_filled(above) < _n_filled(row) and not (above[0] and above[0] == row[0])
            for above in rows[:index]
        )
        is_title = index < below_titles
        if kind is _Kind.HEADER and not is_title and (follows_titles or _all_usual(row)):
            return index
        kinds.append(kind)
        if kind is _Kind.DATA and not is_title:
            break
    if header:
        return below_titles
    if kinds[below_titles] is _Kind.UNCLEAR and (request.text or len(rows[0]) == 1):
        cells = listed([quoted(cell) for cell in rows[below_titles]], most=4)
        raise DataFileError(
            f"{places[below_titles]} ({cells}) could be column names or a document",
            "say which with --header or --no-header.",
        )
    return None


def _judge(row: Row, below: Sequence[Row], text_index: int) -> _Kind:
    """Weigh whether `row` is unlike the rows below it in the ways that names are."""
    text = row[text_index] if text_index < len(row) else ""
    is_numbered = len(row) > 1 and row == [str(i) for i in range(len(row))]  # as pandas writes
    if is_numbered or (text and _all_usual(row)):
        return _Kind.HEADER
    if any(len(cell) > _LONGEST_NAME for cell in row):
        return _Kind.DATA
    columns = [
        (cell, Counter(other[index] for other in below if index < len(other) and other[index]))
        for index, cell in enumerate(row[:50])
        if cell
    ]
    if any(cell in values for cell, values in columns):
        return _Kind.DATA
    if not text:
        return _Kind.PROBABLY_DATA
    is_short = len(text.split()) <= 3 and len(text) <= 30 and text[-1] not in ".!"
    if is_short and any(_USUAL_NAME.fullmatch(name_key(cell)) for cell in row):
        return _Kind.HEADER
    if any(
        len(values) > 1 and not _NUMBER.fullmatch(cell) and all(map(_NUMBER.fullmatch, values))
        for cell, values in columns
    ):
        return _Kind.HEADER if is_short else _Kind.UNCLEAR

    lengths = [len(other[text_index]) for other in below if text_index < len(other)]
    stands_out = is_short and bool(lengths) and len(text) < 0.6 * median(lengths)
    # How often a value is seen only once estimates how likely a new value is (Good-Turing).
    chance_of_new_value = min(
        (
            (list(values.values()).count(1) + 1) / (values.total() + 1)
            for _, values in columns
            if values
        ),
        default=1.0,
    )
    is_shortest = sum(length <= len(text) for length in lengths) <= len(lengths) / 20
    if stands_out and is_shortest and chance_of_new_value <= 0.25:
        return _Kind.HEADER
    # A form's header is its questions, above answers that ask none and times that are dates.
    asks = any(
        c != text and " " in c and c[-1] == "?" and v and not any("?" in x for x in v)
        for c, v in columns
    )
    tops_dates = any(v and not _DATE.match(c) and all(map(_DATE.match, v)) for c, v in columns)
    if asks and tops_dates:
        return _Kind.HEADER
    if stands_out or chance_of_new_value <= 0.1 or asks or (tops_dates and len(below) > 1):
        return _Kind.UNCLEAR
    return _Kind.PROBABLY_DATA


def _n_filled(row: Row) -> int:
    return sum(map(bool, row))


def _all_usual(row: Row) -> bool:
    """Whether one cell is a usual name, and the rest at least end in one, as "Free text" does."""
    words = [cell.split() for cell in row if cell]
    return any(_USUAL_NAME.fullmatch(name_key(cell)) for cell in row) and all(
        len(cell) <= 2 and _USUAL_NAME.fullmatch(name_key(cell[-1])) for cell in words
    )


def _count_lone_cells(rows: Sequence[Row]) -> int:
    """Count the leading rows that, like titles, fill one cell at the table's left edge."""
    edges = [next(i for i, cell in enumerate(row) if cell) for row in rows]
    full = next((i for i, row in enumerate(rows) if _n_filled(row) > 1), 0)
    return next((i for i in range(full) if edges[i] > edges[full]), full)
