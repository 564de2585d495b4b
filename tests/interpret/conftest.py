"""Fixed models, of a corpus whose words and labels are full of markup."""

import copy

import numpy as np
import pytest
from planted import planted
from quick_models import quick
from toy_data import N_WORDS, labelled_counts

from topyro import TextModel, Tokeniser, VariationalEM

METHOD = VariationalEM(max_iter=10, tol=0)
STEMS = ("paint", "court", "wave", "north", "green", "stone")
MARKUP = (
    "</script><script>window.injected = 1</script><img src=x onerror=window.injected=1><!-- $x^$"
)


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def words():
    """Ten words for each planted topic, such as "wave3"."""
    return np.array([f"{STEMS[column // 10]}{column % 10}" for column in range(N_WORDS)])


@pytest.fixture(scope="session")
def train():
    return labelled_counts()


@pytest.fixture(scope="session")
def unseen():
    """Short documents, so that the models make some mistakes."""
    return labelled_counts(seed=1, mean_length=2)


@pytest.fixture(scope="session")
def texts(train, words):
    return [" ".join(np.repeat(words, row)) for row in train[0].toarray()]


@pytest.fixture(scope="session")
def logistic(train, words):
    return planted(quick("logistic-em", inference=METHOD), *train, vocabulary=words)


@pytest.fixture(scope="session")
def tested(words):
    """It set documents aside, so its classes own topics."""
    estimator = quick("logistic-constrained", estimation_share=0.2, calibrate=False)
    return planted(estimator, *labelled_counts(400), vocabulary=words)


@pytest.fixture(scope="session")
def disc(train, words):
    return planted(quick("disc-em", inference=METHOD), *train, vocabulary=words)


@pytest.fixture(scope="session")
def lda(train):
    """It knows no words."""
    return planted(quick("lda-em", inference=METHOD), train[0])


@pytest.fixture(params=["logistic", "disc"])
def classifier(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def text_model(logistic):
    return TextModel.from_fitted(logistic, Tokeniser())


@pytest.fixture(scope="session")
def marked_up(tested, words):
    """The class "art" and the word "paint0" have markup added."""
    model = copy.copy(tested)
    model.classes_ = np.array(["art" + MARKUP, "law", "sea"])
    model.vocabulary_ = np.array(["$x^$" + MARKUP, *words[1:]], dtype=object)
    return model
