"""Documents drawn from LDA, whose topics are known."""

import numpy as np
from scipy import sparse


def simulated(rng, n_topics, n_documents=600, length=30, n_words=None):
    """The counts, the topics and the proportions."""
    topics = rng.dirichlet(np.full(n_words or 50 * n_topics, 0.05), n_topics)
    shares = rng.dirichlet(np.full(n_topics, 1.2 / n_topics), n_documents)
    return drawn(rng, shares @ topics, length), topics, shares


def drawn(rng, chances, length):
    lengths = 2 + rng.poisson(length - 2, len(chances))
    rows = rng.multinomial(lengths, chances / chances.sum(axis=1, keepdims=True))
    return sparse.csr_array(rows.astype(np.float32))


def noise(rng, n_documents=400, n_words=300, length=20):
    """Independent words, in documents of very unequal lengths."""
    chances = 1 / np.arange(5, n_words + 5)
    lengths = 2 + rng.geometric(1 / length, n_documents)
    return sparse.csr_array(rng.multinomial(lengths, chances / chances.sum()).astype(np.float32))


def closest(found, topics):
    """For each topic that was found, the true one that it is most like, and their affinity."""
    affinity = np.sqrt(found) @ np.sqrt(topics).T
    return affinity.argmax(axis=1), affinity.max(axis=1)
