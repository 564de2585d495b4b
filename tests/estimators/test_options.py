import numpy as np
import pytest
from numpy.testing import assert_allclose
from quick_models import CONSTRAINED, quick
from toy_data import labelled_counts

from topyro import LDA, DiscLDA, LogisticLDA, SoftmaxHead, VariationalEM

X, Y = labelled_counts()
FIXED = VariationalEM(max_iter=5, tol=0, learn_prior=True)
BLOCKS = np.stack([np.eye(6)[:, [c, 3, 4, 5]] for c in range(3)])


@pytest.mark.parametrize("name", ["lda-em", "logistic-published", "logistic-em", "disc-em"])
def test_weights_equal_repeated_rows(name):
    weights = np.random.default_rng(0).integers(0, 4, 120)
    rows = np.repeat(np.arange(120), weights)
    weighted = quick(name, inference=FIXED).fit(X, Y, sample_weight=weights)
    repeated = quick(name, inference=FIXED).fit(X[rows], Y[rows])
    assert_allclose(weighted.components_, repeated.components_, atol=1e-4)
    assert not np.allclose(
        weighted.components_, quick(name, inference=FIXED).fit(X, Y).components_, atol=1e-3
    )
    if name != "lda-em":
        assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=5e-3)


def test_class_weight_is_a_sample_weight_by_class():
    by_class = quick("disc-em", class_weight={"art": 3}).fit(X, Y)
    by_row = quick("disc-em").fit(X, Y, sample_weight=np.where(Y == "art", 3, 1))
    assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X), atol=1e-6)
    assert_allclose(quick("disc-em", class_weight="balanced").fit(X, Y == "art").class_prior_, 0.5)


def test_the_blocks_given_as_a_matrix_give_the_same_fit():
    blocks, matrix = quick("disc-em").fit(X, Y), quick("disc-em", topic_transform=BLOCKS).fit(X, Y)
    assert_allclose(blocks.transform_matrix_, BLOCKS)
    assert_allclose(matrix.transform(X), blocks.transform(X), atol=1e-4)
    assert matrix.topic_classes_.tolist() == ["art", "law", "sea", None, None, None]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DiscLDA(topic_transform=2 * BLOCKS), "columns of T must sum to 1"),
        (DiscLDA(topic_transform=BLOCKS[0]), "shape must be"),
        (DiscLDA(topic_transform=BLOCKS[:2]), "shape.*3 classes"),
        (DiscLDA(2, 2, topic_transform=BLOCKS), r"call for the shape \(3, 8, 4\)"),
        (DiscLDA(0, 0), "n_class_topics"),
        (DiscLDA(evidence="exact"), "evidence must be one of"),
        (LDA(0), "n_components"),
        (LDA(2.5), "n_components"),
        (LDA(doc_topic_prior=-1), "doc_topic_prior"),
        (LDA(n_jobs=0), "n_jobs"),
        (LDA(inference="gibbs"), "inference must be an instance"),
        (LDA(inference=CONSTRAINED), "LDA has none"),
        (LDA(checkpoint="unused"), "random_state"),
        (LogisticLDA(head=SoftmaxHead), "head must be an instance"),
        (LogisticLDA(head=lambda assignment, n: assignment), "documents x classes"),
        (LogisticLDA(label_weight="heavy"), "label_weight"),
        (LogisticLDA(damping=2), "damping"),
    ],
)
def test_a_bad_option_is_named_before_anything_compiles(model, message, compilations):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X, Y)
    assert compilations == []
