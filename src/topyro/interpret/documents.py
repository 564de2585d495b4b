"""Where documents stand among the topics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from topyro.interpret.fitted import AnyModel, Fitted, largest, unwrap
from topyro.models.options import check_whole

MAP_SIZE = 2000
# Without this, a document of two words, both of one topic, would be that topic's best example.
_DOUBT_IN_TOKENS = 10
_PERPLEXITY = 30


def typical_documents(
    model: AnyModel,
    documents: Any,
    n: int = 3,
    *,
    topics: int | Sequence[int] | None = None,
) -> pd.DataFrame:
    """The documents that best show each topic, one row for each topic and document.

    They are ranked by the topic's proportion times `length / (length + 10)`, so that a very short
    document does not come first by chance. Empty documents are never listed.

    Returns:
        Columns `topic`, `rank`, `document` (its position in `documents`), `proportion`, `length`
        (in known words) and, where `documents` are texts, `text`.
    """
    fitted = unwrap(model)
    check_whole("n", n)
    numbers = fitted.topic_numbers(topics)
    counts, texts = fitted.read(documents)
    proportions, lengths = fitted.predict(counts).proportions, counts.sum(axis=1)
    rows = [
        (topic, rank, row, proportions[row, topic], float(lengths[row]))
        for topic in numbers
        for rank, row in enumerate(most_typical(proportions[:, topic], lengths, n))
    ]
    table = pd.DataFrame(rows, columns=["topic", "rank", "document", "proportion", "length"])
    table = fitted.with_names(table)
    return table if texts is None else table.assign(text=[texts[row] for row in table["document"]])


def document_map(
    model: AnyModel, documents: Any, *, max_documents: int = MAP_SIZE, seed: int = 0
) -> pd.DataFrame:
    """Places in the plane at which documents of like topics lie close, for a random sample.

    Returns:
        Columns `document` (its position in `documents`), `x` and `y` (from 0 to 1), `topic` (its
        largest) and, for a model with a target, `prediction`.
    """
    fitted = unwrap(model)
    check_whole("max_documents", max_documents)
    counts, _ = fitted.read(documents)
    rows = np.sort(np.random.default_rng(seed).permutation(counts.shape[0])[:max_documents])
    prediction = fitted.predict(counts[rows])
    x, y = embed(prediction.proportions, seed).T
    firsts = np.array([topics[0] for topics in fitted.names.shown])
    topic = firsts[fitted.names.summed(prediction.proportions).argmax(axis=1)]
    table = fitted.with_names(pd.DataFrame({"document": rows, "x": x, "y": y, "topic": topic}))
    if target := fitted.target:
        table["prediction"] = list(target.named(target.decide(prediction.logits)))
    return table


def most_typical(shares: np.ndarray, lengths: np.ndarray, n: int) -> np.ndarray:
    """The `n` documents with the largest `shares`, allowing for the doubt in a short one's."""
    best = largest(shares * lengths / (lengths + _DOUBT_IN_TOKENS), n)
    return best[lengths[best] > 0]


def main_topics(fitted: Fitted, proportions: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The most probable topic of each word of a document that has these `proportions`."""
    return (fitted.result.topics[:, columns].T * proportions).argmax(axis=1)


def embed(proportions: np.ndarray, seed: int = 0) -> np.ndarray:
    """t-SNE under the Hellinger distance, scaled to the unit square."""
    rng = np.random.default_rng(seed)
    if len(proportions) < 4 or proportions.shape[1] < 2:
        return rng.uniform(size=(len(proportions), 2))
    # t-SNE's start divides by the spread of the points, which is 0 if they are all the same.
    points = np.sqrt(proportions) + rng.normal(0, 1e-4, proportions.shape)
    perplexity = min(_PERPLEXITY, (len(points) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=450, angle=0.7, random_state=seed)
    # Its threads spin while they wait for each other, which is slow on a busy machine.
    with threadpool_limits(1):
        places = np.asarray(tsne.fit_transform(points), float)
    return (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-12)
