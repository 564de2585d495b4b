"""CSV and its relatives: find the separator and the quoting, and split the lines into rows.

The csv module does the splitting. The parsers of pandas and pyarrow let a stray quote swallow
rows without a word, and take no titles of another width above a table.
"""

import csv
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from topyro.io.problems import MAX_BYTES, DataFileError, listed, warn
from topyro.io.tables.columns import Request
from topyro.io.tables.header import ROWS_SEARCHED, Row, usual_width
from topyro.io.tables.table import Rows

Lines = Callable[[], Iterable[str]]

_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_ONE_COLUMN = "\uffff"  # a noncharacter, so never in a text
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[ ,;\t]*\n', re.IGNORECASE)
_FIELD_LIMIT_LOCK = threading.Lock()


class _BrokenQuoteError(DataFileError):
    pass


class _Quoting(NamedTuple):
    quote: str | None
    escape: str | None = None
    padded: bool = False  # spaces may follow a closing quote


_STANDARD, _UNQUOTED = _Quoting('"'), _Quoting(None)
_DOUBLE = (_STANDARD, _Quoting('"', "\\"), _Quoting('"', padded=True))
_QUOTINGS = (*_DOUBLE, _UNQUOTED, _Quoting("'"), _Quoting("'", "\\"))


def read_delimited(
    text: Iterable[str], request: Request, separator: str | None, suffix: str
) -> Callable[[], Rows]:
    """Return what gives the rows, each by the line on which it starts."""
    first = next(iter(text), "")
    declared, fenced = _SEPARATOR_LINE.match(first), first.startswith("```")

    def lines() -> Iterator[str]:  # a table may be pasted with its Markdown fence
        rest = islice(text, bool(declared), None)
        return ("\n" if fenced and re.fullmatch(r"```\w*\s*", line) else line for line in rest)

    named = separator or (declared and declared[1])
    separator = _named(named) if named else _detect_separator(lines, request)
    if separator == _ONE_COLUMN:
        quoting = _quoting_of_lines(lines, request, suffix, is_asked=bool(named))
    else:
        quoting = _best_quoting(lines, separator)
    # Spaces before a cell are part of it, unless the file has some before an opening quote.
    gap = re.compile(rf"(^|{re.escape(separator)}) +(['\"])(?!\2[^\n{re.escape(separator)}])")
    skip = not request.keep or separator == " " or any(map(gap.search, lines()))
    return partial(_split, lines, separator, quoting, skip, start=1 + bool(declared))


def _quoting_of_lines(lines: Lines, request: Request, suffix: str, is_asked: bool) -> _Quoting:
    """In one column, quotes may be those of CSV, or part of a document on each line."""
    try:
        quoting = _best_quoting(lines, _ONE_COLUMN)
    except _BrokenQuoteError:
        if is_asked:
            return _UNQUOTED
        raise
    if request.is_named_by(line.strip('" \n') for line in islice(lines(), 1)):
        return quoting
    joined = (n for n, row in _split(lines, _ONE_COLUMN, quoting) if "\n" in "".join(row))
    line = next(joined, None)
    if is_asked and (line or suffix != ".csv"):
        return _UNQUOTED
    if line and suffix != ".csv":
        warn(f"A quote joins line {line} to the next; if each is a document, use --separator none.")
    return quoting


def _named(separator: str) -> str:
    spellings = _SEPARATORS | {"\\t": "\t", "space": " ", "none": _ONE_COLUMN}
    character = spellings.get(separator.lower(), separator)
    if len(character) != 1 or character in "\"'\\\r\n":
        raise DataFileError(
            f"--separator takes one character, or tab, space or none; got {separator!r}."
        )
    return character


def _detect_separator(lines: Lines, request: Request) -> str:
    start = "".join(islice(lines(), 1000))
    if re.match(r'"[^"\n]*"( "[^"\n]*")+\n"[^"\n]*" ', start):
        return " "  # as R's write.table has it
    samples = {each: _sample(lines, each) for each in _SEPARATORS.values() if each in start}
    samples[_ONE_COLUMN] = _sample(lines, _ONE_COLUMN)
    for index in range(ROWS_SEARCHED):
        for separator, rows in samples.items():
            header = rows[index] if index < len(rows) else []
            if request.is_named_by(header) and (len(header) > 1 or separator == _ONE_COLUMN):
                return separator
    scores = {}
    for separator, rows in samples.items():
        if not (split := [row for row in rows if len(row) > 1]):
            continue
        width, splits_most = usual_width(split), len(split) > len(rows) / 2
        regularity = _regularity(map(len, rows), width)
        is_prose = separator != "\t" and start.count(separator + " ") > start.count(separator) * 0.9
        # The file may be plain lines of prose, which must not be cut at their commas.
        is_sure = regularity == 1 and len(split) >= max(2, 0.9 * len(rows))
        if request.fewest_columns > 1 or (is_sure if is_prose else splits_most):
            is_wide_enough = width >= request.fewest_columns
            scores[separator] = (splits_most, is_wide_enough, regularity, not is_prose)
    best = [separator for separator, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and "\t" not in best:
        raise DataFileError(
            f"from line 1 on, the rows split evenly at each of {listed(list(map(repr, best)))}",
            "say which is right with --separator.",
        )
    return best[0] if best else _ONE_COLUMN


def _sample(lines: Lines, separator: str) -> list[Row]:
    quoting = _UNQUOTED  # the separator may still be right, and the full reading reports the quote
    with suppress(_BrokenQuoteError):
        quoting = _best_quoting(lines, separator, 200)
    rows = ([c.strip() for c in row] for _, row in islice(_split(lines, separator, quoting), 200))
    return list(filter(any, rows))


def _best_quoting(lines: Lines, separator: str, most_rows: int | None = None) -> _Quoting:
    """The quoting that gives the most regular table; in a tie, the more usual one."""
    scores, broken = {}, None
    for quoting in _QUOTINGS:
        if quoting.escape and not any(f"\\{quoting.quote}" in line for line in lines()):
            continue
        try:
            scores[quoting] = _score(lines, separator, quoting, most_rows)
        except _BrokenQuoteError as error:
            broken = error if quoting is _STANDARD else broken
        if scores.get(quoting) == (True, 1):
            return quoting
    best = max(scores, key=scores.__getitem__)
    # Without tabs, quotes that fail to parse are more likely broken than part of the texts.
    if broken and (separator != "\t" or not scores[best][0]):
        raise broken
    return best


def _score(lines: Lines, separator: str, quoting: _Quoting, most: int | None) -> tuple[bool, float]:
    """Whether no other quotes still wrap a cell in most rows, and how regular the rows are."""
    opens_cell = re.compile(f'(^|{re.escape(separator)})"').search
    in_use = quoting.quote == '"' and any(map(opens_cell, islice(lines(), 200)))
    others = tuple({'"', "'"} - {quoting.quote}) if not in_use else ()
    top, widths, tabs, n_wrapped = list[int](), Counter[int](), set(), 0
    for _, row in islice(_split(lines, separator, quoting), most):
        if text := "\t".join(row) if "".join(row).strip() else "":
            widths[len(row)] += 1
            top += [len(row)] * (len(top) < ROWS_SEARCHED)
            if any(quote in text for quote in others):
                cells = map(str.strip, row)
                n_wrapped += any(c[1:] and c[0] == c[-1] and c[0] in others for c in cells)
            if separator == "\t" and "\n" in text:
                tabs |= {line.count("\t") for line in text.split("\n") if line}
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    if width > 1 and tabs == {width - 1}:
        return False, -1  # two stray quotes have joined lines that are each a whole row
    n_titles = next((index for index, n in enumerate(top) if n >= width), 0)
    n_rows = widths.total()
    return n_wrapped <= n_rows / 2, widths[width] / (n_rows - n_titles) if n_rows else 1


def _regularity(widths: Iterable[int], width: int) -> float:
    """The share of rows that have the usual width, not counting titles above them."""
    body = list(widths)
    body = body[next((i for i, n in enumerate(body[:ROWS_SEARCHED]) if n >= width), 0) :]
    return body.count(width) / len(body)


def _split(
    lines: Lines, separator: str, quoting: _Quoting, skip: bool = True, start: int = 1
) -> Rows:
    padding = re.compile(rf'(?<=")[ \xa0]++(?={re.escape(separator)}|$)')
    reader = csv.reader(
        map(partial(padding.sub, ""), lines()) if quoting.padded else lines(),
        delimiter=separator,
        quotechar=quoting.quote,
        quoting=csv.QUOTE_MINIMAL if quoting.quote else csv.QUOTE_NONE,
        escapechar=quoting.escape,
        skipinitialspace=skip,
        strict=True,
    )
    while True:
        line = start + reader.line_num
        with _FIELD_LIMIT_LOCK:  # the limit on a field is global, so it is put back each time
            limit = csv.field_size_limit(MAX_BYTES)
            try:
                row = next(reader, None)
            except csv.Error:
                raise _BrokenQuoteError(
                    f"a quote in the row at line {line} is not closed, or has text after it; write "
                    'a quote inside a text as ""',
                    "or give --separator another character or none.",
                ) from None
            finally:
                csv.field_size_limit(limit)
        if row is None:
            return
        yield line, row
