import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from toy_data import labelled_counts

from topyro import LDA, DiscLDA, LogisticLDA, PredictionConstrained, VariationalEM

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = labelled_counts()
FIRSTS = np.unique(Y, return_index=True)[1]
SHORT = PredictionConstrained(
    n_start_passes=3, n_reading_rounds=1, round_size=2, max_topic_rounds=1
)
EM = VariationalEM(max_iter=2, n_start_passes=2, tol=0)

CASES = {
    "one document a class, more topics than documents": (X[FIRSTS], Y[FIRSTS]),
    "identical documents": (X[[0] * 120], Y),
    "a class with one example": (
        X,
        np.where((Y == "sea") & (np.arange(120) != FIRSTS[2]), "law", Y),
    ),
    "a class of empty documents": (X.multiply((Y != "sea")[:, None]), Y),
    "one word in use": (sparse.csr_array(np.eye(60)[[0] * 120]), Y),
    "tiny fractions": (X * 1e-9, Y),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "model",
    [LogisticLDA(6, inference=SHORT), DiscLDA(1, 3, inference=SHORT), LogisticLDA.as_published(6)],
)
def test_an_odd_corpus_gives_distributions(model, case):
    documents, labels = CASES[case]
    model.set_params(random_state=0).fit(documents, labels)
    for rows in (model.components_, model.transform(X), model.predict_proba(X)):
        assert (rows >= 0).all()
        assert_allclose(rows.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [LogisticLDA.as_published(500, inference=EM), DiscLDA(1, 1, inference=EM)]
)
def test_500_classes(model):
    documents = sparse.eye_array(500) * 5
    assert (
        model.set_params(random_state=0).fit(documents, range(500)).score(documents, range(500))
        == 1
    )


def test_a_vocabulary_of_a_million_words():
    wide = sparse.csr_array((X.data, X.indices * 16_000, X.indptr), shape=(120, 10**6))
    model = LDA(2, inference=EM, topic_word_prior=1e-6, random_state=0).fit(wide)
    assert_allclose(model.components_[:, ::16_000].sum(axis=1), 1, atol=1e-2)


def test_fewer_topics_than_classes():
    assert LogisticLDA(2, inference=VariationalEM(), random_state=0).fit(X, Y).score(X, Y) > 0.5
