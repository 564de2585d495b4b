"""The sizes that follow from the amount of text, and not from its themes.

Each follows the square root of the number of tokens, in steps of a CPU's vector, so that similar
corpora share compiled kernels and no lane is idle. The constants are choices.
"""

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.kernels.arithmetic import LANES

_FEWEST, _MOST = 24, 104
_TOKENS_PER_SQUARED_TOPIC = 100


def _topics_for_text(n_tokens: float) -> int:
    wanted = np.sqrt(n_tokens / _TOKENS_PER_SQUARED_TOPIC)
    return int(np.clip(LANES * round(wanted / LANES), _FEWEST, _MOST))


def room_for_classes(n_classes: int) -> int:
    """The topics that a fit needs in which each class starts with some of its own."""
    return LANES * int(np.ceil((n_classes + min(1.5 * n_classes, _MOST)) / LANES))


def choose_n_topics(n_tokens: float, n_classes: int) -> int:
    """What so much text has room for. A stream gets this, as it cannot know what will come."""
    return max(_topics_for_text(n_tokens), room_for_classes(n_classes))


def choose_blocks(corpus: Corpus) -> tuple[int, int]:
    """DiscLDA's numbers of class topics and of shared topics."""
    n_topics = _topics_for_text(corpus.counts.sum(dtype=np.float64))
    # Evidence costs classes x (class topics + shared topics) for each word.
    n_shared = int(np.clip(min(n_topics // 4, 300 // corpus.n_classes), 3, 10))
    fewest = 2 if corpus.n_classes <= _MOST else 1
    return int(np.clip((n_topics - n_shared) // corpus.n_classes, fewest, 20)), n_shared
