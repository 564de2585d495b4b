"""The documents that the file holds: as many, and as whole, as its size allows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from topyro.corpus.passages import have_content
from topyro.interpret.decisions.passages import deciding_passages
from topyro.interpret.documents import MAP_SIZE, embed, main_topics
from topyro.interpret.report.documents.excerpts import excerpt, written
from topyro.interpret.report.documents.sample import Sample
from topyro.interpret.report.given import Given
from topyro.interpret.report.records import Record, heaviest, short, size_of
from topyro.interpret.report.shown import Shown
from topyro.interpret.report.tested import Tested

# In characters. The first that leaves room for the examples and for a map is taken.
_LENGTHS = (20_000, 10_000, 5000, 2000, 1000, 500, 200, 50)
_FEWEST_ON_THE_MAP = 300
_TOPICS_OF_A_DOCUMENT = 5
_FAINTEST_TOPIC = 0.02
_LONGEST_CAPTION = 200


class Quoted(NamedTuple):
    """The documents' records, the place there of each entry of the sample, and the length held."""

    documents: list[Record]
    keys: dict[int, int]
    places: list[list[float]]
    longest: int


def quote(
    given: Given, shown: Shown, sample: Sample, tested: Tested | None, needed: set[int], room: int
) -> Quoted:
    """The `needed` entries of the sample, and for the map as many others as fit in `room` bytes."""
    n_map = min(sample.n_random, MAP_SIZE)
    first = sorted(needed.union(range(min(n_map, _FEWEST_ON_THE_MAP))))
    order = first + sorted(set(range(n_map)).difference(first))
    texts = {entry: _quotable(given, sample.rows[entry]) for entry in order}
    captions = _captions(given, sample, tested, texts)
    for longest in _LENGTHS:
        found: dict[int, Record] = {}
        used = 0
        for entry, text in zip(order, _texts(given, shown, sample, texts, longest), strict=True):
            record = captions[entry] | text
            if (used := used + size_of(record)) > room and (
                len(found) >= len(first) or longest != _LENGTHS[-1]
            ):
                break
            found[entry] = record
        if len(found) >= len(first):
            break
    entries = sorted(found)
    n_map = next((entry for entry in range(n_map) if entry not in found), n_map)
    places = np.round(embed(sample.proportions[:n_map]), 3).tolist()
    keys = {entry: key for key, entry in enumerate(entries)}
    return Quoted([found[entry] for entry in entries], keys, places, longest)


def _quotable(given: Given, row: int) -> Any:
    """A text or a list of tokens, masked before it is cut short; or None where there is none."""
    if given.texts is None or not given.quotations:
        return None
    document = given.texts[row]
    if (text := given.shown(written(document))) == written(document):
        return document
    return text if isinstance(document, str) else text.split(" ")


def _texts(
    given: Given, shown: Shown, sample: Sample, texts: dict[int, Any], longest: int
) -> Iterator[Record]:
    shares = shown.summed(sample.proportions)
    for entry, document in texts.items():
        counts, proportions = sample.counts[entry : entry + 1], sample.proportions[entry]
        # In a short text the prior outweighs the words, and would bring topics that have none.
        present = shown.number_of[main_topics(given.fitted, proportions, counts.indices)]
        by_meaning = not counts.nnz and have_content(counts)[0]
        weights = shares[entry] * (np.isin(shown.numbers, present) | by_meaning)
        main = heaviest(weights, _TOPICS_OF_A_DOCUMENT, _FAINTEST_TOPIC)
        topics = [(shown.numbers[line], share) for line, share in main if share]
        coloured = np.isin(shown.number_of, [number for number, _ in topics])
        numbers = np.where(coloured, shown.number_of, -1)
        pieces = []
        if given.quotations:
            pieces = excerpt(given.fitted, document, counts, proportions, numbers, longest)
        yield {
            "topics": topics,
            "length": 0 if document is None else len(written(document)),
            "pieces": pieces,
        }


def _captions(
    given: Given, sample: Sample, tested: Tested | None, texts: dict[int, Any]
) -> list[Record]:
    rows, target, labels = sample.rows, given.target, given.labels
    captions: list[Record] = [
        {
            "row": int(row),
            "name": name[:_LONGEST_CAPTION],
            "cells": [
                given.shown(note[row])[:_LONGEST_CAPTION] for note in given.notes if note[row]
            ],
            "label": None,
            "predicted": None,
            "sure": None,
            "shades": [-1, -1],
        }
        for row, name in zip(rows, given.names(rows), strict=True)
    ]
    if target is None:
        return captions
    logits, trained = sample.logits.copy(), given.exposure.seen[rows]
    if tested is not None and tested.unseen:
        # A document shows the prediction that the table of mistakes counted.
        _, here, there = np.intersect1d(rows, tested.rows, return_indices=True)
        logits[here], trained[here] = tested.logits[there], False
    predicted, confidence = target.decide(logits), target.confidence(logits)
    for entry, shade in enumerate(target.place(predicted).tolist()):
        sure = None if confidence is None else short(confidence[entry])
        captions[entry] |= {"predicted": target.spell(predicted[entry]), "sure": sure}
        captions[entry] |= {"trained": bool(trained[entry]), "shades": [-1, shade]}
    for entry, passage in deciding_passages(given.fitted, texts, target.support(logits)).items():
        captions[entry]["deciding"] = given.shown(passage)
    if labels is not None:
        shades = target.place(labels.values[rows]).tolist()
        for entry in np.flatnonzero(labels.known[rows]).tolist():
            captions[entry]["label"] = target.spell_given(labels, rows[entry])[:_LONGEST_CAPTION]
            captions[entry]["shades"][0] = shades[entry]
    return captions
