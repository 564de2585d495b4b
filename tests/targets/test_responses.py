"""The responses' mathematics and the reading of targets, with no fit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from numpyro import handlers
from scipy import sparse, stats
from scipy.special import expit
from sklearn.metrics import f1_score

from topyro import Ordinal
from topyro.corpus.covariates import Covariates
from topyro.models.parts.proportions import DirichletRegression, proportions_for
from topyro.models.responses import Bernoulli
from topyro.models.responses.tags import choose_thresholds
from topyro.targets.ordinal import encode_ordered
from topyro.targets.tags import encode_tags

seeds = st.integers(0, 2**31)


@given(seeds)
def test_ordinal_scores_are_the_differences_of_the_cumulative_logits(seed):
    rng = np.random.default_rng(seed)
    cuts, scores = np.cumsum(rng.uniform(0.1, 3, 4)) - 4, rng.normal(0, 4, (7, 1))
    with handlers.substitute(data={"cut_points": cuts.astype("f4")}):
        found = np.asarray(Ordinal().scores(lambda *_: scores, None, 5))
    expected = np.diff(expit(cuts - scores), prepend=0, append=1)
    assert_allclose(np.exp(found), expected, rtol=1e-3, atol=1e-7)
    steps = np.abs(np.arange(5) - np.arange(5)[:, None])
    assert_array_equal(Ordinal().decide(found, None), (expected @ steps).argmin(axis=1))


@given(seeds)
def test_the_likelihood_of_tags_is_a_product_of_bernoullis_and_1_without_labels(seed):
    rng = np.random.default_rng(seed)
    scores, tags = rng.normal(0, 5, (6, 4)), rng.integers(2, size=(6, 4)).astype(float)
    expected = stats.bernoulli.logpmf(tags, expit(scores)).sum(axis=1)
    tags[0], expected[0] = np.nan, 0
    assert_allclose(Bernoulli().log_likelihood(scores, tags), expected, rtol=1e-5)


def test_a_common_tags_threshold_has_the_best_f1_and_rarer_tags_get_lower_ones():
    rng = np.random.default_rng(0)
    chances = rng.beta([0.5, 0.002, 0.0003], 1, (2000, 3))
    tagged = rng.random(chances.shape) < chances
    found = choose_thresholds(chances, tagged)
    best = max(f1_score(tagged[:, 0], chances[:, 0] > t) for t in np.linspace(0.05, 0.5, 19))
    assert f1_score(tagged[:, 0], chances[:, 0] > found[0]) == pytest.approx(best)
    assert found[0] > found[2] >= 0.02 and found[1] > found[2]


def test_the_prevalence_fits_the_dirichlet_multinomial():
    rng, base = np.random.default_rng(0), np.array([0.1, 0.5, 2.0])
    counts, covariates = rng.integers(9, size=(5, 3)), rng.normal(size=(5, 2)).astype("f4")
    part, rows = proportions_for(DirichletRegression(), 3, 2), ({"covariates": covariates}, counts)
    ours, theirs = [], []
    for slopes in rng.normal(size=(2, 3, 2)):
        sites = {"prevalence_coefficients": slopes, "prevalence_intercepts": np.ones(3)}
        ours.append(part.row_log_likelihood(sites | {"doc_topic_prior": base}, rows))
        alpha = base * np.exp(covariates @ slopes.T + 1)
        theirs.append(stats.dirichlet_multinomial.logpmf(counts, alpha, counts.sum(axis=1)))
    assert_allclose(ours[0] - ours[1], theirs[0] - theirs[1], atol=1e-3)


@pytest.mark.parametrize(
    ("y", "order", "expected"),
    [
        (["10", "9", "100"], None, ["9", "10", "100"]),
        (["b", "c", "a"], ["c", "b", "a"], ["c", "b", "a"]),
        (
            pd.Series(["b", "c", "a"], dtype=pd.CategoricalDtype(["c", "b", "a"], True)),
            None,
            ["c", "b", "a"],
        ),
    ],
)
def test_an_order_comes_from_numbers_a_list_or_a_categorical(y, order, expected):
    classes, codes = encode_ordered(y, 3, None, order)
    assert (classes.tolist(), codes.tolist()) == (expected, [1, 0, 2])


@pytest.mark.parametrize(
    ("y", "order", "message"),
    [
        (["low", "high"], None, "order of the classes"),
        (["low", "high"], ["low", "mid"], "'high', which is not in the order"),
        (list(range(201)), None, "from 2 to 200"),
    ],
)
def test_an_unknown_order_is_refused(y, order, message):
    with pytest.raises(ValueError, match=message):
        encode_ordered(y, len(y), None, order)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame, list, "lists"])
def test_every_form_of_tags_reads_the_same(form):
    table = [[1, 0, 1], [0, 0, 0], [0, 1, 0]]
    y = [["a", "c"], [], {"b"}] if form == "lists" else form(table)
    assert_array_equal(encode_tags(y, 3, None)[1], table)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.array([[0, 2], [1, 0]]), "indicator matrix"),
        (np.array([[0, np.nan], [1, 0]]), "partly NaN"),
        ([["a", "b"], "c"], "mixes lists"),
        (sparse.csr_array((2, 2001)), "limit of 2,000"),
    ],
)
def test_bad_tags_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        encode_tags(y, 2, None)


def test_an_unknown_covariate_counts_as_the_average_with_a_warning():
    known = Covariates.of(pd.DataFrame({"party": list("aab"), "age": [20, 30, 40]}), 3)
    new = pd.DataFrame({"age": [np.nan, 40], "party": ["b", "c"], "unread": [1, 2]})
    with pytest.warns(UserWarning, match="counts as the average") as caught:
        found = known.encode(new, 2)
    assert len(caught) == 2
    assert_allclose(found, [[-2 / 3, 2 / 3, 0], [0, 0, 1.5**0.5]], atol=1e-6)
    with pytest.raises(ValueError, match="lacks the column 'age'"):
        known.encode(new[["party"]].iloc[:1], 1)
    with pytest.raises(ValueError, match="limit of 1,000; 'id'"):
        Covariates.of(pd.DataFrame({"id": map(str, range(1001))}), 1001)
