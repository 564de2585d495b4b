"""Intervals, thresholds and scores keep their word, on predictions that need no fit."""

import numpy as np
import pytest
from scipy.stats import binom

from topyro.evaluation.intervals import conformal_interval
from topyro.evaluation.precision import LEVEL, Candidates
from topyro.evaluation.scores import measure
from topyro.targets.classes import ACCURACY

TARGETS = {
    "skewed": lambda rng, x: np.exp(x + 0.7 * rng.normal(size=len(x))),
    "stars": lambda rng, x: np.rint(3.6 + 1.2 * x + 0.7 * rng.normal(size=len(x))).clip(1, 5),
    "counts": lambda rng, x: rng.poisson(np.exp(x)).astype(float),
    "linear": lambda rng, x: x + 0.1 * rng.normal(size=len(x)),
}


@pytest.mark.parametrize("name", TARGETS)
def test_an_interval_covers_every_fifth_of_the_predictions_and_stays_in_range(name):
    rng, covered = np.random.default_rng(0), []
    for _ in range(20):
        aside, new = rng.normal(size=400), np.sort(rng.normal(size=1000))
        truth, new_truth, others = (TARGETS[name](rng, x) for x in (aside, new, new))
        limits = np.quantile(np.append(truth, others), [0, 1])
        low, high = conformal_interval(aside, truth, limits, new, 0.9).T
        assert ((limits[0] <= low) & (low <= high) & (high <= limits[1])).all()
        covered.append(((low <= new_truth) & (new_truth <= high)).reshape(5, -1).mean(axis=1))
    assert np.mean(covered, axis=0).min() > 0.8
    assert 0.88 < np.mean(covered) < 0.95


def test_an_interval_does_not_depend_on_the_unit_and_needs_no_variation():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 100))
    given = [x, x + y, np.array([-9, 9]), np.linspace(-3, 3, 7)]
    moved = conformal_interval(*(1e-9 * each + 1e-6 for each in given), 0.8)
    np.testing.assert_allclose((moved - 1e-6) / 1e-9, conformal_interval(*given, 0.8), atol=1e-6)
    flat = conformal_interval(0 * x, y, given[2], np.zeros(1), 0.8)
    np.testing.assert_allclose(flat, [np.sort(y)[[9, -10]]])


def vouched(confidence, right, wanted):
    n = len(right)
    candidates = Candidates.of(confidence, right, np.ones(n), np.arange(n))
    place = candidates.lowest_vouched(wanted)
    return None if place is None else candidates.probabilities[place]


@pytest.mark.parametrize("n", [400, 2000])
def test_a_precision_that_no_threshold_reaches_is_seldom_vouched_for(n):
    rng = np.random.default_rng(0)
    runs = rng.uniform(0.8, 0.9, (500, n))
    n_wrong = sum(vouched(each, rng.random(n) < each, 0.9) is not None for each in runs)
    assert n_wrong <= binom.ppf(0.999, len(runs), LEVEL)


def test_probabilities_that_are_too_high_still_give_a_threshold():
    chances = 1 - 0.4 * np.linspace(0, 1, 2000) ** 2
    right = np.random.default_rng(0).random(2000) < chances
    confidence = 1 - (1 - chances) / 20
    assert 0.94 < chances[confidence >= vouched(confidence, right, 0.95)].mean() < 0.985


def test_duplicates_do_not_narrow_the_interval_of_an_accuracy():
    truth, predicted = np.zeros(40, int), (np.arange(40) < 10).astype(int)
    (once,) = measure([ACCURACY], truth, predicted)
    clusters = np.arange(40).repeat(5)
    (copied,) = measure([ACCURACY], truth[clusters], predicted[clusters], None, clusters)
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))
