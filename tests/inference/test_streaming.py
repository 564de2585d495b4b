import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from quick_models import quick
from toy_data import CLASSES, TOPICS, labelled_counts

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
