import numpy as np
import pandas as pd
import pytest
from chance import most_by_chance
from numpy.testing import assert_allclose
from scipy import sparse, special

import topyro
from topyro import interpret
from topyro.evaluation import correlations
from topyro.exceptions import CovariateWarning, LeftOutWarning, TopyroWarning


def topics_of(n_topics):
    return np.kron(np.eye(n_topics), np.full(40, 0.9 / 40)) + 0.1 / (40 * n_topics)


def log_normal(rng, n, n_topics=6, links=(), means=0.0):
    related = np.eye(n_topics)
    for i, j, value in links:
        related[i, j] = related[j, i] = value
    logs = rng.multivariate_normal(np.zeros(n_topics), related, n)
    return special.softmax(logs * np.linspace(1.8, 1, n_topics) + means, axis=1)


def counts_of(rng, theta, lengths):
    return rng.multinomial(rng.choice(lengths, len(theta)), theta @ topics_of(theta.shape[1]))


@pytest.fixture(scope="module")
def model():
    return true_model(6)


def true_model(n_topics, covariates=None, **options):
    rng = np.random.default_rng(0)
    X = counts_of(rng, rng.dirichlet(np.full(n_topics, 0.2), 200), [50])
    method = topyro.VariationalEM(max_iter=1, tol=0)
    fitted = topyro.LDA(init=topics_of(n_topics), inference=method, **options)
    fitted.fit(X, covariates=covariates)
    fitted.components_[:] = topics_of(n_topics)
    return fitted


def by_pair(table):
    return table.set_index(["topic", "other"]).sort_index()


def test_the_products_are_the_mean_over_pairs_of_different_tokens():
    rng = np.random.default_rng(0)
    loadings, tokens = rng.dirichlet(np.ones(4), 7), rng.integers(7, size=(9, 5))
    counts = np.array([np.bincount(row, minlength=7) for row in tokens]) / 5
    given = sparse.csr_array(counts / 5), loadings, sparse.eye_array(9, format="csr")
    pairs = [
        np.outer(loadings[row[a]], loadings[row[b]])
        for row in tokens
        for a in range(5)
        for b in set(range(5)) - {a}
    ]
    assert_allclose(correlations._Products.of(counts @ loadings, *given).mean, np.mean(pairs, 0))


@pytest.mark.parametrize("lengths", [[12], [3, 200]], ids=["short", "mixed"])
def test_planted_links_are_found_at_their_size(model, lengths):
    rng = np.random.default_rng(0)
    theta = log_normal(rng, 12_000, links=[(0, 3, 0.6), (1, 4, -0.4)])
    table = by_pair(interpret.topic_correlations(model, counts_of(rng, theta, lengths)))
    assert len(table) == 15 and list(table.index[table["p_adjusted"] < 0.05]) == [(0, 3), (1, 4)]
    truth = pd.Series({(0, 3): 0.6, (1, 4): -0.4}).reindex(table.index, fill_value=0)
    assert_allclose(table["estimate"], truth, atol=0.1)
    assert truth.between(table["low"], table["high"]).mean() > 0.8
    assert ((table["p_value"] < 0.05) == (table["low"] * table["high"] > 0)).all()


@pytest.mark.slow
@pytest.mark.parametrize("family", ["dirichlet", "log-normal"])
def test_summing_to_one_and_sides_that_are_given_make_no_finding(model, family, monkeypatch):
    monkeypatch.setattr(correlations, "_N_DRAWS", 4096)
    rng = np.random.default_rng(0)

    def corpus(n):
        frame = pd.DataFrame({"side": rng.choice(["a", "b"], n)})
        moved = np.outer(frame["side"] == "a", [2, 2, 0, 0, 0, 0])
        amounts = log_normal(rng, n, means=moved)
        if family == "dirichlet":
            amounts = rng.gamma(np.geomspace(0.1, 1, 6) * np.exp(moved))
        return counts_of(rng, amounts / amounts.sum(axis=1, keepdims=True), [4, 30, 200]), frame

    tables = [interpret.topic_correlations(model, *corpus(n)) for n in [300, 3000] * 8]
    assert np.mean([each["p_adjusted"].min() < 0.05 for each in tables]) <= most_by_chance(16)
    unadjusted = interpret.topic_correlations(model, corpus(6000)[0])
    assert by_pair(unadjusted).loc[(0, 1), "p_adjusted"] < 0.05


@pytest.mark.slow
def test_the_default_fit_shows_a_link_at_its_size():
    rng = np.random.default_rng(0)
    X = counts_of(rng, log_normal(rng, 3000, links=[(0, 1, 0.6)]), [80])
    fitted = topyro.LDA(6, prevalence=topyro.LogisticNormal()).fit(X)
    first = interpret.topic_correlations(fitted, X).iloc[0]
    pair = topyro.diagnostics.match_topics(topics_of(6), fitted)[:2]
    assert {first["topic"], first["other"]} == set(pair)
    assert first["estimate"] == pytest.approx(0.6, abs=0.1)


def test_topics_that_hardly_ever_meet_give_no_finding_and_no_extreme_estimate(monkeypatch):
    monkeypatch.setattr(correlations, "_N_DRAWS", 512)
    rng, pairs, n = np.random.default_rng(0), np.triu_indices(7, 1), 300
    # Topics that were fitted to short texts are blurred, which puts the products below 0.
    loadings = np.linalg.pinv(0.9 * topics_of(7) + 0.1 / 280)
    for _ in range(5):
        X = sparse.csr_array(counts_of(rng, np.eye(7)[rng.integers(7, size=n)], [10]))
        found = correlations.correlations(X, loadings, np.ones((n, 1)), np.ones(n), np.arange(n))
        estimate, low, high, p_value = (each[pairs] for each in found)
        assert p_value.min() > 0.05 and ((low <= estimate) & (estimate <= high)).all()
        assert np.median(np.abs(estimate)) < 1


def test_copies_weights_and_units_change_nothing(model):
    rng = np.random.default_rng(0)
    X, x = counts_of(rng, log_normal(rng, 300), [60]), pd.DataFrame({"x": rng.normal(size=300)})
    twice, columns = np.r_[:300, :300], ["estimate", "low", "high"]
    plain = by_pair(interpret.topic_correlations(model, X, x))[columns]
    copied = interpret.topic_correlations(model, X[twice], 1e6 * x.iloc[twice] + 5)
    assert_allclose(by_pair(copied)[columns], plain, atol=0.01)
    more = np.vstack([X, counts_of(rng, log_normal(rng, 300, links=[(0, 1, 0.9)]), [60])])
    weighted = interpret.topic_correlations(
        model, more, x.iloc[twice], sample_weight=np.repeat([3, 0], 300)
    )
    assert_allclose(by_pair(weighted)[columns], plain, atol=0.01)


def test_merged_topics_are_one_and_hidden_ones_are_not_drawn():
    rng, named = np.random.default_rng(0), true_model(6)
    interpret.name_topics(named, {0: "War", 1: "War", 2: "Tax"}, hide=[5])
    X = counts_of(rng, log_normal(rng, 1000, links=[(2, 3, 0.8)]), [60])
    table = interpret.topic_correlations(named, X)
    assert len(table) == 10 and set(table["other"]) == {3, 4, 5, -1}
    assert set(table.loc[table["other"] == -1, "other_name"]) == {"War"}
    ax = interpret.plot_correlations(table)
    grid, labels = ax.images[0].get_array(), [each.get_text() for each in ax.get_yticklabels()]
    assert len(labels) == 4 and grid[labels.index("2: Tax")].max() == table["estimate"][0]
    paragraph = interpret.methods_paragraph(named, table)
    assert "of 10 results" in paragraph and "Friedman and Alm (2012)" in paragraph


def test_among_four_topics_a_pair_and_the_other_two_are_alike():
    rng = np.random.default_rng(0)
    X = counts_of(rng, log_normal(rng, 4000, 4, [(0, 1, 0.6), (2, 3, 0.6)]), [60])
    with pytest.warns(TopyroWarning, match="Among four topics"):
        table = by_pair(interpret.topic_correlations(true_model(4), X))
    assert_allclose(table.loc[[(0, 1), (2, 3)], "estimate"], 0.6, atol=0.15)


def test_what_cannot_be_estimated_is_said(model):
    rng = np.random.default_rng(0)
    X, frame = counts_of(rng, log_normal(rng, 200), [1, 40]), pd.DataFrame({"day": range(200)})
    with pytest.raises(ValueError, match="4 topics or more"):
        interpret.topic_correlations(true_model(3), X[:, :120])
    with pytest.raises(ValueError, match="all hold fewer than two"):
        interpret.topic_correlations(model, X[X.sum(axis=1) == 1])
    with pytest.warns(LeftOutWarning), pytest.raises(ValueError, match="independent documents"):
        interpret.topic_correlations(model, X, groups=frame["day"] % 3)
    dated = true_model(6, frame, prevalence=topyro.DirichletRegression())
    with pytest.warns(LeftOutWarning), pytest.warns(CovariateWarning, match="not held fixed"):
        interpret.topic_correlations(dated, X)
    with pytest.warns(LeftOutWarning), pytest.raises(ValueError, match="'day'"):
        interpret.topic_correlations(dated, X, frame.rename(columns={"day": "week"}))
