"""The report's dates and groups."""

import datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from chance import most_by_chance, passes_on_some_draw
from scipy import stats
from toy_data import TOPICS

from topyro import interpret
from topyro.corpus.counts import check_counts
from topyro.corpus.duplicates import fingerprints
from topyro.evaluation.cross_fitting import CrossFitted
from topyro.interpret.report import comparisons
from topyro.interpret.report.columns import date_column, group_column, periods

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
    assert (data["trend"]["step"], days) == ("quarter", pytest.approx(365.25 / 4, 1e-3))
    np.testing.assert_allclose(found[ends], days * expected[ends], atol=1e-4)
    assert data["trend"]["n"] == sum(period["n"] for period in data["trend"]["periods"]) >= 80
    assert page.partition("It rose on the whole")[2].partition("Topic ")[2].startswith("2: wave")


def test_a_labels_share_by_period_and_group_is_that_of_all_the_labelled(
    full_report, parts_of, corpus
):
    data, is_sea = parts_of(full_report)[1], corpus["label"] == "sea"
    trend, by = data["trend"]["labels"], data["by"]["labels"]
    counts = is_sea.groupby(corpus["opened"].dt.to_period("M")).agg(["sum", "size"])
    assert counts["sum"].iloc[0] == 0
    for found, (k, n) in zip(trend["shares"]["2"], counts.to_numpy(), strict=True):
        wilson = stats.binomtest(k, n).proportion_ci(method="wilson")
        assert list(found.values()) == pytest.approx([k / n, *wilson], abs=0.015)
    (line,) = (row for row in trend["rows"] if row["topic"] == 2)
    months = (corpus["opened"] - corpus["opened"].min()).dt.days / (365.25 / 12)
    assert line["clear"]
    assert line["estimate"] == pytest.approx(np.polyfit(months, is_sea, 1)[0], 1e-3)
    (row,) = table_of(by, by["names"]).query("topic == 1 and term == 'north'").itertuples()
    expected = (corpus["label"] == "law").groupby(corpus["region"] == "north").mean()
    assert row.clear
    assert [row.elsewhere, row.share] == pytest.approx(expected.tolist(), abs=1e-4)


@pytest.mark.slow
def test_labels_that_have_nothing_to_do_with_a_column_seldom_differ_by_it():
    """Rare labels too, in small groups."""
    rng, n, n_runs = np.random.default_rng(0), 300, 100
    alone = SimpleNamespace(duplicates=SimpleNamespace(joined=lambda groups: np.arange(n)))
    found = np.zeros(2)
    for _ in range(n_runs):
        members = rng.random((n, 5)) < [0.02, 0.05, 0.1, 0.3, 0.5]
        target = SimpleNamespace(has_classes=True, members=lambda values: values)
        labels = SimpleNamespace(values=members, known=np.ones(n, bool))
        given = SimpleNamespace(target=target, labels=labels, exposure=alone, groups=None)
        columns = group_column(rng.geometric(0.4, n), n), date_column(rng.random(n), n)
        by, dates = (comparisons._label_shares(given, column) for column in columns)
        trend = comparisons._trend_record(dates)
        found += comparisons._group_record(by)["found"] > 0, bool(trend["found"] or trend["peaks"])
    assert (found / n_runs <= most_by_chance(n_runs)).all()


def test_a_periods_share_is_the_mean_of_its_documents(report, lda, train):
    years = 2020 + np.arange(120) % 4
    years[:3] = 2019
    shares = report(lda, train[0], dates=years)[1]["trend"]["shares"]["2"]
    years[:3] = 2020
    trend = report(lda, train[0], dates=years)[1]["trend"]
    assert [period["name"] for period in trend["periods"]] == ["2020", "2021", "2022", "2023"]
    counts = check_counts(train[0])
    read = CrossFitted.of(lda.result_, counts, fingerprints(counts), np.ones(120, bool), None)
    expected = pd.Series(read.shares()[:, 2]).groupby(years).agg(["mean", "sem"])
    found = pd.DataFrame(trend["shares"]["2"])
    np.testing.assert_allclose(found["share"], expected["mean"], rtol=0.01)
    np.testing.assert_allclose(found["high"] - found["share"], 2.08 * expected["sem"], rtol=0.05)
    assert shares[0] is None


def test_a_rise_that_ends_where_it_began_is_told_by_its_peak(report, lda):
    rng, years = np.random.default_rng(0), 2020 + np.arange(600) % 6
    amounts = rng.gamma(1, size=(600, 6))
    amounts[:, 2] *= np.where(years == 2024, 12, 1)
    counts = rng.multinomial(50, amounts / amounts.sum(axis=1, keepdims=True) @ TOPICS)
    page, data = report(lda, counts, dates=years)
    assert [row["clear"] for row in data["trend"]["rows"] if row["topic"] == 2] == [True]
    assert f"It was high in 2024, at {data['trend']['shares']['2'][4]['share']:.0%} of a" in page
    assert "It rose" not in page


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
    places, names, *_ = periods(date_column(dates, len(dates)).values)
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
