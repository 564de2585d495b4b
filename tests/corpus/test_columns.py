"""Columns mean what they say, in formulas, covariates and the report alike."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from topyro import interpret
from topyro.corpus.columns import convert
from topyro.corpus.covariates import Covariates
from topyro.exceptions import CovariateWarning, DataFileWarning
from topyro.interpret.report.columns import date_column, periods
from topyro.io import DataFileError, typed_columns

N = 90
RNG = np.random.default_rng(0)
X = RNG.permutation(N) + 18
SHARES = np.array([RNG.dirichlet([1 + x / 40, 2, 2]) for x in X])
DATES = pd.Series(pd.Timestamp("2023-11-01") + pd.to_timedelta(X, unit="D"))
EARLY = [datetime.date(1500, 1, 1) + datetime.timedelta(int(x)) for x in X]

# The same measurement, and how many of the column's units make one of X's.
MEASUREMENTS = {
    **{name: (pd.Series(X, dtype=name), 1) for name in ("int8", "uint8", "float16", "float32")},
    **{name: (pd.Series(X, dtype=name), 1) for name in ("Int8", "int8[pyarrow]", "object")},
    "Decimal": (pd.Series([Decimal(int(x)) / 4 for x in X]), 0.25),
    "Arrow decimal": (pd.Series(map(int, X), dtype=pd.ArrowDtype(pa.decimal128(9, 2))), 1),
    "seconds": (pd.Series(1_704_067_200 + 86_400 * X), 86_400),
    "nanoseconds": (pd.Series((1_704_067_200 + 86_400 * X) * 10**9), 86_400e9),
    "timedelta": (pd.Series(pd.to_timedelta(X, unit="h")), 1 / 24),
    "Arrow duration": (
        pd.Series(pd.to_timedelta(X, unit="h"), dtype="duration[s][pyarrow]"),
        1 / 24,
    ),
    "time": (pd.Series([datetime.time(x // 60, x % 60) for x in X]), 1 / 1440),
    "datetime64": (DATES, 1),
    "datetime64[s]": (DATES.astype("datetime64[s]"), 1),
    "zoned": (DATES.dt.tz_localize("Asia/Tokyo"), 1),
    "date": (DATES.dt.date, 1),
    "date32": (DATES.dt.date.astype("date32[pyarrow]"), 1),
    "period": (DATES.dt.to_period("D"), 1),
    "before 1677": (pd.Series(EARLY), 1),
    "before 1677, as text": (pd.Series(map(str, EARLY)), 1),
    "before 1677, in NumPy": (pd.Series(np.array(EARLY, "datetime64[s]")), 1),
    "dates as text": (DATES.dt.strftime("%d-%b-%y").astype("string[pyarrow]"), 1),
    "prices": (pd.Series([f"${100 * x:,.2f}" for x in X]), 100),
    "percentages": (pd.Series([f"{x}%" for x in X]).convert_dtypes(), 0.01),
}
TEXT_DTYPES = [object, "string", "string[pyarrow]", pd.ArrowDtype(pa.string()), "category"]


def effects(formula, **columns):
    return interpret.effects(SHARES, data=pd.DataFrame(columns), formula=formula)


def typed(*cells, **notation):
    return typed_columns(pd.DataFrame({"x": cells}, dtype=object), **notation)["x"]


@pytest.mark.parametrize(("column", "unit"), MEASUREMENTS.values(), ids=MEASUREMENTS)
def test_a_measurement_is_the_same_in_any_form(column, unit):
    expected, found = (effects("x", x=x) for x in (X, column))
    assert expected["p_value"].min() < 0.01
    assert_allclose(found["p_value"], expected["p_value"], rtol=1e-6)
    assert_allclose(unit * found["estimate"], expected["estimate"], rtol=1e-6)
    curved = (effects("x + I(x**2)", x=x)["p_value"][3:] for x in (X, column))
    assert_allclose(*curved, rtol=1e-4)

    frame = pd.DataFrame({"x": column})
    encoded = Covariates.of(frame, N).encode(frame, N)
    assert_allclose(encoded[:, 0], (X - X.mean()) / X.std(), atol=1e-5)

    dates = date_column(column, N).values
    assert (dates.rank() == X - 17).all()
    assert (np.diff(periods(dates)[0][X.argsort()]) >= 0).all()


@settings(max_examples=25)
@given(st.integers(-25, 25), st.integers(-25, 25), st.sampled_from([-3, 1, 7]), st.booleans())
def test_a_change_of_unit_leaves_p_values_alone(power, other_power, factor, grouped):
    z, groups = np.cos(np.arange(N)), np.arange(N) // 2 if grouped else None
    found, expected = (
        interpret.effects(SHARES, data=data, formula="x * z + I(x**2)", groups=groups)
        for data in ({"x": X * factor * 10.0**power, "z": z * 10.0**other_power}, {"x": X, "z": z})
    )
    assert_allclose(found["p_value"], expected["p_value"], rtol=1e-6)


@pytest.mark.parametrize("dtype", TEXT_DTYPES, ids=str)
@pytest.mark.parametrize("levels", [["10", "20", "5"], ["a", "b", "c"], ["1", "2", "other"]])
def test_text_of_any_dtype_is_a_factor(levels, dtype):
    column = pd.Series(np.array(levels, object)[X % 3], dtype=object).astype(dtype)
    found = effects("x", x=column)
    assert list(found["term"].unique()) == [*(f"x[T.{level}]" for level in levels[1:]), "x"]
    assert_allclose(found["p_value"], effects("C(x)", x=X % 3)["p_value"])
    assert Covariates.of({"x": column}, N).levels == (tuple(levels),)


def test_decimals_as_text_stay_a_factor_and_say_so():
    with pytest.warns(DataFileWarning, match="to_numeric"):
        assert effects("x", x=(X % 3 / 2).astype(str))["term"].nunique() == 3


@pytest.mark.parametrize("dtype", ["int8", "Int64", "int8[pyarrow]", object])
def test_whole_numbers_name_the_levels_of_a_factor(dtype):
    found = effects("C(x, Treatment(10))", x=pd.Series(np.array([10, 9, 100])[X % 3], dtype=dtype))
    assert [term.partition("[")[2] for term in found["term"].unique()] == ["T.9]", "T.100]", ""]


def test_c_makes_a_factor_of_text_that_looks_like_dates():
    months = np.array(["01/02/03", "02/03/04"])[X % 2]
    assert set(effects("C(x)", x=months)["term"]) == {"C(x)[T.02/03/04]"}


@pytest.mark.parametrize("dtype", [bool, "boolean", "bool[pyarrow]", object])
def test_booleans_are_one_term(dtype):
    found = effects("I(~x)", x=pd.Series(X > 60, dtype=dtype))
    assert_allclose(found["estimate"], SHARES[X <= 60].mean(0) - SHARES[X > 60].mean(0))


@pytest.mark.parametrize("table", [pl.DataFrame, pa.table])
def test_other_libraries_tables_serve_as_data(table):
    found = interpret.effects(SHARES, data=table({"x": DATES.dt.date.tolist()}), formula="x")
    assert_allclose(found["p_value"], effects("x", x=X)["p_value"])


@pytest.mark.parametrize("name", ["center", "scale", "log", "Treatment", "np", "lag"])
@pytest.mark.parametrize("formula", ["C({})", "I({}**2)", "C({}, Sum)", "bs({}, df=3)", "{}"])
def test_a_column_may_have_a_transforms_name(name, formula):
    found = effects(formula.format(name), **{name: X % 5})
    assert_allclose(found["p_value"], effects(formula.format("x"), x=X % 5)["p_value"])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x + x**2", r"I\(x\*\*2\)"),
        ("x + x^3", r"I\(x\*\*3\)"),
        ("x * x", r"I\(x\*\*2\)"),
        ("log(x)**2", r"I\(log\(x\)\*\*2\)"),
        ("x + I(x^2)", r"x\*\*2"),
        ("scale(x) + scale", "as a column and as a function"),
    ],
)
def test_a_formula_that_would_lose_a_term_is_refused(formula, message):
    with pytest.raises(ValueError, match=message):
        effects(formula, x=X, scale=X % 2)


def test_powers_of_sums_still_make_interactions():
    assert effects("(x + z)**2", x=X, z=X % 2)["term"].unique().tolist() == ["x", "z", "x:z"]


@pytest.mark.parametrize(
    "cells",
    [
        ["$1,234.50", "-$20.00", "$0.00"],
        [" $ 1,234.50 ", " $ (20.00)", " $ -   "],
        ["£1,234.50", "(£20.00)", "£0"],
        ["1.234,50 €", "-20,00 €", "0,00 €"],
        ["1\u202f234,50\xa0€", "\u221220\xa0€", "0\xa0€"],
        ["CHF 1'234.50", "CHF -20", "CHF 0"],
        ["R$ 1.234,50", "-R$ 20,00", "R$ 0,00"],
        ["1.234,50", "20,00-", "0,00"],
        ["\uff11\uff12\uff13\uff14\uff0e\uff15", "\uff0d\uff12\uff10", "\uff10"],
        ["1234.5 USD", "-20 USD", "0 USD"],
        ["1.2345E+03", "-2.00E+01", "0.00E+00"],
        [1234.5, "-20", Decimal(0)],
    ],
)
def test_prices_as_spreadsheets_show_them(cells):
    assert typed(*cells, "#N/A")[:3].tolist() == [1234.5, -20, 0]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,234", "$950"], [1234, 950]),
        (["₹12,34,567", "₹5"], [1234567, 5]),
        (["1.234.567", "1.000"], [1234567, 1000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["12,5 %", "7 %"], [0.125, 0.07]),
        (["6:00", "36:00:00", "12:00 PM", "12:00 AM"], [0.25, 1.5, 0.5, 0]),
        (["1704067200000000000", "1704153600000000000"], [1.7040672e18, 1.7041536e18]),
    ],
)
def test_the_cells_settle_the_notation(cells, numbers):
    assert typed(*cells).tolist() == numbers


@pytest.mark.parametrize(
    "pattern",
    [
        *("%d-%b-%y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%d%b%Y", "%Y-%b-%d"),
        *("%d.%m.%Y", "%m/%d/%Y %I:%M %p", "%m/%d/%y", "%Y/%m/%d", "%Y年%m月%d日", "%d. %m. %Y"),
        *("%Y-%m-%dT%H:%M:%S.%fZ", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S +0000 %Y"),
    ],
)
def test_dates_as_programs_write_them(pattern):
    assert typed(*DATES.dt.strftime(pattern)).tolist() == DATES.tolist()


@pytest.mark.parametrize(
    "cell", ["Apr-24", "April 2024", "2024-04", "04/2024", "2024Q2", "Q2 2024"]
)
def test_a_month_or_a_quarter_is_its_first_day(cell):
    assert typed(cell).item() == pd.Timestamp("2024-04-01")


@pytest.mark.parametrize(("order", "pattern"), [("ymd", "%y/%m/%d"), ("dmy", "%d/%m/%y")])
def test_an_order_that_the_cells_leave_open_must_be_given(order, pattern):
    cells = DATES.dt.strftime(pattern)
    for read in (lambda: typed(*cells), lambda: effects("x", x=cells)):
        with pytest.raises(ValueError, match=r"column 'x'.*\(ymd\) or .*\(dmy\).*date_order="):
            read()
    assert typed(*cells, date_order=order).tolist() == DATES.tolist()


def test_a_decimal_mark_that_the_cells_leave_open_must_be_given():
    for cells in (["1.250", "980"], ["1,250", "980"], ["1.250 €", "980 €"]):
        with pytest.raises(DataFileError, match=r"decimals or thousands.*decimal="):
            typed(*cells)
    with pytest.warns(DataFileWarning, match="read as a decimal one"):
        assert typed("1.250", "2.125").tolist() == [1.25, 2.125]
    assert typed("1.250", "980", decimal=",").tolist() == [1250, 980]
    assert typed("1.250", "980", decimal=".").tolist() == [1.25, 980]


def test_two_digits_are_a_year_of_the_last_hundred_or_a_near_one():
    year = datetime.date.today().year
    for years in ([year - 60, year - 2], [year - 95, year - 60], [year - 1, year + 3]):
        with pytest.warns(DataFileWarning, match="century"):
            assert typed(*(f"5/20/{each % 100:02}" for each in years)).dt.year.tolist() == years


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "€6"], "several units"),
        (["1,5", "2.5"], "decimal mark"),
        (["11-Jan", "12-Jan"], "'11-Jan' is no date"),
        (["11. Januar 2024", "2. März 2024"], "is no date"),
        (["2024-01-11 10:00 EST"], "is no date"),
        (["$5", "$6", "tbd"], "most cells are numbers, but 'tbd'"),
        ([1, np.inf], "infinite"),
    ],
)
def test_what_cannot_be_read_is_no_silent_factor(cells, message):
    with pytest.raises(ValueError, match=f"column 'x'.*{message}"):
        convert(pd.Series(cells, name="x"))


@settings(max_examples=150)
@given(st.lists(st.text("0129,.-/:$%() ejanQ", max_size=10), min_size=1, max_size=3))
@pytest.mark.filterwarnings("ignore::topyro.exceptions.DataFileWarning")
def test_any_cells_are_read_or_refused_by_name(cells):
    try:
        assert len(typed(*cells)) == len(cells)
    except DataFileError as error:
        assert "column 'x'" in str(error)


def test_new_covariates_are_read_as_those_of_the_fit_were():
    known = Covariates(
        names=("day", "size"),
        levels=(("2024-01-01", "2024-01-02"), ()),
        centres=np.array([0.5, 0.5, 10]),
        scales=np.array([1, 1, 2.0]),
    )
    new = {"day": [datetime.date(2024, 1, 2)] * 2, "size": ["14", "NA"]}
    with pytest.warns(CovariateWarning, match="'size' is missing in 1 of 2"):
        assert known.encode(new, 2).tolist() == [[-0.5, 0.5, 2], [-0.5, 0.5, 0]]
