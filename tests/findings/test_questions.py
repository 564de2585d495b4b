"""Each question is asked once, and no answer says more than is known."""

import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from chance import most_by_chance
from click.testing import CliRunner
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from planted import planted
from scipy import stats
from toy_data import labelled_counts

import topyro
from topyro import interpret
from topyro.cli import command_line
from topyro.evaluation.regression import joint_tests
from topyro.evaluation.signal import no_signal
from topyro.interpret.findings.ownership import _judged
from topyro.interpret.notebook import summary_html


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def shared_model():
    estimator = topyro.LogisticLDA(6, inference=topyro.VariationalEM(), estimation_share=0.5)
    return planted(estimator, *labelled_counts(1000))


@pytest.fixture
def model(shared_model):
    return copy.copy(shared_model)


def with_sample(model, **changes):
    model, fit = copy.copy(model), model.result_
    model.result_ = replace(fit, sample=replace(fit.sample, **changes))
    return model


def joint_rows(shares, frame, formula, term, **options):
    table = interpret.effects(shares, data=frame, formula=formula, **options)
    return table[table["term"] == term]


def test_a_joint_test_nears_the_f_test_where_that_is_exact(rng):
    frame = pd.DataFrame({"kind": np.arange(4000) % 4, "x": rng.normal(size=4000)})
    shares = 0.1 + rng.normal(0, 0.01, (4000, 5)) + 0.0004 * frame[["kind"]].to_numpy()
    found = joint_rows(shares, frame, "C(kind) + x", "C(kind)")["p_value"]
    fits = (smf.ols("y ~ C(kind) + x", frame.assign(y=y)).fit() for y in shares.T)
    exact = [fit.f_test(np.eye(5)[1:4]).pvalue for fit in fits]
    assert_allclose(np.log(found), np.log(exact), rtol=0.06)


def test_a_joint_test_depends_on_no_coding_and_no_lone_level(rng):
    kind, shares = np.r_[np.arange(199) % 3, 3], rng.dirichlet(np.ones(5), 200)
    with pytest.warns(topyro.FewGroupsWarning):
        first, last = (
            joint_rows(shares, {"kind": each}, "C(kind)", "C(kind)")["p_value"]
            for each in (kind, -kind)
        )
    assert first.notna().all()
    assert_allclose(first, last)
    without = joint_rows(shares[:-1], {"kind": kind[:-1]}, "C(kind)", "C(kind)")["p_value"]
    assert_allclose(first, without)


def test_the_spread_of_draws_weakens_a_joint_test(rng):
    frame = {"kind": np.arange(300) % 3}
    shares = rng.uniform(0.2, 0.3, (300, 2)) + 0.02 * frame["kind"][:, None]
    shifts = np.array([-0.02, 0, 0.02])[:, None, None] * frame["kind"][:, None]
    plain, same, spread = (
        joint_rows(each, frame, "C(kind)", "C(kind)")["p_value"]
        for each in (shares, shares + 0 * shifts, shares + shifts)
    )
    assert_allclose(same, plain)
    assert plain.max() < 1e-6 < 0.05 < spread.min()


@pytest.mark.parametrize("n_topics", [1500, pytest.param(20_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", ["even", "uneven", "curve", "12 groups", "6 groups", "6 curves"])
def test_joint_tests_hold_their_level_in_the_far_tail(rng, case, n_topics):
    shares, clusters = rng.beta(0.05, 0.95, (240, n_topics)), np.arange(240)
    levels = np.repeat(range(4), [180, 40, 15, 5]) if case == "uneven" else clusters % 3
    design = np.eye(levels.max() + 1)[levels]
    if case == "curve":
        design = np.vander(rng.lognormal(size=240), 4, increasing=True)
    if case.endswith("groups"):
        clusters = clusters % int(case.split()[0])
        shares += rng.beta(1, 9, (12, n_topics))[clusters]
    if case == "6 curves":
        clusters, design = clusters % 6, np.vander(rng.uniform(-1, 1, 240), 5, increasing=True)
        shares += np.einsum("nd,ndk->nk", design, rng.normal(0, 0.2, (6, 5, n_topics))[clusters])
    design[:, 0], block = 1, np.eye(design.shape[1])[1:]
    p_values = joint_tests(shares, design, [block], np.ones(240), clusters)
    for level in (0.05, 0.0025, 0.0005):
        assert np.mean(p_values < level) <= most_by_chance(n_topics, level)


def test_a_spline_is_one_test_for_each_topic(rng):
    frame = pd.DataFrame({"day": rng.random(600), "treated": np.arange(600) % 2})
    weights = rng.gamma(0.5, size=(600, 20))
    weights[:, 0] *= 1 + 0.6 * frame["treated"]
    weights[:, 1] *= 1 + 3 * np.sin(np.pi * frame["day"])
    shares, spline = weights / weights.sum(axis=1, keepdims=True), "bs(day, df=5)"
    table = interpret.effects(shares, data=frame, formula=f"treated + {spline}")
    assert table["term"].tolist()[120:] == [spline] * 20
    assert table["estimate"].isna().tolist() == [False] * 120 + [True] * 20
    family, joint = table[table["part_of"] == ""], table[120:].set_index("topic")
    assert len(family) == 40
    assert joint.query("p_adjusted < 0.05").index.tolist() == [1]
    assert (family["p_adjusted"] <= 40 * family["p_value"]).all()
    surest = family.loc[family["p_value"].idxmin()]
    assert surest["p_adjusted"] == pytest.approx(1 - (1 - surest["p_value"]) ** 40, 1e-3)
    assert_allclose(family["q_value"], stats.false_discovery_control(family["p_value"]))
    columns = table[table["part_of"] == spline]
    assert set(columns.query("p_adjusted < 0.05")["topic"]) == {1}
    for name in ("p_adjusted", "q_value"):
        assert (columns[name] >= columns["topic"].map(joint[name])).all()


def test_a_level_that_does_not_differ_gains_nothing_from_one_that_does(rng):
    kind, false = np.arange(240) % 4, []
    for _ in range(60):
        shares = rng.uniform(0, 0.05, (240, 10)) + 0.03 * (kind == 1)[:, None]
        found = interpret.effects(shares, data={"k": kind}, formula="C(k)").query(
            "p_adjusted < .05"
        )
        assert (found["term"] == "C(k)[T.1]").sum() == 10
        false.append(found["term"].isin(["C(k)[T.2]", "C(k)[T.3]"]).any())
    assert np.mean(false) <= most_by_chance(60)


def test_two_classes_are_one_test_of_each_topic(rng):
    table = interpret.effects(rng.dirichlet(np.ones(8), 100), data=np.arange(100) % 2)
    expected = stats.false_discovery_control(table["p_value"][:8])
    assert_allclose(table["q_value"], np.tile(expected, 2))


def test_merged_topics_are_tested_as_their_sum(model, tmp_path):
    before, sample = interpret.effects(model), model.result_.sample
    table = interpret.effects(interpret.name_topics(model, {(0, 1): "Both"}))
    kept = ["topic", "term", "estimate", "low", "high", "p_value"]
    pd.testing.assert_frame_equal(table[kept][:18], before[kept])
    assert table[["topic", "name", "merged"]][18:].to_numpy().tolist() == [[-1, "Both", "0+1"]] * 3
    assert not table.query("name != ''").duplicated(["name", "term"]).any()
    both = sample.proportions[:, :2].sum(axis=1)
    means = [both[inside].mean() - both[~inside].mean() for inside in sample.members.T]
    assert_allclose(table["estimate"][18:], means, atol=1e-6)
    family = table.dropna(subset="p_adjusted")
    assert set(family["topic"]) == {-1, 2, 3, 4, 5}
    assert_allclose(family["q_value"], stats.false_discovery_control(family["p_value"]))
    # Two classes have much of it, and the third next to none.
    assert interpret.topic_table(model)["status"][0] == "shared"
    assert interpret.topic_table(model, effects=before)["status"][0] == "unproven"
    model.save(path := str(tmp_path / "model"))
    printed = CliRunner().invoke(command_line, ["effects", path]).output
    assert (printed.count("0+1"), printed.count("Both")) == (3, 3), printed
    with pytest.raises(ValueError, match="its merged topics"):
        interpret.topic_table(interpret.name_topics(model, clear=True), effects=table)


def test_a_trend_is_the_table_that_is_drawn(rng):
    days, side = rng.integers(100, size=300), np.array([*"ab"] * 150)
    frame = pd.DataFrame({"day": pd.to_datetime(days, unit="D"), "name": side})
    shares = rng.uniform(0, 0.1, (300, 2)) + (days / 200)[:, None] ** 2
    given = {"data": frame, "formula": "name + I(day**2)", "over": "day", "by": "name"}
    table = interpret.trend(shares, **given)
    assert list(table) == ["topic", "day", "name_value", "estimate", "low", "high", "words"]
    rows = table.query("topic == 1 and name_value == 'b'")
    fit = smf.ols("y ~ side + I(d**2)", {"y": shares[:, 1], "side": side, "d": days}).fit()
    grid = (rows["day"] - pd.Timestamp(0)) / pd.Timedelta(days=1)
    expected = fit.get_prediction({"side": ["b"] * 40, "d": grid.to_numpy()}).summary_frame()
    assert_allclose(rows["estimate"], expected["mean"], atol=1e-9)
    assert_allclose(rows["high"] - rows["low"], 2 * 1.97 * expected["mean_se"], rtol=0.2)
    ax = interpret.plot_trend(shares, **given, topics=1, ax=Figure().subplots())
    assert_allclose(ax.lines[1].get_ydata(), rows["estimate"])
    assert ax.get_title() == "Topic shares by day and name"


def test_a_trend_has_one_curve_for_merged_topics_and_none_for_hidden_ones(model):
    given = model, labelled_counts(seed=1)[0], {"x": np.arange(120)}
    interpret.name_topics(model, {(0, 1): "Both"}, hide=5)
    table, parts = (interpret.trend(*given, over="x", topics=each) for each in (None, [0, 1]))
    assert table["topic"].unique().tolist() == [2, 3, 4, -1]
    assert_allclose(table.query("name == 'Both'")["estimate"], parts.groupby("x")["estimate"].sum())


@pytest.mark.parametrize(
    ("formula", "term", "title"),
    [
        ("kind", "kind[T.b]", "kind: b compared with a"),
        ("C(kind, contr.treatment('c'))", None, "kind: a compared with c"),
        ("flag", "flag", "flag: true compared with false"),
        ("`x 1`", "x 1", "x 1: one unit higher"),
        ("kind * flag", "kind[T.b]", "kind[T.b]"),
    ],
)
def test_a_plot_says_what_it_compares(rng, formula, term, title):
    frame = {"kind": [*"abc"] * 40, "flag": [True, False] * 60, "x 1": rng.random(120)}
    table = interpret.effects(rng.dirichlet(np.ones(3), 120), data=frame, formula=formula)
    ax = interpret.plot_effects(table, term or table["term"][0], ax=Figure().subplots())
    assert ax.get_title() == title
    key = [text.get_text() for text in ax.get_legend().get_texts()]
    assert key == ["Adjusted p < 0.05", "May be chance", "95% interval"]
    if formula == "kind":
        with pytest.raises(ValueError, match=r"joint test.*kind\[T.b\]"):
            interpret.plot_effects(table, "kind")


@pytest.mark.parametrize("sizes", [(20, 20), (15, 150), (150, 15), (60, 60, 60, 60)])
@pytest.mark.parametrize("concentration", [0.05, 0.5])
def test_a_topic_that_a_class_owns_is_seldom_called_shared(rng, sizes, concentration):
    labels, n_topics = np.repeat(range(len(sizes)), sizes), 300
    shares = rng.gamma(
        concentration * np.where(labels, 1, 2)[:, None], size=(len(labels), n_topics)
    )
    table = interpret.effects(shares / 1000, data=labels)
    status = [_judged(rows.to_records(), 0)[1] for _, rows in table.groupby("topic")]
    assert status.count("shared") / n_topics <= most_by_chance(n_topics)


def test_shared_takes_evidence(model):
    sample = model.result_.sample
    assert interpret.topic_table(model)["status"].tolist() == ["own"] * 3 + ["shared"] * 3
    shares = sample.proportions.copy()
    shares[:, 5] = 0.01
    shares[np.flatnonzero(sample.members[:, 0])[:3], 5] = 0.9
    assert interpret.topic_table(with_sample(model, proportions=shares))["status"][5] == "unproven"


def test_no_evidence_is_not_said_beside_a_finding(model, tmp_path):
    model = with_sample(model, p_value=0.5)
    assert no_signal(model.result_.sample) is None
    page = interpret.write_report(model, labelled_counts(3)[0], path=tmp_path / "a")
    assert "say something of the label" in page.read_text("utf-8")
    assert "no evidence" not in summary_html(model)
    # Their sum is the same in every class.
    assert "no evidence" in summary_html(interpret.name_topics(model, merge=[[0, 1, 2]]))


@pytest.mark.parametrize("kind", ["classes", "two", "tags", "numbers"])
def test_no_evidence_agrees_with_effects_and_says_what_was_missed(model, rng, kind):
    sample, said = model.result_.sample, []
    n = len(sample.targets)
    for strength in np.linspace(0, 0.08, 12):
        x, shares = rng.permutation(n) % (2 if kind == "two" else 3), rng.random((n, 6)) / 8
        shares[:, 0] += strength * x / 2
        members = x[:, None] == np.unique(x)
        targets = {"tags": members.astype("f4"), "numbers": x.astype("f4")}.get(kind, x)
        drawn = {"proportions": shares, "targets": targets, "members": members, "reading": None}
        message = no_signal(replace(sample, **drawn, p_value=0.5, clusters=np.arange(n)))
        data = ({"x": stats.zscore(x)}, "x") if kind == "numbers" else (x,)
        table = interpret.effects(shares, None, *data)
        assert (message is None) == (table["p_adjusted"] < 0.05).any()
        if message:
            most = np.ceil(100 * table[["low", "high"]].abs().max(axis=None))
            assert f"up to {most:.0f} points" in message
        said.append(message is None)
    assert set(said) == {True, False}
