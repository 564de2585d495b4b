"""What the page says of each topic and each class, and the index of its search."""

from typing import Any

import numpy as np

from topyro.diagnostics import coherence
from topyro.interpret.classes import class_words
from topyro.interpret.colours import class_colours
from topyro.interpret.documents import most_typical
from topyro.interpret.findings.ownership import EMPTY, Ownership
from topyro.interpret.fitted import TINY, largest
from topyro.interpret.passages import best_passages
from topyro.interpret.report.documents.excerpts import written
from topyro.interpret.report.documents.sample import Sample
from topyro.interpret.report.given import Given
from topyro.interpret.report.records import Record, heaviest, short
from topyro.interpret.report.shown import Shown
from topyro.interpret.words import DEFAULT_WEIGHTS, ranked_rows

_WORDS_OF_A_TOPIC = 15
_WORDS_OF_A_CLASS = 10
_MOST_LISTED = 8
_EXAMPLES = 3
_FEW_DOCUMENTS = 4
_TEXTS_TO_JUDGE_BY, _WORDS_TO_JUDGE_BY = 100, 5
_FAINTEST_WEIGHT = 0.005
_SEARCHABLE_WORDS = 50_000
# A search finds the topics in which a word has this part of its greatest weight, and of its uses.
_PART_OF_THE_WEIGHT, _PART_OF_THE_USES = 0.05, 0.01
_MOST_SEARCH_ENTRIES = 120_000


def topic_records(given: Given, shown: Shown, sample: Sample, found: Ownership) -> list[Record]:
    """One for each shown topic. Its examples are entries of the sample."""
    fitted, lengths = shown.fitted, sample.counts.sum(axis=1)
    rankings = {
        by: ranked_rows(fitted, shown.words, _WORDS_OF_A_TOPIC, by, None)[0]
        for by in DEFAULT_WEIGHTS
    }
    has_pairs = sample.counts.nnz > 0 and min(sample.counts.shape) > 1
    described = shown.words * fitted.describes if fitted.describes.sum() > 10 else shown.words
    coherences = coherence(described + TINY, sample.counts) if has_pairs else None
    shares, of_classes = shown.summed(sample.proportions), shown.summed(fitted.class_weights)
    passages = []
    if given.texts is not None and given.quotations and not _are_word_lists(given.texts):
        passages = best_passages(fitted, given.texts, shown.lines, given.mask)

    def word(line: int, column: int) -> tuple[str, float, float]:
        weight = shown.words[line, column]
        uses = shown.shares[line] * weight / max(fitted.word_shares[column], TINY)
        return fitted.words[column], short(weight), short(min(uses, 1))

    return [
        {
            "number": topics[0],
            "parts": topics,
            "name": fitted.names.names[topics[0]] or None,
            "share": round(float(shown.shares[line]), 6),
            "leftover": not fitted.is_theme[topics[0]],
            "support": short(value) if np.isfinite(value := fitted.support(topics)) else None,
            "passage": passages[line] if passages else None,
            "owner": int(found.owners[line]),
            "status": found.status[line],
            "builtFor": _built_for(shown, topics),
            "coherence": None if coherences is None else short(coherences[line]),
            "words": {
                by: [word(line, column) for column in columns[line]]
                for by, columns in rankings.items()
            },
            "classes": heaviest(of_classes[:, line], _MOST_LISTED, _FAINTEST_WEIGHT),
            "examples": most_typical(shares[:, line], lengths, _EXAMPLES).tolist(),
        }
        for line, topics in enumerate(shown.lines)
    ]


def _are_word_lists(texts: list[Any]) -> bool:
    """Whether the texts are bags of words in alphabetical order, of which no passage reads."""
    lists = [written(text).split() for text in texts[:_TEXTS_TO_JUDGE_BY]]
    in_order = [words == sorted(words) for words in lists if len(words) >= _WORDS_TO_JUDGE_BY]
    return sum(in_order) > 0.9 * len(lists)


def _built_for(shown: Shown, topics: list[int]) -> str | None:
    if not shown.fitted.is_disc:
        return None
    classes = {shown.fitted.estimator.topic_classes_[topic] for topic in topics}
    return None if len(classes) > 1 or None in classes else str(classes.pop())


def class_records(given: Given, shown: Shown, sample: Sample) -> list[Record]:
    """One for each class or tag. Its examples are entries of the sample."""
    fitted, target = given.fitted, given.target
    if target is None or len(fitted.classes) == 0:
        return []
    words = class_words(given.model, _WORDS_OF_A_CLASS, vocabulary=fitted.words)
    words = words.assign(
        here=words["probability"].map(short), elsewhere=words["probability_elsewhere"].map(short)
    )[["class", "word", "here", "elsewhere", "evidence"]]
    members = np.zeros((len(sample.rows), len(fitted.classes)), bool)
    if given.labels is not None:
        members = target.members(given.labels.values[sample.rows])
    # A sample holds every document of a small class, so this is its size among all those given.
    sizes = members.sum(axis=0).tolist()
    if not members.any():
        members = target.members(target.decide(sample.logits))
    colours, weights = class_colours(fitted), shown.summed(fitted.class_weights)
    likeness = np.sqrt(sample.proportions) @ np.sqrt(fitted.class_weights.T)
    lengths = sample.counts.sum(axis=1)
    return [
        {
            "number": number,
            "name": str(label),
            "colour": colours[number],
            "share": short(target.class_shares[number]),
            "words": words[words["class"] == label].drop(columns="class").to_dict("records"),
            "topics": [
                (shown.numbers[line], weight)
                for line, weight in heaviest(weights[number], _MOST_LISTED, _FAINTEST_WEIGHT)
            ],
            "examples": most_typical(
                likeness[:, number], lengths * members[:, number], _EXAMPLES
            ).tolist(),
            "few": sizes[number] if 0 < sizes[number] <= _FEW_DOCUMENTS else None,
        }
        for number, label in enumerate(fitted.classes)
    ]


def search_index(shown: Shown, topics: list[Record]) -> Record:
    """For each word, the topics in which it weighs most, each followed by that weight in ppm."""
    fitted = shown.fitted
    column_of = {word: column for column, word in enumerate(fitted.words)}
    listed = np.zeros(shown.words.shape, bool)
    for line, topic in enumerate(topics):
        listed[line, [column_of[row[0]] for rows in topic["words"].values() for row in rows]] = True
    columns = largest(fitted.word_shares, _SEARCHABLE_WORDS)
    columns = np.union1d(columns, np.flatnonzero(listed.any(axis=0)))
    # An empty topic is all smoothing, which would outweigh every true use of a rare word.
    filled = np.array([topic["status"] != EMPTY for topic in topics])
    weights = shown.words[:, columns]
    uses = weights * (shown.shares * filled)[:, None].astype(np.float32)
    counted = weights * (uses >= _PART_OF_THE_USES * fitted.word_shares[columns])
    parts = counted / np.maximum(counted.max(axis=0), TINY)
    kept = parts >= _PART_OF_THE_WEIGHT
    if kept.sum() > _MOST_SEARCH_ENTRIES:
        kept = parts >= np.sort(parts[kept])[-_MOST_SEARCH_ENTRIES]
    kept |= listed[:, columns]
    numbers, found = np.array(shown.numbers), np.flatnonzero(kept.any(axis=0))
    entries = []
    for place in found:
        lines = np.flatnonzero(kept[:, place])
        pairs = np.column_stack([numbers[lines], np.ceil(1e6 * weights[lines, place])])
        entries.append(pairs.astype(int).ravel().tolist())
    return {"words": fitted.words[columns[found]].tolist(), "uses": entries}
