import pickle
import re

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from quick_models import quick
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks, get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks
from toy_data import N_WORDS, labelled_counts

from topyro import (
    LDA,
    NUTS,
    SVI,
    DiscLDA,
    Gibbs,
    LogisticLDA,
    MonteCarloEM,
    PredictionConstrained,
    SoftmaxHead,
    SupervisedLDA,
    VariationalEM,
)

X, Y = labelled_counts()
EM = VariationalEM(max_iter=3, n_start_passes=2, tol=0)


TO_FLOAT32 = "equal to float32 rounding only, which test_options.py checks"


DEFAULT = PredictionConstrained(round_size=10)


def weight_equivalence(reason):
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return lambda estimator: dict.fromkeys(names, reason)


def non_negative_blobs(*args, **options):
    points, labels = make_blobs(*args, **options)
    return points - points.min(), labels


@pytest.mark.filterwarnings("ignore:The fit collapsed")
@parametrize_with_checks(
    [LDA(2, inference=EM), LogisticLDA.as_published(2, inference=EM), DiscLDA(1, 1, inference=EM)],
    expected_failed_checks=weight_equivalence(TO_FLOAT32),
)
def test_estimator_checks(estimator, check, monkeypatch):
    run_check(estimator, check, monkeypatch)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [
        LogisticLDA(8, inference=DEFAULT),
        DiscLDA(1, 1, inference=DEFAULT),
        SupervisedLDA(8, inference=DEFAULT),
    ],
    expected_failed_checks=weight_equivalence("a document and its repeats fall into other batches"),
)
def test_estimator_checks_on_the_default_method(estimator, check, monkeypatch):
    run_check(estimator, check, monkeypatch)


def run_check(estimator, check, monkeypatch):
    # These two ignore the positive_only tag, and would pass negative counts.
    if re.search("check_class_weight_classifiers|check_decision_proba_consistency", repr(check)):
        monkeypatch.setattr(estimator_checks, "make_blobs", non_negative_blobs)
    check(estimator)


@pytest.mark.slow
def test_a_grid_search_in_two_processes_reaches_the_options_of_a_head():
    model = quick("logistic-em", head=SoftmaxHead(), inference=EM)
    search = GridSearchCV(model, {"head__prior_scale": [1e-4, 10.0]}, cv=2, n_jobs=2)
    search.fit(X, Y == "art")
    assert search.best_estimator_.head == SoftmaxHead(prior_scale=10.0)
    assert search.best_score_ > 0.9


def test_set_params_replaces_a_part_and_names_an_unknown_option():
    model = LDA(inference=EM).set_params(inference__max_iter=7)
    assert (model.inference.max_iter, EM.max_iter) == (7, 3)
    assert clone(model).get_params()["inference__max_iter"] == 7
    with pytest.raises(ValueError, match="inference__n_chains"):
        model.set_params(inference__n_chains=2)


def test_a_pipeline_keeps_names_and_survives_pickle():
    frame = pd.DataFrame(
        X.toarray(), columns=[f"w{i}" for i in range(N_WORDS)], index=range(5, 125)
    )
    pipeline = make_pipeline(quick("disc-em"), LogisticRegression()).set_output(transform="pandas")
    features = pipeline.fit(frame, Y)[0].transform(frame)
    assert features.columns.tolist() == [f"disclda{i}" for i in range(6)]
    assert features.index.equals(frame.index)
    assert pipeline[0].vocabulary_.tolist() == frame.columns.tolist()
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(frame), pipeline.predict(frame))


@pytest.mark.parametrize("method", [None, EM, DEFAULT, Gibbs(), SVI(), NUTS(), MonteCarloEM()])
def test_it_is_tagged_multi_label_under_each_method_that_fits_tags(method):
    tags = get_tags(LogisticLDA(inference=method)).classifier_tags
    assert tags.multi_label != isinstance(method, MonteCarloEM)
