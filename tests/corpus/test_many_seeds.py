import numpy as np
from scipy import sparse

from topyro.corpus import families
from topyro.corpus.duplicates import find_duplicates


def test_seeds_that_are_passed_over_hide_no_template(monkeypatch):
    """Sixty templates, among short texts that share their common words by chance."""
    rng, n_free, size = np.random.default_rng(0), 6000, 8
    common = [rng.choice(30, 12, replace=False) for _ in range(n_free)]
    fixed = [30 + rng.choice(3000, 14, replace=False) for _ in range(60)]
    members = [[*words, *rng.integers(3030, 9000, 4)] for words in fixed for _ in range(size)]
    texts = [*common, *members]
    rows = np.arange(len(texts)).repeat([len(text) for text in texts])
    counts = sparse.csr_array((np.ones(len(rows), "f4"), (rows, np.concatenate(texts))))

    whole = find_duplicates(counts).numbers
    monkeypatch.setattr(families, "_SEEDS_AT_ONCE", 1)
    np.testing.assert_array_equal(find_duplicates(counts).numbers, whole)
    assert (np.ptp(whole[n_free:].reshape(-1, size), axis=1) == 0).mean() > 0.9

    seeds = sparse.csr_array(np.kron(np.eye(len(texts) // size), np.ones(size))[-70:])
    given = (
        seeds,
        counts.sign(),
        counts.sign().sum(axis=0),
        np.full(70, size),
        2 * np.log(len(texts)),
    )
    assert families._worth_trying(*given).tolist() == [0, *range(10, 70)]
