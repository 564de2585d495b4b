"""One small labelled corpus. Tests that share its shapes share compiled kernels."""

import numpy as np
from scipy import sparse

N_WORDS = 60
CLASSES = np.array(["art", "law", "sea"])
N_TOPICS = 6
TOPICS = np.kron(np.eye(N_TOPICS), np.full(10, 0.094)) + 0.001


def labelled_counts(n_documents=120, seed=0, mean_length=40):
    """Class c leans on topic c, and all classes share the last three topics."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n_documents) % len(CLASSES)
    concentration = np.hstack([3 * np.eye(3)[labels] + 0.05, np.full((n_documents, 3), 0.4)])
    rows = [
        rng.multinomial(1 + rng.poisson(mean_length), rng.dirichlet(alpha) @ TOPICS)
        for alpha in concentration
    ]
    return sparse.csr_array(np.array(rows)), CLASSES[labels]
