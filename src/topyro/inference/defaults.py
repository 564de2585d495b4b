"""The sizes that a model gets when the user leaves them open.

Each follows the square root of the number of tokens, in steps of a CPU's vector, so that similar
corpora share compiled kernels and no lane is idle. The constants are choices.
"""

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.kernels.arithmetic import LANES

_FEWEST, _MOST = 24, 104
_TOKENS_PER_SQUARED_TOPIC = 100


def _topics_for_text(corpus: Corpus) -> int:
    wanted = np.sqrt(corpus.counts.sum(dtype=np.float64) / _TOKENS_PER_SQUARED_TOPIC)
    return int(np.clip(LANES * round(wanted / LANES), _FEWEST, _MOST))


def choose_n_topics(corpus: Corpus) -> int:
    """LogisticLDA's or LDA's number of topics: what the text bears, with room for every class."""
    room = corpus.n_classes + min(1.5 * corpus.n_classes, _MOST)
    return max(_topics_for_text(corpus), LANES * int(np.ceil(room / LANES)))


def choose_blocks(corpus: Corpus) -> tuple[int, int]:
    """DiscLDA's numbers of class topics and of shared topics."""
    n_topics = _topics_for_text(corpus)
    # Evidence costs classes x (class topics + shared topics) for each word.
    n_shared = int(np.clip(min(n_topics // 4, 300 // corpus.n_classes), 3, 10))
    fewest = 2 if corpus.n_classes <= _MOST else 1
    return int(np.clip((n_topics - n_shared) // corpus.n_classes, fewest, 20)), n_shared
