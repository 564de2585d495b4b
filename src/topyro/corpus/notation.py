"""Numbers, dates and times as people and spreadsheets write them.

The cells of a column share one notation. Every notation is tried on all of them, and a column is
read only if those that fit agree.
"""

import datetime
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex

from topyro.exceptions import DataFileWarning, spelled, warn

DATE_ORDERS = ("ymd", "dmy", "mdy")
DECIMAL_MARKS = (".", ",")

_CURRENCY = (
    r"(?:[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF"
    r"|RUB|TRY|KRW|ZAR|HKD|SGD|kr\.?|zł|Kč|Ft|Rs\.?|Rp|元|円)"
)
_AMOUNT = regex.compile(
    rf"(?P<sign>[-+(])? ?(?:(?P<unit>{_CURRENCY}) ?)?(?P<sign>[-+(])?"
    # Accountants show zero as a dash beside the currency.
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?|(?(unit)-|(?!)))"
    r"(?:[eE](?P<power>[-+]?[0-9]{1,3}))?"
    rf"(?: ?(?P<unit>%|{_CURRENCY}))?(?:\)|(?<=[.,][0-9]+)(?P<sign>-))?"
)
_DIGITS = {
    mark: re.compile(
        rf"(0|[1-9]\d*|[1-9]\d{{0,2}}(([{other}' ])(\d\d\3)*\d{{3}})(\3\d{{3}})*)?([{mark}]\d*)?|-"
    )
    for mark, other in (".,", ",.")
}
# Typographic signs, the marks of direction that Windows puts in dates, and full-width ASCII.
_PLAIN = str.maketrans("\u2212\u2013\u2019", "--'", "\u200e\u200f")
_PLAIN |= {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_MONTH_NUMBERS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTHS, 1) for spelling in (name, name[:3])
}
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_TIME = rf"(?P<clock>{_CLOCK}) ?(?:z|utc|gmt)? ?(?P<zone>[-+]\d\d(?::?\d\d)?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<y>\d{4}|\d\d)"
_MONTH = rf"(?P<m>{'|'.join(_MONTH_NUMBERS)})\.?"
_DATES = [
    re.compile(rf"{_WEEKDAY}{date}(?:(?:t|,? |, ?| at |:){_TIME}|(?P<rest>,? \d\d?:.*))?", re.I)
    for date in (
        r"(?P<y>\d{4})(?:[-/.年] ?)(?P<m>\d\d?)(?:[-/.月] ?)(?P<d>\d\d?)[.日]?",
        r"(?P<y>\d{4})[-/年m](?P<m>0[1-9]|1[0-2]|(?<=[年m])\d)月?",
        r"(?P<m>0?[1-9]|1[0-2])/(?P<y>\d{4})",
        r"(?P<y>\d{4})[- ]?q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[- ](?P<y>\d{4})",
        r"(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?(?P<c>\d{4}|\d\d|(?<!\.)\d)",
        rf"(?P<y>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
        rf"{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}(?:[-/ ]|, ?){_YEAR}",
        rf"{_MONTH}(?:-|,? (?=\d{{4}})){_YEAR}",
        # These are dates too, and get a message: one has no year, and one another language.
        rf"{_DAY}[- ]{_MONTH}",
        rf"{_MONTH} {_DAY}",
        rf"{_DAY}\.?[- ](?:de )?(?P<m>[^\W\d_]{{3,}})\.?[- ](?:de )?{_YEAR}",
    )
]
_DATES.insert(0, re.compile(rf"{_WEEKDAY}{_MONTH} {_DAY} {_TIME} (?P<y>\d{{4}})", re.I))  # ctime
_DURATION = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?", re.I)
_YEARS_AHEAD = 10


class Notation(NamedTuple):
    """What the user says of cells that could be read in two ways. None leaves it to the cells."""

    date_order: str | None = None
    decimal: str | None = None


def plain_text(text: str) -> str:
    """`text` as the readers below take it: with ASCII's signs, and single spaces."""
    return " ".join((text if text.isascii() else text.translate(_PLAIN)).split())


def kind_of_text(text: str) -> str:
    """Whether `text` looks like a "number", a "date", a "time" or "text"."""
    text = plain_text(text)
    if (amount := _AMOUNT.fullmatch(text)) and _marks(amount):
        return "number"
    return "date" if _date_fields(text) else "time" if _DURATION.fullmatch(text) else "text"


def read_numbers(texts: list[str], notation: Notation, name: str) -> list[float]:
    """The values of cells that look like numbers, in the column `name`."""
    amounts: dict[str, Any] = {text: _AMOUNT.fullmatch(text) for text in texts}
    units = {unit for amount in amounts.values() for unit in amount.captures("unit")}
    if len(units) > 1:
        raise ValueError(f"the cells have several units, {sorted(units)}; convert them to one.")
    marks = list(notation.decimal or DECIMAL_MARKS)
    for text, amount in amounts.items():
        if not (left := [mark for mark in marks if mark in _marks(amount)]):
            raise ValueError(f"{text!r} does not have the column's decimal mark, {marks[0]!r}.")
        marks = left
    numbers = [_value(amount, marks[0]) for amount in amounts.values()]
    marked = [text for text in texts if "." in text or "," in text]
    if len(marks) == 1 or not marked:
        return numbers
    if any(regex.search(r"\p{Sc}\d+,", text) for text in marked):
        return numbers  # $1,234 is written only where the comma marks thousands
    # Where every cell has the point, the other reading is only another unit.
    if len(marked) < len(texts) or "," in "".join(marked):
        raise ValueError(
            f"the mark in {marked[0]!r} could be for decimals or thousands. Name the decimal one, "
            f"as in {_option('decimal', '.')}."
        )
    warn(
        f"In the column {name!r}, the point in {marked[0]!r} is read as a decimal one. If it "
        f"marks thousands, give {_option('decimal', ',')}.",
        DataFileWarning,
    )
    return numbers


def _option(name: str, value: str) -> str:
    flag = f"--{name.replace('_', '-')} '{value}'"
    return spelled(f"topyro.io.typed_columns(frame, {name}={value!r})", flag)


def _marks(amount: regex.Match) -> list[str]:
    """The decimal marks under which this is a number."""
    if ("(" in amount[0]) != (")" in amount[0]) or len(amount.captures("sign")) > 1:
        return []
    return [mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(amount["digits"])]


def _value(amount: regex.Match, mark: str) -> float:
    digits = re.sub(rf"[^\d{mark}]", "", amount["digits"]).replace(mark, ".")
    power = int(amount["power"] or 0) - 2 * (amount["unit"] == "%")
    return float(f"{'-' * (amount['sign'] in ('-', '('))}0{digits}e{power}")


def read_times(texts: list[str], notation: Notation, name: str) -> list[float]:
    """Times of day and lengths of time, in days, as a spreadsheet counts them."""
    days = []
    for match in filter(None, map(_DURATION.fullmatch, texts)):
        hours, minutes, seconds = (float(part or 0) for part in match.groups()[:3])
        if match[4]:
            hours = hours % 12 + 12 * (match[4] in "pP")
        days.append((hours + minutes / 60 + seconds / 3600) / 24)
    return days


def read_dates(texts: list[str], notation: Notation, name: str) -> list[Any]:
    """The instants, in UTC, of cells that look like dates, in the column `name`."""
    cells = list(map(_date_fields, texts))
    orders = DATE_ORDERS if any("a" in fields for fields in cells) else ("dmy",)
    readings = {
        order: _instants([_in_order(fields, order) for fields in cells])
        for order in ((notation.date_order,) if notation.date_order else orders)
    }
    fitting = {order: dates for order, dates in readings.items() if None not in dates}
    if not fitting:
        rows = zip(texts, *readings.values(), strict=True)
        if wrong := next((text for text, *dates in rows if set(dates) == {None}), None):
            raise ValueError(f"{wrong!r} is no date that can be read; write dates as 2024-01-31.")
        unfit = sorted({texts[readings[order].index(None)] for order in ("dmy", "mdy")})
        raise ValueError(
            f"dates such as {unfit} disagree on having the day or the month first; write dates "
            "as 2024-01-31."
        )
    order = next(iter(fitting))
    for text, *dates in zip(texts, *fitting.values(), strict=True):
        if len(set(dates)) > 1:
            ways = map("{} ({})".format, np.array(dates, "datetime64[D]"), fitting)
            raise ValueError(
                f"{text!r} could have the {'year, the ' * ('ymd' in fitting)}day or the month "
                f"first: {' or '.join(ways)}. Say which, as in {_option('date_order', order)}."
            )
    for text, fields, date in zip(texts, cells, fitting[order], strict=True):
        if _is_of_either_century(_in_order(fields, order).get("y", "")):
            warn(
                f"In the column {name!r}, {text!r} is read as {date.astype('datetime64[D]')}. "
                "If the century is another, write years with four digits.",
                DataFileWarning,
            )
            break
    return fitting[order]


def _date_fields(text: str) -> dict[str, str]:
    """The parts of a date, or none. The order of "a", "b" and "c" is not yet known."""
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    return {key: part for key, part in match.groupdict().items() if part} if match else {}


def _in_order(fields: dict[str, str], order: str) -> dict[str, str]:
    if "a" not in fields:
        return fields
    return fields | {key: fields[place] for key, place in zip(order, "abc", strict=True)}


def _is_of_either_century(year: str) -> bool:
    return len(year) == 2 and 2000 + int(year) > datetime.date.today().year


def _instants(cells: list[dict[str, str]]) -> list[Any]:
    """Each cell's instant, or None where it has none."""
    # Two digits are a year of the last hundred, unless they all are near enough to be plans.
    now = datetime.date.today().year
    latest = max((2000 + int(f["y"]) for f in cells if len(f.get("y", "")) == 2), default=now)
    return [_instant(fields, latest if latest <= now + _YEARS_AHEAD else now) for fields in cells]


def _instant(fields: dict[str, str], last_year: int) -> Any:
    if len(fields.get("y", "")) not in (2, 4) or "rest" in fields:
        return None
    year = int(fields["y"])
    if len(fields["y"]) == 2:
        year = last_year - (last_year - year) % 100
    month = fields.get("m") or str(3 * int(fields["quarter"]) - 2)
    try:
        number = int(month) if month.isdigit() else _MONTH_NUMBERS[month.lower()]
        day = datetime.date(year, number, int(fields.get("d", 1)))
        if "clock" not in fields:
            return np.datetime64(day, "us")
        return in_utc(f"{day} {fields['clock']}{fields.get('zone', '')}")
    except (KeyError, ValueError):
        return None


def in_utc(date: Any) -> np.datetime64:
    """In microseconds, as pandas' nanoseconds reach only from 1677 to 2262."""
    return pd.Timestamp(date).as_unit("us").to_datetime64()
