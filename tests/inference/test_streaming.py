import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from quick_models import quick
from toy_data import CLASSES, TOPICS, labelled_counts

import topyro
from topyro import LDA, DiscLDA, LogisticLDA

NEW, NEW_Y = labelled_counts(300, seed=99)


def test_a_stream_recovers_the_topics():
    def distance(seed):
        model = LDA(6, random_state=seed)
        for batch in batches:
            model.partial_fit(batch)
        assert model.n_iter_ == 40
        return np.median(np.abs(TOPICS[:, None] - model.components_).sum(axis=2).min(axis=1) / 2)

    # A stream has one start, which now and then joins two topics for good.
    batches = [labelled_counts(seed=seed)[0] for seed in range(40)]
    assert any(distance(seed) < 0.1 for seed in range(4))


def test_one_topic_is_the_faded_sum_of_the_batches():
    model = LDA(1, topic_word_prior=1e-8, random_state=0)
    model.partial_fit([[3e5, 0]]).partial_fit([[0, 1e5]])
    assert_allclose(model.components_[0], np.array([3 * 0.75**2, 1]) / 2.6875, rtol=1e-4)


@pytest.mark.parametrize("model", [LogisticLDA(6, random_state=0), DiscLDA(1, 3, random_state=0)])
def test_a_stream_sorted_by_class_is_learned_in_flat_memory(model):
    documents, labels = labelled_counts(4500)
    sizes = []
    for label in [*CLASSES] * 3:
        model.partial_fit(documents[labels == label], labels[labels == label], classes=CLASSES)
        sizes.append(len(pickle.dumps(model)))
    assert model.score(NEW, NEW_Y) > 0.9
    assert sizes[-1] - sizes[2] < 1000


@pytest.mark.parametrize("name", ["logistic-constrained", "disc-constrained"])
def test_a_stream_goes_on_from_a_batch_fit(name):
    model = quick(name).fit(*labelled_counts()).set_params(inference=None)
    before = model.components_.copy()
    model.partial_fit(*labelled_counts(10, seed=1))
    assert 0 < np.abs(model.components_ - before).max() < 0.03
    assert model.score(NEW, NEW_Y) > 0.85


def test_a_bad_batch_is_named_and_changes_nothing():
    with pytest.raises(ValueError, match="classes must be passed"):
        DiscLDA().partial_fit(NEW, NEW_Y)
    with pytest.raises(AttributeError, match="partial_fit") as refusal:
        quick("lda-gibbs").partial_fit(NEW)
    assert "not Gibbs" in str(refusal.value.__cause__)
    model = DiscLDA(1, 3).partial_fit(NEW, NEW_Y, CLASSES)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="'sky', which is not among"):
        model.partial_fit(NEW[:1], ["sky"])
    assert pickle.dumps(model) == before


WORDS = [f"w{i}" for i in range(60)]


def test_a_seed_may_come_late_and_its_weight_follows_the_stream():
    model = LDA(2, seed_words={"late": ["w1"]}, topic_word_prior=1e-3, random_state=0)
    model.partial_fit(np.eye(60)[[0, 2]] * 500, vocabulary=WORDS)
    for _ in range(2):
        model.partial_fit(np.eye(60)[[1, 2]] * 500)
    # The second batch has faded by (2 / 3) ** 2.
    assert_allclose(model.model_.topic_prior.pseudo_counts[1], [500 * 13 / 9, 0], rtol=1e-3)
    assert model.components_[:, 1].argmax() == 0


def test_a_small_first_batch_leaves_an_earlier_models_topics():
    earlier = quick("lda-em").fit(labelled_counts(1000)[0])
    model = LDA(init=earlier, random_state=0).partial_fit(NEW[:3])
    assert 0 < np.abs(model.components_ - earlier.components_).max() < 0.005


def test_a_dirichlet_transform_is_its_prior_plus_the_faded_tokens():
    prior = topyro.DirichletTransform(concentration=50.0)
    model = DiscLDA(1, 3, topic_transform=prior, random_state=0)
    for rows in np.split(np.arange(300), [200]):
        model.partial_fit(NEW[rows], NEW_Y[rows], CLASSES)
    lengths, cells = NEW.sum(axis=1), model.result_.extras["transform_counts"]
    lengths = lengths * np.where(
        np.arange(300) < 200, (lengths[:200].sum() / lengths.sum()) ** 2, 1
    )
    assert_allclose(cells.sum(axis=(1, 2)), lengths @ (NEW_Y[:, None] == CLASSES), rtol=1e-4)
    factor = model.model_.assignment.concentration + cells
    assert_allclose(model.transform_matrix_, factor / factor.sum(axis=1, keepdims=True), rtol=1e-4)


@pytest.mark.slow
def test_numbers_and_covariates_in_order_are_learned_in_flat_memory(tmp_path):
    """The stream is sorted by its covariate, which raises one topic, and so the target."""
    rng, day = np.random.default_rng(0), np.linspace(0, 1, 12_000)
    shares = rng.beta(np.exp(2 * day - 1), 1)
    counts = rng.multinomial(40, np.column_stack([shares, 1 - shares]) @ TOPICS[:2])
    model = topyro.SupervisedLDA(2, prevalence=topyro.DirichletRegression(), init=TOPICS[:2])
    sizes, path = [], tmp_path / "model.topyro"
    for rows in np.split(np.arange(12_000), 6):
        model.partial_fit(counts[rows], 50 + 10 * shares[rows], covariates={"day": day[rows]})
        sizes.append(len(pickle.dumps(model)))
    model.save(path)
    model = topyro.load(path).partial_fit(counts[:1], [40.0], covariates={"day": [0.5]})
    assert model.score(counts, 50 + 10 * shares, covariates={"day": day}) > 0.85
    slopes = model.prevalence_params_["prevalence_coefficients"][:, 0] / model.covariates_.scales
    assert_allclose(slopes[0] - slopes[1], 2, atol=0.5)
    assert sizes[-1] - sizes[2] < 1000 and model.target_range_[0] == 40
    with pytest.raises(ValueError, match=r"Every batch needs its covariates \['day'\]"):
        model.partial_fit(counts[:1], [50.0])


@pytest.mark.slow
def test_a_few_more_documents_leave_the_sites_of_a_batch_fit():
    tags = NEW_Y[:, None] == CLASSES
    model = quick("logistic-em", prevalence=topyro.DirichletRegression())
    model.fit(NEW, tags, covariates={"x": tags[:, 0]})
    before = model.predict_proba(NEW, covariates={"x": tags[:, 0]})
    model.partial_fit(NEW[:2], np.zeros((2, 3)), covariates={"x": [True, True]})
    assert_allclose(model.predict_proba(NEW, covariates={"x": tags[:, 0]}), before, atol=0.1)
