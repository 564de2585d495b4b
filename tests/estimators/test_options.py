import numpy as np
import pytest
from numpy.testing import assert_allclose
from quick_models import CONSTRAINED, quick
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from toy_data import labelled_counts

from topyro import (
    LDA,
    SVI,
    DirichletTransform,
    DiscLDA,
    FixedTransform,
    LogisticLDA,
    SoftmaxHead,
    VariationalEM,
)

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


@pytest.mark.parametrize("make", [FixedTransform, lambda T: DirichletTransform(centre=T)])
def test_a_transform_is_a_value_that_owns_its_matrix(make):
    matrix = BLOCKS.copy()
    transform = make(matrix)
    matrix[:] = BLOCKS[::-1]
    assert len({transform, make(BLOCKS.tolist())}) == 1
    assert transform not in (make(matrix), DirichletTransform())


@pytest.mark.parametrize("transform", [BLOCKS, DirichletTransform()], ids=["fixed", "dirichlet"])
def test_a_clone_reuses_the_steps_compiled_for_its_transform(transform, compilations):
    model = quick("disc-svi", topic_transform=transform, inference=SVI(n_epochs=1)).fit(X, Y)
    compilations.clear()
    clone(model).fit(X, Y)
    assert compilations == []


def test_a_row_of_weight_0_is_not_scored_and_moves_no_other():
    weights = np.arange(120) % 3 > 0
    data = quick("disc-published").fit(X, Y, sample_weight=weights).to_arviz(thin=10)
    assert data.log_likelihood["document"].values.tolist() == np.flatnonzero(weights).tolist()


def test_each_batch_of_a_stream_may_list_the_unlabelled_marker_among_its_classes():
    y = np.where(np.arange(120) < 10, -1, Y == "art")
    model = DiscLDA(1, 3, unlabelled=-1)
    for _ in range(2):
        model.partial_fit(X, y, classes=np.unique(y))
    with pytest.raises(ValueError, match="differs from that of the first call"):
        model.partial_fit(X, y, classes=[0, 1, 2])


def test_a_fit_that_does_not_converge_warns_at_the_callers_line():
    with pytest.warns(ConvergenceWarning, match="did not converge") as caught:
        quick("disc-em", inference=VariationalEM(max_iter=1)).fit(X, Y)
    assert caught[0].filename == __file__


def test_a_vocabulary_without_an_order_is_refused():
    with pytest.raises(ValueError, match="in order"):
        LDA().fit(X, vocabulary={f"w{column}" for column in range(X.shape[1])})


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
        (LDA(inference=CONSTRAINED), "LDA, which has no labels"),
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


def test_a_fit_does_not_resume_from_the_trial_fit_of_a_calibration(tmp_path):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    model = quick("disc-em", calibrate=True, checkpoint=tmp_path)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("topyro.inference.calibration.calibrate", interrupt)
        model.fit(X, Y)
    model.set_params(calibrate=False).fit(X, Y)
    assert_allclose(model.components_, quick("disc-em").fit(X, Y).components_)


def test_a_mistyped_class_weight_is_named():
    with pytest.raises(ValueError, match="names 'artt'"):
        quick("disc-em", class_weight={"artt": 2}).fit(X, Y)
