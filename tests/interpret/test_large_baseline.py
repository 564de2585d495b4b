import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from topyro.evaluation import baselines


def test_the_svm_is_as_accurate_where_it_stops_as_at_its_optimum():
    rng, n_train, size = np.random.default_rng(0), 20_000, 30_000
    labels = rng.integers(3, size=size)
    words = rng.zipf(1.3, (size, 8)) % 1000 * 3
    words += np.where(
        rng.random(words.shape) < 0.3, labels[:, None], rng.integers(3, size=words.shape)
    )
    cells = np.arange(size, dtype="i4").repeat(8), words.ravel().astype("i4")
    counts = sparse.csr_array((np.ones(words.size), cells))
    train, test = (counts[:n_train], labels[:n_train]), counts[n_train:]
    (early,) = baselines.svm_predictions(*train, test)
    best = make_pipeline(TfidfTransformer(sublinear_tf=True), LinearSVC()).fit(*train)
    assert 0.6 < best.score(test, labels[n_train:]) < np.mean(early == labels[n_train:]) + 0.01
