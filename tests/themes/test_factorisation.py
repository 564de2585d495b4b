import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.decomposition import non_negative_factorization

from topyro.inference.factorisation import factorise


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_it_takes_the_steps_of_scikit_learns_coordinate_descent(seed):
    rng = np.random.default_rng(seed)
    table = rng.poisson(rng.gamma(0.3, 3, (80, 4)) @ rng.gamma(0.3, 3, (4, 50))).astype(float)
    rows, columns = factorise(sparse.csr_array(table), 4, 5)
    wanted = non_negative_factorization(
        table, n_components=4, init="nndsvd", max_iter=5, tol=0, random_state=0
    )
    assert_allclose(rows.T, wanted[0], atol=1e-4)
    assert_allclose(columns, wanted[1], atol=1e-4)


def test_a_rank_that_the_table_lacks_stays_finite():
    table = np.outer([1, 2, 0, 1], [3, 0, 1, 1]).astype("f4")
    rows, columns = factorise(sparse.csr_array(table), 4, 15)
    assert_allclose(rows.T @ columns, table, atol=1e-3)
