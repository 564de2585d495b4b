import copy
import dataclasses
from pathlib import Path

import numpy as np
import numpyro
import numpyro.distributions as dist
import optax
import pytest

import topyro
from topyro.storage import ModelFileError

FIXTURES = Path(__file__).parents[1] / "fixtures"


@dataclasses.dataclass(frozen=True)
class ScaledHead:
    scale: float = 5.0
    site: str = "slopes"

    def __call__(self, assignment, n_classes):
        slopes = numpyro.param(self.site, np.zeros((assignment.shape[-1], n_classes), "float32"))
        return self.scale * assignment @ slopes


class Delegating:
    def fit(self, key, model, corpus):
        return topyro.VariationalEM(max_iter=3, tol=0).fit(key, model, corpus)


class Predicting(Delegating):
    def topic_counts(self, model, fit, corpus):
        return corpus.counts @ fit.topics.T


@pytest.fixture(scope="module")
def own_head(logistic):
    model = copy.copy(logistic).set_params(head=ScaledHead())
    slopes = np.random.default_rng(0).normal(size=(6, 3)).astype("float32")
    model.model_ = dataclasses.replace(model.model_, head=ScaledHead())
    model.result_ = dataclasses.replace(model.result_, head_params={"slopes": slopes})
    return model


def test_an_own_head_is_handed_to_load(own_head, counts, reloaded):
    loaded = reloaded(own_head, head=ScaledHead())
    np.testing.assert_array_equal(loaded.predict_proba(counts), own_head.predict_proba(counts))
    assert loaded.head == ScaledHead()


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({}, r"your own head, ScaledHead.*topyro.load\(path, head=\.\.\.\)"),
        ({"head": ScaledHead(scale=1.0)}, "this head gives other values"),
        ({"head": ScaledHead(site="other")}, "not fitted with this head.*site 'other'"),
        ({"head": ScaledHead}, "must be an instance"),
        ({"head": ScaledHead(), "guide": print}, "leave out guide="),
    ],
)
def test_a_missing_or_different_head_is_refused(parts, message, own_head, reloaded):
    with pytest.raises(ModelFileError, match=message):
        reloaded(own_head, **parts)


def test_a_subclass_of_a_built_in_is_not_mistaken_for_it(logistic, reloaded):
    subclass = type("SoftmaxHead", (topyro.SoftmaxHead,), {})
    with pytest.raises(ModelFileError, match="your own head"):
        reloaded(copy.copy(logistic).set_params(head=subclass()))


def test_an_own_transform_is_handed_to_load(disc, counts, reloaded):
    model, matrix = copy.copy(disc), disc.topic_transform
    model.topic_transform = own = lambda blocks: matrix
    model.model_ = dataclasses.replace(model.model_, topic_transform=own)
    loaded = reloaded(model, topic_transform=own)
    np.testing.assert_array_equal(loaded.predict_proba(counts), model.predict_proba(counts))
    with pytest.raises(ModelFileError, match="your own topic_transform, <lambda>"):
        reloaded(model)
    with pytest.raises(ModelFileError, match="this topic_transform gives other values"):
        reloaded(model, topic_transform=lambda blocks: matrix[:, ::-1])


def test_a_different_response_is_refused(counts, reloaded):
    def response(scores, slope=1.0):
        return dist.Normal(slope * scores[:, 0], numpyro.sample("noise_scale", dist.LogNormal()))

    model = topyro.load(FIXTURES / "release_2" / "number.topyro").set_params(response=response)
    model.model_ = dataclasses.replace(model.model_, response=response)
    loaded = reloaded(model, response=response)
    np.testing.assert_array_equal(loaded.predict(counts), model.predict(counts))
    with pytest.raises(ModelFileError, match="this response gives other values"):
        reloaded(model, response=lambda scores: response(scores, slope=2.0))


def test_a_different_prevalence_is_refused(reloaded):
    own = type("Own", (topyro.DirichletRegression,), {})()
    model = topyro.load(FIXTURES / "release_2" / "steered.topyro").set_params(prevalence=own)
    model.model_ = dataclasses.replace(model.model_, prevalence=own)
    assert reloaded(model, prevalence=own).prevalence is own
    with pytest.raises(ModelFileError, match="this prevalence gives other values"):
        reloaded(model, prevalence=lambda covariates, n_topics: own(-covariates, n_topics))


def test_a_released_file_still_tells_its_own_head_from_another():
    path = FIXTURES / "release_2" / "own_parts" / "head.topyro"
    assert topyro.load(path, head=ScaledHead()).head == ScaledHead()
    with pytest.raises(ModelFileError, match="this head gives other values"):
        topyro.load(path, head=ScaledHead(scale=1.0))


def test_a_method_that_only_fits_is_needed_only_to_fit_again(counts, labels, reloaded):
    model = topyro.LogisticLDA(6, inference=Delegating(), random_state=0).fit(counts, labels)
    loaded = reloaded(reloaded(model))
    np.testing.assert_array_equal(loaded.predict_proba(counts), model.predict_proba(counts))
    with pytest.raises(ValueError, match=r"Delegating.*load\(path, inference=\.\.\.\)"):
        loaded.fit(counts, labels)
    again = reloaded(loaded, inference=Delegating()).fit(counts, labels)
    np.testing.assert_array_equal(again.components_, model.components_)


def test_a_method_that_predicts_is_needed_to_load(counts, reloaded):
    model = topyro.LDA(6, inference=Predicting(), random_state=0).fit(counts)
    with pytest.raises(ModelFileError, match="your own inference, Predicting"):
        reloaded(model)
    loaded = reloaded(model, inference=Predicting())
    np.testing.assert_array_equal(loaded.transform(counts), model.transform(counts))


def test_an_optimiser_and_a_program_are_needed_only_to_fit_again(logistic, counts, reloaded):
    def program(model, batch):
        raise AssertionError("prediction does not run the program")

    model = copy.copy(logistic)
    model.inference = model.inference_ = topyro.SVI(optimiser=optax.sgd(0.1), program=program)
    loaded = reloaded(reloaded(model))
    np.testing.assert_array_equal(loaded.predict_proba(counts), logistic.predict_proba(counts))
    with pytest.raises(ModelFileError, match=r"optimiser=\.\.\."):
        loaded.inference.optimiser.init({})
    handed = reloaded(model, optimiser=model.inference.optimiser, program=program)
    assert handed.inference == model.inference


def test_a_guide_that_predicts_is_asked_for_by_name(logistic, counts, reloaded):
    model = copy.copy(logistic)
    model.inference_ = topyro.SVI(guide=lambda model, batch: None)
    with pytest.raises(ModelFileError, match=r"your own guide.*load\(path, guide=\.\.\.\)"):
        reloaded(model).predict(counts)
