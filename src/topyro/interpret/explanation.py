"""Why one document got its prediction."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from topyro.corpus.embeddings import passages_read
from topyro.interpret.documents import main_topics
from topyro.interpret.fitted import TINY, AnyModel, Fitted, Vocabulary, largest, unwrap
from topyro.models.options import check_whole
from topyro.text.documents import Span
from topyro.text.overlap import parts

# Each word tried costs a prediction of the whole document, so the work would grow as its square.
_MOST_WORDS_TRIED = 300
_WORDS_IN_A_NAME = 5
_KINDS = ("passage", "topic", "word")


def explain(
    model: AnyModel,
    document: Any,
    n: int | None = 10,
    *,
    label: Any = None,
    vocabulary: Vocabulary = None,
    spans: bool = False,
) -> pd.DataFrame:
    """The topics and words that moved one prediction, found by predicting again without each.

    A word is taken out wherever it stands, and the phrases that hold it go with it. A topic is
    taken out by removing the words for which, in this document, it is the most probable topic.
    Effects do not add up, since the model is not linear in the counts. Of a very long document,
    the 300 most telling words are tried.

    With an encoder, each passage is taken out too, with its words. Those rows come first, with the
    `kind` "passage" and the passage as `words`. Taking out words leaves the passages' vectors.

    Args:
        model: A fitted model with a target.
        document: One row of counts, or one text for a `TextModel`. Give tokens as `[tokens]`.
        n: The most topics, and the most words, to list. None lists all that were tried.
        label: The class or tag to explain. By default, the predicted class or the likeliest tag.
        vocabulary: The word of each column, for a model that does not know them.
        spans: Whether to add a column `spans`, with the `(start, end)` in the text of each place
            where a row's words stand.

    Returns:
        Topics and then words, each in falling order of the size of the effect. The columns are
        `class`, `kind` ("topic" or "word"), `topic`, `words`, `tokens` (how many were removed),
        `effect` (the log-odds of the class with them, less that without), `probability` and
        `probability_without`. Unknown words give no rows. For a number,
        `effect` is the change in the prediction before that is kept within the training targets,
        and the last two are `prediction` and `prediction_without`.
    """
    fitted = unwrap(model, vocabulary)
    fitted.require_target("explain")
    if label is not None:
        fitted.require_classes("label")
    number = None if label is None else fitted.class_number(label)
    if n is not None:
        check_whole("n", n)
    counts, texts = _one_document(fitted, document)
    if spans and texts is None:
        raise ValueError("spans=True needs a TextModel and a text, as counts have no places.")
    whole = fitted.predict(counts)

    word_topics = main_topics(fitted, whole.proportions[0], counts.indices)
    topics, telling = np.unique(word_topics), _by_telling(fitted, counts)
    tried = telling[:_MOST_WORDS_TRIED]
    words = fitted.words[counts.indices]
    named = [telling[word_topics[telling] == topic] for topic in topics] + list(tried[:, None])
    removals = named[: len(topics)] + _with_phrases(words, tried) if fitted.has_phrases else named
    found = fitted.predict(_without(counts, [tried[:0], *removals]))
    name, quantity, values, strengths = fitted.target.explained(found.logits, number)

    table = pd.DataFrame(
        {
            "class": np.repeat(name, len(removals)),
            "kind": np.repeat(["topic", "word"], [len(topics), len(tried)]),
            "topic": np.concatenate([topics, word_topics[tried]]),
            "words": [", ".join(words[entries[:_WORDS_IN_A_NAME]]) for entries in named],
            "tokens": [float(counts.data[entries].sum()) for entries in named],
            "effect": strengths[0] - strengths[1:],
            quantity: values[0],
            f"{quantity}_without": values[1:],
        }
    )
    if spans and texts is not None and fitted.tokeniser is not None:
        places = fitted.tokeniser.spans(texts[0], words)
        table["spans"] = [_places(places, set(words[entries])) for entries in named]
    if fitted.encoder is not None and texts is not None:
        passages = _passage_rows(fitted, texts[0], number)
        table = pd.concat(
            [each for each in (passages[table.columns], table) if len(each)] or [table]
        )
    table = table.iloc[np.lexsort((-table["effect"].abs(), table["kind"].map(_KINDS.index)))]
    return fitted.with_names(table.groupby("kind").head(n or len(table)).reset_index(drop=True))


def _passage_rows(fitted: Fitted, document: Any, number: int | None) -> pd.DataFrame:
    text, places = passages_read(document)
    rest = [f"{text[:start]}\n\n{text[end:]}" for start, end in places]
    said = [text[start:end] for start, end in places]
    given: list[Any] = [text, *rest, *said]
    counts, _ = fitted.read(given if isinstance(document, str) else [t.split() for t in given])
    found, alone = fitted.predict(counts), slice(1 + len(places), None)
    name, quantity, values, strengths = fitted.target.explained(found.logits, number)
    columns = {
        "class": name,
        "kind": "passage",
        "topic": found.proportions[alone].argmax(axis=1),
        "words": said,
        "tokens": counts[alone].sum(axis=1).astype(float),
        "effect": strengths[0] - strengths[1 : alone.start],
        quantity: values[0],
        f"{quantity}_without": values[1 : alone.start],
        "spans": [[place] for place in places],
    }
    return pd.DataFrame(columns)


def _one_document(fitted: Fitted, document: Any) -> tuple[sparse.csr_array, list[Any] | None]:
    if isinstance(document, str):
        document = [document]
    elif sparse.issparse(document) and document.ndim == 1:
        document = document.reshape(1, -1)
    elif np.ndim(document) == 1 and np.asarray(document).dtype.kind in "biuf":
        document = np.asarray(document)[None]
    counts, texts = fitted.read(document)
    if counts.shape[0] != 1:
        raise ValueError(f"explain takes one document, not {counts.shape[0]}. Call it for each.")
    return counts, texts


def _with_phrases(words: np.ndarray, tried: np.ndarray) -> list[np.ndarray]:
    """For each tried entry, itself and the entries of the phrases that hold its word."""
    holders = defaultdict(list)
    for entry, word in enumerate(words):
        for part in {word, *parts(word)}:
            holders[part].append(entry)
    return [np.array(holders[word]) for word in words[tried]]


def _places(spans: list[Span], words: set[str]) -> list[tuple[int, int]]:
    return [(start, end) for start, end, word in spans if word in words and start < end]


def _by_telling(fitted: Fitted, counts: sparse.csr_array) -> np.ndarray:
    """The document's entries, from the word that most favours some topic to the one that least."""
    best = fitted.result.topics[:, counts.indices].max(axis=0)
    lift = np.maximum(best, TINY) / np.maximum(fitted.word_shares[counts.indices], TINY)
    return largest(counts.data * np.log(lift), counts.nnz)


def _without(counts: sparse.csr_array, removals: list[np.ndarray]) -> sparse.csr_array:
    """One copy of the document for each set of stored entries, lacking those."""
    copies = counts[np.zeros(len(removals), int)]
    for start, entries in zip(copies.indptr[:-1], removals, strict=True):
        copies.data[start + entries] = 0
    copies.eliminate_zeros()
    return copies
