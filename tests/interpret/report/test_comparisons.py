"""The report's dates and groups."""

import datetime

import numpy as np
import pandas as pd
import pytest
from chance import passes_on_some_draw

from topyro import interpret
from topyro.evaluation.shares import ShareReader
from topyro.interpret.report.columns import date_column, periods

pytestmark = pytest.mark.filterwarnings("ignore:320 of 400 documents are left out")


def table_of(record, terms):
    rows = pd.DataFrame(record["rows"])
    return rows.assign(term=np.array(terms)[rows["term"]])


def test_groups_and_trends_are_those_of_effects(full_report, parts_of, model, corpus):
    page, data = parts_of(full_report)
    ends = ["estimate", "low", "high"]
    found = table_of(data["by"], data["by"]["names"])
    expected = interpret.effects(model, corpus["text"], corpus["region"])
    assert found["term"].tolist() == expected["term"].tolist()
    np.testing.assert_allclose(found[ends], expected[ends], atol=1e-5)
    np.testing.assert_allclose(found["p"], expected["p_adjusted"], rtol=0.01)

    found = table_of(data["trend"], ["opened"])
    expected = interpret.effects(model, corpus["text"], corpus, "opened")
    days = found["estimate"].abs().max() / expected["estimate"].abs().max()
    assert 300 < days <= 360
    np.testing.assert_allclose(found[ends], days * expected[ends], atol=1e-4)
    assert data["trend"]["n"] == sum(period["n"] for period in data["trend"]["periods"]) >= 80
    assert "”" in page.partition("the topic “wave")[2].partition("rose on the whole")[0]


def test_a_periods_share_is_the_mean_of_its_documents(report, lda, train):
    years = 2020 + np.arange(120) % 4
    years[:3] = 2019
    shares = report(lda, train[0], dates=years)[1]["trend"]["shares"]["2"]
    years[:3] = 2020
    trend = report(lda, train[0], dates=years)[1]["trend"]
    assert [period["name"] for period in trend["periods"]] == ["2020", "2021", "2022", "2023"]
    read = ShareReader.of(lda.components_, lda.result_.class_topics)
    expected = pd.Series(read(train[0])[:, 2]).groupby(years).agg(["mean", "sem"])
    found = pd.DataFrame(trend["shares"]["2"])
    np.testing.assert_allclose(found["share"], expected["mean"], rtol=0.01)
    np.testing.assert_allclose(found["high"] - found["share"], 2.08 * expected["sem"], rtol=0.05)
    assert shares[0] is None


def test_shuffled_columns_give_no_finding(report, model, corpus):
    def check(rng):
        shuffled = corpus.sample(frac=1, random_state=rng)
        page, _ = report(model, corpus["text"], dates=shuffled["opened"], by=shuffled["region"])
        assert "No topic differs between the groups by more than chance would explain." in page
        assert "No topic moves with the date by more than chance would explain." in page

    passes_on_some_draw(check)


def test_a_few_authors_widen_the_intervals_and_the_page_says_so(report, lda, train):
    authors = np.char.add(train[1], np.arange(120).astype(str).astype("U1"))
    alone = report(lda, train[0], by=train[1])[1]["by"]
    with pytest.warns(UserWarning, match="independent groups"):
        page, data = report(lda, train[0], by=train[1], groups=authors)
    with pytest.warns(UserWarning, match="independent groups"):
        expected = interpret.effects(lda, train[0], train[1], groups=authors)
    assert "independent groups" in page
    assert data["by"]["rows"] != alone["rows"]
    np.testing.assert_allclose(pd.DataFrame(data["by"]["rows"])["low"], expected["low"], atol=1e-5)


def test_rows_without_a_value_are_counted(report, lda, train):
    with pytest.warns(UserWarning, match="2 of 120 documents are left out: they have no value"):
        _, data = report(lda, train[0], by=[None, " ", *train[1][2:]])
    assert data["by"]["n"] == 118


@pytest.mark.parametrize(
    ("dates", "first", "n"),
    [
        (pd.date_range("2024-01-01", periods=700, freq="D", tz="Asia/Tokyo"), "2024-01", 23),
        (pd.date_range("2024-01-01", periods=700, freq="h"), "week of 2024-01-01", 5),
        (["2024-01", "2024-02", "2024-04"] * 200, "2024-01", 4),
        (["31/01/2024", "01/02/2024"] * 50, "2024-01-31", 2),
        ([datetime.date(1900 + year, 5, 1) for year in range(120)] * 3, "1900 to 1909", 12),
        (pd.period_range("2020", periods=8, freq="Q").repeat(50), "2020 Q1", 8),
        (["1999", "2000", "2001"] * 50, "1999", 3),
        (np.linspace(0, 0.99, 300), "0 to 0.1", 10),
    ],
)
def test_periods_suit_the_dates(dates, first, n):
    places, names = periods(date_column(dates, len(dates)).values)
    assert (names[0], len(names), places.min(), places.max()) == (first, n, 0, n - 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dates": ["soon", "later"] * 60}, "holds 'soon', which is no date or number"),
        ({"dates": ["01/02/2024", "03/04/2024"] * 60}, "day or the month first"),
        ({"dates": [2024] * 120}, "two different dates"),
        ({"dates": [1, np.inf] * 60}, "infinite"),
        ({"dates": [1, 2]}, "120 documents but 2 values in dates"),
        ({"dates": "opened"}, "a value for each document"),
        ({"by": ["a"] * 120}, "has 1 different value"),
        ({"groups": range(120)}, "give them as by"),
        ({"by": ["a", "b"] * 60}, "they all are training documents"),
    ],
)
def test_bad_columns_are_refused(report, logistic, train, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        report(logistic, train[0], **options)
