"""The order in which a fit meets its documents.

Block 0 is never evidence. Each later block is read by a fit to those before it, so no document is
read by a model that saw its target, and the pooled tests are those of a martingale.
"""

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.corpus.duplicates import fingerprints
from topyro.corpus.splitting import hold_out_by_content

# The last block is read by the fit that is nearest to the final one, and calibrates that.
LAST_SHARE = 0.2
# A rest of under this part of a block is not worth a fit.
_LARGEST_SHARE, _TOO_SMALL = 0.25, 0.41
# More evidence than this would sharpen findings little, and leave less to choose the topics on.
_ENOUGH_EVIDENCE = 3000
# The labels that it takes to tell whether the classes word the themes alike.
_FIRST_FOR_A_CLASS = 20


def bounded(share: float, n_labelled: int, n_classes: int) -> float:
    """A default `share`, less what a large corpus can do without or a small one cannot spare."""
    most = min(_ENOUGH_EVIDENCE, n_labelled - _FIRST_FOR_A_CLASS * n_classes) / max(n_labelled, 1)
    return min(share, max(most, LAST_SHARE))


def assign_blocks(
    corpus: Corpus, strata: np.ndarray, share: float, in_sequence: bool
) -> np.ndarray:
    """Each document's block. They are stratified, keep groups whole, and go by content."""
    blocks = np.zeros(len(corpus), int)
    if not share:
        return blocks
    n_earlier = in_sequence * int(np.ceil((share - LAST_SHARE) / _LARGEST_SHARE - _TOO_SMALL))
    marks, later = fingerprints(corpus.counts), np.ones(len(corpus), bool)
    for rest in np.linspace(share, LAST_SHARE, max(n_earlier, 0) + 1):
        later &= hold_out_by_content(marks, strata, rest, corpus.groups)
        blocks += later
    return blocks
