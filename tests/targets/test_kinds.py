"""Numbers, ordered classes and tags, from a fit to a saved file."""

import pickle
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from chance import most_by_chance, most_errors
from numpy.testing import assert_allclose
from quick_models import CONSTRAINED
from scipy import sparse
from sklearn.base import clone
from toy_data import TOPICS

import topyro
from topyro import LogisticLDA, Ordinal, SupervisedLDA, interpret
from topyro.models.responses import Normal

pytestmark = pytest.mark.slow

METHOD = replace(CONSTRAINED, round_size=30)
GRADES, TAGS = np.array(["poor", "fair", "good"]), np.array(["a", "b", "c"])
MODELS = {
    "number": SupervisedLDA(6, inference=METHOD, random_state=0),
    "ordinal": LogisticLDA(6, response=Ordinal(GRADES), inference=METHOD, random_state=0),
    "tags": LogisticLDA(6, inference=METHOD, random_state=0),
}
each_kind = pytest.mark.parametrize("kind", MODELS)


@cache
def corpus(seed):
    """Every target follows the share of the first topics."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(6, 0.3), 800)
    X = sparse.csr_array([rng.multinomial(50, row @ TOPICS) for row in shares])
    number = 10 * shares[:, 0] + rng.normal(0, 0.5, 800)
    tags = [set(TAGS[row[:3] > 0.25]) for row in shares]
    return X, {"number": number, "ordinal": GRADES[np.digitize(number, [0.5, 3])], "tags": tags}


@cache
def fitted(kind):
    X, targets = corpus(0)
    return clone(MODELS[kind]).fit(X, targets[kind])


@each_kind
def test_a_fit_is_as_good_as_its_baseline_and_finds_the_topic(kind):
    (X, targets), (new, truth) = corpus(0), corpus(1)
    measure = interpret.evaluate(fitted(kind), X, targets[kind], new, truth[kind]).measures[0]
    assert measure.value == pytest.approx(measure.baseline, abs=0.1)
    effects = interpret.effects(fitted(kind))
    assert (effects["p_adjusted"] < 0.001).any()
    assert "<table" in fitted(kind)._repr_mimebundle_()["text/html"]
    assert len(interpret.explain(fitted(kind), new[:1]))


@each_kind
def test_a_shuffled_target_gives_no_finding(kind):
    (X, targets), rng, n_found, n_signals = corpus(0), np.random.default_rng(0), 0, 0
    for _ in range(16):
        with warnings.catch_warnings(record=True, action="always") as caught:
            model = clone(MODELS[kind]).fit(X, [targets[kind][i] for i in rng.permutation(800)])
        n_signals += topyro.NoSignalWarning not in {each.category for each in caught}
        n_found += (interpret.effects(model)["p_adjusted"] < 0.05).any()
    assert max(n_found, n_signals) / 16 <= most_by_chance(16)


@each_kind
def test_a_saved_or_pickled_model_predicts_the_same(kind, tmp_path):
    model, new = fitted(kind), corpus(1)[0][:50]
    model.save(tmp_path / "model.topyro")
    for again in (topyro.load(tmp_path / "model.topyro"), pickle.loads(pickle.dumps(model))):
        assert again.predict(new).tolist() == model.predict(new).tolist()
        assert interpret.effects(again).equals(interpret.effects(model))


def test_the_unit_and_offset_of_a_number_do_not_matter():
    (X, targets), (new, _) = corpus(0), corpus(1)
    other = clone(MODELS["number"]).fit(X, 1e9 + 1e4 * targets["number"])
    assert_allclose((other.predict(new) - 1e9) / 1e4, fitted("number").predict(new), atol=0.05)


def test_an_interval_covers_what_it_says():
    new, truth = corpus(1)
    low, high = fitted("number").predict_interval(new, 0.8).T
    # The limits rest on 160 documents, and are checked on 800.
    margin = most_errors(1) * np.sqrt(0.8 * 0.2 * (1 / 160 + 1 / 800))
    assert abs(np.mean((low < truth["number"]) & (truth["number"] < high)) - 0.8) < margin
    assert corpus(0)[1]["number"].min() <= low.min() < high.max() <= corpus(0)[1]["number"].max()
    with pytest.raises(ValueError, match="level of at most"):
        fitted("number").predict_interval(new, 0.999)


def test_a_prediction_stays_on_the_scale_and_inside_its_interval():
    (X, targets), (new, _) = corpus(0), corpus(1)
    model = clone(MODELS["number"]).fit(X, targets["number"].round().clip(1, 5))
    predicted = model.predict(new)
    assert (predicted.min(), predicted.max()) == (1, 5)
    for level in (0.05, 0.9):
        low, high = model.predict_interval(new, level).T
        assert ((low <= predicted) & (predicted <= high)).all()
    explained = interpret.explain(model, new[[predicted.argmax()]])
    assert explained["prediction"].max() <= 5 and explained["effect"].max() > 0
    assert model.set_params(response=Normal()).predict(new).max() > 5


def test_ordered_classes_keep_their_order():
    model = fitted("ordinal")
    assert model.classes_.tolist() == GRADES.tolist()
    assert (np.diff(model.head_params_["cut_points"]) > 0).all()


def test_the_probabilities_of_tags_are_calibrated_and_a_document_may_have_none():
    new, truth = corpus(1)
    chances, has = (
        fitted("tags").predict_proba(new),
        np.array([np.isin(TAGS, [*t]) for t in truth["tags"]]),
    )
    for band in (chances < 0.2, chances > 0.8):
        assert has[band].mean() == pytest.approx(chances[band].mean(), abs=0.04)
    assert [] in map(list, fitted("tags").predict(new))
