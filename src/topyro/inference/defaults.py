"""The sizes that a model gets when the user leaves them open."""

import numpy as np

from topyro.corpus.documents import Corpus


def choose_n_topics(corpus: Corpus) -> int:
    """LogisticLDA's or LDA's number of topics."""
    return (
        20
        if corpus.n_classes == 0
        else int(np.clip(4 * corpus.n_classes + 20, 20, corpus.n_classes + 80))
    )


def choose_blocks(corpus: Corpus) -> tuple[int, int]:
    """DiscLDA's numbers of class topics and of shared topics."""
    return int(np.clip(100 // corpus.n_classes, 2, 5)), 10
