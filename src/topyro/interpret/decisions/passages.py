"""The passage that speaks most for each of many predictions."""

from typing import Any

import numpy as np

from topyro.corpus.embeddings import passages_read
from topyro.interpret.fitted import Fitted
from topyro.targets.base import Support
from topyro.text.markup import plain

# Each passage costs a prediction.
_MOST_PASSAGES = 20_000


def deciding_passages(fitted: Fitted, documents: dict[int, Any], score: Support) -> dict[int, str]:
    """By row, for the first `documents` that have several passages, each read by itself.

    It is empty for a model without an encoder.
    """
    rows: list[int] = []
    said: list[str] = []
    given: list[Any] = []
    for row, document in documents.items() if fitted.encoder is not None else ():
        text, places = passages_read(document or "")
        if len(places) > 1:
            found = [text[start:end] for start, end in places]
            rows += [row] * len(found)
            said += found
            given += found if isinstance(document, str) else [each.split() for each in found]
        if len(rows) > _MOST_PASSAGES:
            break
    if not rows:
        return {}
    scores = score(fitted.predict(fitted.read(given)[0]).logits, np.array(rows))
    return {rows[place]: " ".join(plain(said[place]).split()) for place in np.argsort(scores)}
