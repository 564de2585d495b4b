"""The statistics, on simulated proportions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from chance import most_by_chance
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

from topyro import interpret
from topyro.evaluation.regression import _shuffled_tail, regress
from topyro.evaluation.signal import beats_chance, chance_of_agreement


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def skewed(rng, n, n_topics=20):
    return rng.dirichlet(np.full(n_topics, 0.05), n)


def test_errors_are_the_larger_of_hc3_and_the_pooled_one(rng):
    shares, design = skewed(rng, 80), sm.add_constant(rng.lognormal(size=(80, 2)))
    found = regress(shares, design, np.eye(3), np.ones(80), np.arange(80))
    fits = [sm.OLS(column, design).fit() for column in shares.T]
    assert_allclose(found.estimate.T, [fit.params for fit in fits], atol=1e-12)
    plain, terms = [], np.linalg.pinv(design)
    for fit in fits:
        skew = ((terms * fit.get_influence().resid_press) ** 3).sum(axis=1)
        # Where the long tail points away from 0, nothing is added for skew.
        plain.append(skew * fit.params >= 0)
    usual, plain = np.array([np.maximum(fit.bse, fit.HC3_se) for fit in fits]), np.array(plain)
    assert 0.5 < plain.mean() < 1
    assert_allclose(found.error.T[plain], usual[plain])
    assert (0.999999 * usual <= found.error.T).all()


def test_clustered_errors_are_those_of_refits_without_each_cluster(rng):
    clusters, x, weights = rng.integers(12, size=200), rng.normal(size=200), rng.uniform(1, 3, 200)
    y, design = x * rng.normal(size=12)[clusters], sm.add_constant(x)

    def slope(rows):
        return sm.WLS(y[rows], design[rows], weights[rows]).fit().params[1]

    found, whole = regress(y[:, None], design, np.eye(2)[1:], weights, clusters), slope(x == x)
    assert_allclose(found.estimate, whole)
    moves = whole - np.array([slope(clusters != c) for c in range(12)])
    # With the estimate on the side of the long tail, nothing is added for skew.
    shifted = y + 10 * np.sign((moves**3).sum()) * x
    found = regress(shifted[:, None], design, np.eye(2)[1:], weights, clusters)
    assert_allclose(found.error**2, moves @ moves)


def test_the_far_tail_follows_real_shuffles(rng):
    shares, inside = skewed(rng, 400)[:, :1], np.arange(400) < 25
    shares[:4] = 0.7
    shuffled = shares[rng.random((50_000, 400)).argpartition(25)[:, :25], 0].mean(axis=1)
    exact = 2 * np.mean(shuffled >= shares[inside].mean())
    assert 0 < exact < 0.01
    assert 0.5 < _shuffled_tail(shares, inside, np.ones(400), np.arange(400))[0] / exact < 3


@pytest.mark.parametrize("n_runs", [30, pytest.param(400, marks=pytest.mark.slow)])
@pytest.mark.parametrize("n_copies", [1, 3])
@pytest.mark.parametrize("chances", [[0.5, 0.5], [0.9, 0.1], [0.2] * 5])
def test_coin_flips_give_no_finding(rng, chances, n_copies, n_runs):
    rows, tables = np.arange(200).repeat(n_copies), []
    for _ in range(n_runs):
        labels = rng.choice(len(chances), 200, p=chances)
        tables.append(interpret.effects(skewed(rng, 200)[rows], data=labels[rows], groups=rows))
    found = [(table["p_adjusted"] < 0.05).any() for table in tables]
    assert np.mean(found) <= most_by_chance(n_runs)
    misses = [table["low"] * table["high"] > 0 for table in tables]
    assert np.mean(misses) <= most_by_chance(20 * n_runs)


def test_a_small_class_that_is_more_dispersed_gives_no_finding(rng):
    """Without the allowance for skew, over half of these tables have one."""
    inside, found = np.arange(300) < 30, []
    for _ in range(100):
        shares = rng.gamma(np.where(inside, 1 / 6, 1)[:, None], size=(300, 20))
        table = interpret.effects(shares / shares.sum(axis=1, keepdims=True), data=inside)
        found.append((table["p_adjusted"] < 0.05).any())
    assert np.mean(found) <= most_by_chance(100, 0.1)


def test_six_groups_warn_and_keep_their_error_rate(rng):
    groups, misses = rng.choice(6, 600, p=[0.3, 0.05, 0.15, 0.2, 0.2, 0.1]), []
    for _ in range(50):
        shares = (skewed(rng, 600) + rng.dirichlet(np.ones(20), 6)[groups]) / 2
        with pytest.warns(UserWarning, match="only 6 independent groups"):
            table = interpret.effects(shares, data={"x": groups % 2}, formula="x", groups=groups)
        misses.append(table["p_value"] < 0.05)
    assert 0 < np.mean(misses) <= 0.08


def test_a_term_that_rests_on_one_group_is_not_tested(rng):
    groups = np.arange(200) // 5
    frame = {"first": groups == 0, "x": rng.normal(size=200)}
    with pytest.warns(UserWarning, match="Too few independent documents to test 'first'"):
        table = interpret.effects(skewed(rng, 200), data=frame, formula="first + x", groups=groups)
    assert table["p_value"].isna().tolist() == [True] * 20 + [False] * 20


@pytest.mark.parametrize(
    ("p_value", "loss", "given"),
    [(1e-20, 0.75, False), (0.02, 0.75, True), (0.02, 0.65, False), (0.2, 0.65, True)],
)
def test_overconfidence_alone_does_not_bring_the_warning(p_value, loss, given):
    assert beats_chance(p_value, loss, np.log(2)) != given


def test_the_test_of_signal_holds_its_level_and_sees_a_weak_signal(rng):
    def p_value(strength):
        x = rng.normal(size=300)
        y = rng.random(300) < stats.logistic.cdf(-2 + strength * x)
        given = -2 + 0.5 * x, y, np.ones(300), np.arange(300)
        return chance_of_agreement(lambda a, y: y * a - np.logaddexp(0, a), *given)

    assert np.mean([p_value(0) < 0.05 for _ in range(1000)]) <= most_by_chance(1000)
    assert np.mean([p_value(0.6) < 0.05 for _ in range(300)]) >= 0.85


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y", "names 'y'"),
        ("x ~ kind", "right side"),
        ("0 + kind", "intercept"),
        ("x +* (", "Cannot read"),
        ("x + I(2 * x)", "follows from"),
        ("name", "more than 200"),
        ("C(x)", "more than 200"),
        ("*".join("abcdefghijklmnopqrstuvwxyz"), "more than 200"),
        ("x + " * 300 + "x", "1,000 characters"),
        ("same", "one value"),
        ("nothing(x)", "nothing"),
    ],
)
def test_bad_formulas_name_their_fault(rng, formula, message):
    frame = pd.DataFrame({"x": np.arange(300), "kind": list("ab") * 150, "same": 1})
    with pytest.raises(ValueError, match=message):
        interpret.effects(
            skewed(rng, 300), data=frame.assign(name=frame.x.map(str)), formula=formula
        )


def test_missing_values_are_counted_and_dates_are_days(rng):
    days = rng.integers(100, size=200)
    shares = np.column_stack([0.1 + days / 200, 0.9 - days / 200])
    frame = pd.DataFrame({"date": pd.to_datetime(days + 19000, unit="D")}, index=days)
    frame.iloc[:3] = pd.NaT
    with pytest.warns(UserWarning, match="3 of 200 documents are left out"):
        table = interpret.effects(shares, data=frame, formula="date")
    assert_allclose(table["estimate"], [0.005, -0.005])
    assert table["n_documents"].tolist() == [197, 197]


def test_plots_show_the_differences_and_the_curves(rng):
    frame = pd.DataFrame({"day": rng.uniform(size=300), "side": list("a$") * 150})
    first = 0.5 * frame["day"] ** 2 + 0.2 * (frame["side"] == "a")
    shares = np.column_stack([first, 1 - first])
    left, right = Figure().subplots(2)
    given = {"data": frame, "formula": "side + bs(day, df=4)"}
    interpret.plot_trend(shares, **given, over="day", topics=0, by="side", ax=left)
    for line, lift in zip(left.lines, (0, 0.2), strict=True):
        assert_allclose(line.get_ydata(), 0.5 * line.get_xdata() ** 2 + lift, atol=1e-9)
    interpret.plot_effects(interpret.effects(shares, **given), "side[T.a]", ax=right)
    assert_allclose(right.collections[1].get_offsets()[:, 0], [-0.2, 0.2])
