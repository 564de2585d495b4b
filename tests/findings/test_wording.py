"""`wording` finds what was planted at its size, and nothing in prevalence, length or bursts."""

import copy
import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from chance import most_by_chance, most_errors
from scipy import sparse

import topyro
from topyro import LDA, interpret
from topyro.evaluation.shares import ShareReader
from topyro.evaluation.wording import compare_wording
from topyro.exceptions import FewGroupsWarning, LeftOutWarning
from topyro.interpret.findings.evidence import NoEvidence
from topyro.interpret.findings.tables import holm


@pytest.fixture(scope="module")
def simulate():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "inference")
        return importlib.import_module("wording_study").simulate


@pytest.fixture(scope="module")
def planted(simulate):
    counts, side, _, both, words, _ = simulate(np.random.default_rng(0), lean=4, gain=0.08)
    frame = pd.DataFrame({"side": np.array(["left", "right"])[side]})
    model = LDA(5, content="side", init=both.mean(axis=0), random_state=0)
    return model.fit(counts, covariates=frame), counts, frame, words


def compared(counts, side, topics, clusters=None, n_levels=2):
    loadings = ShareReader.of(topics, np.ones((1, len(topics)))).loadings
    clusters = np.arange(len(side)) if clusters is None else clusters
    return compare_wording(counts, side, n_levels, topics, loadings, np.ones(len(side)), clusters)


def blurred(topics):
    return 0.8 * topics + 0.2 * topics.mean(axis=0)


def merged(topics):
    """The two that the sides use differently are one."""
    return np.vstack([topics[:2].mean(axis=0), topics[2:]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "as_fitted"),
    [
        ({}, blurred),
        ({}, merged),
        ({"lengths": (15, 120), "burst": 15}, blurred),
        ({"part": 0.1, "burst": 15}, blurred),
        ({"n_authors": 60}, blurred),
    ],
)
def test_sides_that_use_the_topics_differently_give_no_finding(simulate, options, as_fitted):
    found = []
    for seed in range(30):
        counts, side, authors, both, *_ = simulate(np.random.default_rng(seed), lean=4, **options)
        p_values = compared(counts, side, as_fitted(both[0]), authors).p_value
        assert np.isfinite(p_values).sum() > 100
        found.append((holm(p_values, mirrored=True) < 0.05).any())
    assert np.mean(found) <= most_by_chance(30)


@pytest.mark.slow
def test_the_error_of_a_bursty_word_that_is_a_third_of_its_topic_is_its_spread():
    topics, rng, found = (
        np.kron(np.eye(2), np.r_[7, np.ones(14)]) / 21,
        np.random.default_rng(0),
        [],
    )
    for _ in range(100):
        bursts = rng.gamma(5 * rng.dirichlet([0.3, 0.3], 200) @ topics) + 1e-12
        counts = sparse.csr_array(rng.multinomial(40, bursts / bursts.sum(axis=1, keepdims=True)))
        each = compared(counts, np.arange(200) % 2, topics)
        found += [((each.inside - each.outside) / each.error)[0, k, 15 * k] for k in (0, 1)]
    assert abs(np.std(found) - 1) < most_errors(1, 200) / np.sqrt(400)


@pytest.mark.slow
@pytest.mark.parametrize("borrowed", [False, True])
def test_a_planted_difference_has_its_size_and_gives_no_difference_in_shares(simulate, borrowed):
    errors, drifts = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        counts, side, _, both, words, _ = simulate(rng, lean=4, gain=0.06, borrowed=borrowed)
        topics = both.mean(axis=0)
        found = compared(counts, side, topics)
        estimates = (found.inside - found.outside)[1, 0, np.searchsorted(found.words, words)]
        errors.append(estimates.sum() / (both[1, 0] - both[0, 0])[words].sum() - 1)
        # What the reader makes of each side's first topic, before and after the correction.
        read = both[:, 0] @ ShareReader.of(topics, np.ones((1, 5))).loadings
        mended = np.linalg.solve(found.mixing.mT, read[..., None])[..., 0]
        drifts.append([each[0, 0] - each[1, 0] for each in (read, mended)])
    assert abs(np.mean(errors)) < 0.03 + most_errors(2, 20) * np.std(errors) / np.sqrt(20)
    assert np.std(errors) < 0.2
    before, after = np.mean(drifts, axis=0)
    assert abs(after) < 0.02 and (before > 0.05 or not borrowed)


def test_one_of_three_levels_is_told_from_the_rest(simulate):
    counts, side, _, both, words, _ = simulate(np.random.default_rng(0), gain=0.1, part=0.3)
    levels = np.where(side, 2, np.arange(len(side)) % 2)
    found = compared(counts, levels, both.mean(axis=0), n_levels=3)
    places = np.searchsorted(found.words, words)
    assert found.p_value[2, 0, places].max() < 1e-3
    assert ((found.inside - found.outside)[:, 0, places].mean(axis=1) > 0).tolist() == [0, 0, 1]


def test_the_table_names_the_topic_the_level_and_the_words(planted):
    model, counts, frame, words = planted
    table = interpret.wording(model, counts, frame)
    assert list(table)[:6] == ["topic", "level", "word", "estimate", "low", "high"]
    best = table.nsmallest(3, "p_value")
    assert set(best["word"]) == set(map(str, words)) and best["p_adjusted"].max() < 0.05
    assert best[["topic", "level"]].drop_duplicates().values.tolist() == [[0, "right"]]
    np.testing.assert_allclose(table["estimate"], table["share"] - table["share_elsewhere"])
    whole = interpret.wording(model, counts, frame["side"], n_words=None)
    assert len(table) < len(whole) == whole["n_tests"][0]
    assert len(table.merge(whole)) == len(table)


def test_copies_and_groups_add_no_evidence(planted):
    model, counts, frame, _ = planted
    once = interpret.wording(model, counts, frame)
    thrice = interpret.wording(model, sparse.vstack([counts] * 3), pd.concat([frame] * 3))
    both = once.merge(thrice, on=["topic", "level", "word"]).nsmallest(3, "p_value_x")
    np.testing.assert_allclose(both["high_y"] - both["low_y"], both["high_x"] - both["low_x"], 0.1)
    groups = frame["side"] + (np.arange(len(frame)) % 6).astype(str)
    with pytest.warns(FewGroupsWarning, match="only 12 independent groups"):
        assert interpret.wording(model, counts, frame, groups=groups)["p_adjusted"].min() > 0.05


def test_a_much_repeated_text_counts_once(planted):
    model, counts, frame, _ = planted
    rows = np.r_[: len(frame), np.repeat(np.arange(5), 20)]
    once = interpret.wording(model, counts, frame)
    repeated = interpret.wording(model, counts[rows], frame.iloc[rows])
    both = once.merge(repeated, on=["topic", "level", "word"]).nsmallest(10, "p_value_x")
    np.testing.assert_allclose(both["estimate_y"], both["estimate_x"], atol=0.002)


def test_a_burst_in_one_document_is_not_the_wording_of_its_small_level(simulate):
    counts, _, _, both, *_ = simulate(np.random.default_rng(0))
    counts = sparse.csr_array(counts).toarray()
    for word in np.argsort(-counts.sum(axis=0))[:40:4]:
        side, burst = (np.arange(len(counts)) < 6).astype(int), counts.copy()
        burst[:6, word] = [30, 0, 0, 0, 0, 0]
        found = compared(sparse.csr_array(burst), side, both[0])
        z = ((found.inside - found.outside) / found.error)[1][:, found.words == word]
        assert np.nanmax(z) < 1.5


def test_documents_that_shaped_supervised_topics_are_no_evidence(model, train):
    with pytest.raises(NoEvidence, match="plain LDA"), pytest.warns(LeftOutWarning):
        interpret.wording(model, *train)


def test_missing_and_rare_levels_are_named(planted):
    model, counts, frame, _ = planted
    levels = frame["side"].to_numpy(object).copy()
    levels[:4], levels[4:6] = None, "centre"
    with pytest.warns(FewGroupsWarning, match="'centre'"), pytest.warns(LeftOutWarning, match="4 "):
        assert set(interpret.wording(model, counts, levels)["level"]) == {"left", "right"}
    with pytest.warns(FewGroupsWarning, match="No word could be tested"):
        assert interpret.wording(model, counts[:8], frame[:8]).empty


def test_bad_input_is_refused(planted, model, train):
    lda, counts, frame, _ = planted
    for data, message in (
        (frame[:5], "5 rows"),
        (frame.add_prefix("a"), "lacks the column 'side'"),
        (np.arange(len(frame)), "2 to 50 levels"),
    ):
        with pytest.raises(ValueError, match=message):
            interpret.wording(lda, counts, data)
    with pytest.raises(ValueError, match="name the factor"):
        interpret.wording(model, train[0], {"desk": train[1]})


@pytest.mark.slow
def test_effects_does_not_take_wording_for_prevalence(simulate):
    """One side's first topic gives a third of its tokens to three words of the second."""
    rng = np.random.default_rng(0)
    counts, side, _, both, _, shares = simulate(rng, gain=0.17, borrowed=True, lengths=(200, 200))
    frame = pd.DataFrame({"side": side})
    options = {"init": both.mean(axis=0), "inference": topyro.VariationalEM(), "random_state": 0}
    truth = shares[side == 1, 0].mean() - shares[side == 0, 0].mean()
    plain = LDA(5, **options).fit(counts)
    varying = LDA(5, content="side", **options).fit(counts, covariates=frame)
    misled, mended = (
        interpret.effects(each, counts, frame, "side")["estimate"][0] for each in (plain, varying)
    )
    assert abs(mended - truth) < abs(misled - truth) / 2


def test_merged_topics_are_tested_as_one(planted):
    model, counts, frame, words = planted
    named = interpret.name_topics(copy.deepcopy(model), {0: "both", 3: "both"})
    table = interpret.wording(named, counts, frame)
    assert set(table["topic"]) == {-1, 1, 2, 4}
    best = table.nsmallest(3, "p_value")
    assert set(best["word"]) == set(map(str, words)) and set(best["merged"]) == {"0+3"}


def test_the_plot_and_the_paragraph(planted):
    model, counts, frame, words = planted
    table = interpret.wording(model, counts, frame)
    ax = interpret.plot_wording(table, 0, 3)
    labels = [label.get_text() for label in ax.get_yticklabels()]
    places = dict(zip(labels, ax.collections[-1].get_offsets()[:, 0], strict=True))
    assert {word for word, x in places.items() if x > 0} == set(map(str, words))
    assert len(places) == 6
    with pytest.raises(ValueError, match="Choose a topic"):
        interpret.plot_wording(table, 9)
    text = interpret.methods_paragraph(model, table)
    assert "differed by side" in text and "Eisenstein, Ahmed and Xing" in text
    assert f"{table['n_tests'][0]} tests, {(table['p_adjusted'] < 0.05).sum()} preferences" in text
    assert "Topic proportions followed" not in text
