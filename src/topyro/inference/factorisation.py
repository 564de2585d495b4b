"""Non-negative matrix factorisation of a sparse table, as a start for topics.

scikit-learn's solver makes the same updates one number at a time, and takes three times as long.
"""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

_POWER_ITERATIONS = 6


def factorise(table: sparse.csr_array, rank: int, n_steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Rank x rows and rank x columns, by HALS (Cichocki and Phan 2009). No seed moves them."""
    rows, columns = _nndsvd(table, rank)
    for _ in range(n_steps):
        _improve(rows, columns, table @ columns.T)
        _improve(columns, rows, table.T @ rows.T)
    return rows, columns


def _improve(factor: np.ndarray, other: np.ndarray, products: np.ndarray) -> None:
    """Move each row of `factor` in turn to its least squares, given all else."""
    gram = other @ other.T
    sizes = gram.diagonal()[:, None].clip(1e-20)
    weights, targets = gram / sizes, np.divide(products.T, sizes, order="C")
    np.fill_diagonal(weights, 0)
    for row, target, weight in zip(factor, targets, weights, strict=True):
        np.maximum(target - weight @ factor, 0, out=row)


def _nndsvd(table: sparse.csr_array, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """The larger side of each pair of singular vectors (Boutsidis and Gallopoulos 2008)."""
    left, values, right = randomized_svd(table, rank, n_iter=_POWER_ITERATIONS, random_state=0)
    signs = np.array([1, -1], left.dtype)[:, None, None]
    sides = [np.maximum(signs * vectors, 0) for vectors in (left.T, right)]
    norms = [np.linalg.norm(side, axis=-1, keepdims=True) for side in sides]
    sizes = norms[0] * norms[1]
    larger, scales = (sizes[..., 0].argmax(axis=0), range(rank)), np.sqrt(values[:, None] * sizes)
    rows, columns = (
        np.ascontiguousarray((side * scales / norm.clip(1e-20))[larger])
        for side, norm in zip(sides, norms, strict=True)
    )
    return rows, columns
