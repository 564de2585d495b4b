"""The predictions that the report judges the model by."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from topyro.evaluation.sample import unknown_accuracy
from topyro.evaluation.scores import HeldOut
from topyro.evaluation.signal import FEWEST_FOR_SIGNAL, fails_to_predict
from topyro.interpret.report.given import Given
from topyro.targets import Target

_MOST_UNPROVEN = 4000
# `evaluate` also scores the few documents that are empty, or duplicates of training ones.
_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Tested:
    """Labelled documents and their predictions, one row for each.

    Attributes:
        rows: Its place among those given, or -1 for one that only the model remembers.
        values: Its label, as the `Target` reads it.
        logits: The prediction.
        source: What the documents are, for a caption.
        unseen: Whether their labels played no part in those predictions.
        clusters: Equal where documents are not independent, if that is known.
        is_set_aside: Whether they are the documents that the fit set aside.
    """

    rows: np.ndarray
    values: np.ndarray
    logits: np.ndarray
    source: str
    unseen: bool
    clusters: np.ndarray | None = None
    is_set_aside: bool = False


def choose_tested(given: Given, target: Target) -> Tested | None:
    """New documents, or those that the fit set aside, or failing both any that have a label."""
    aside, labels, new = _set_aside(given, target), given.labels, given.new
    fewest = 1 if aside is None else max(int(np.sum(aside.rows >= 0)), FEWEST_FOR_SIGNAL)
    if labels is not None and new is not None and len(new.rows) >= fewest:
        rows, source = new.rows, "documents that the model had not seen"
    elif aside is not None or labels is None or not labels.known.any():
        return aside
    elif unknown_accuracy(given.fitted.result):
        return None  # its few labels would all come out right
    else:
        new, source = None, "of the documents given, which the model may have learnt from"
        rows = np.random.default_rng(0).permutation(np.flatnonzero(labels.known))[:_MOST_UNPROVEN]
    if not target.members(labels.values[rows]).any():
        return aside
    logits, source = given.predict(rows).logits, f"{len(rows):,} {source}"
    clusters = None if new is None else new.clusters
    return Tested(rows, labels.values[rows], logits, source, new is not None, clusters)


def choose_leading(
    given: Given, tested: Tested | None, asked: HeldOut | None, stored: HeldOut | None
) -> tuple[Tested | None, HeldOut | None]:
    """The one set of documents that the first screen quotes, and their score if it is known.

    A score of documents that the page lacks gives way, unless it was `asked` for.
    """
    held_out, target = asked or stored, given.target
    if target is None or tested is None or (aside := _set_aside(given, target)) is None:
        return tested, held_out
    if held_out is not None:
        pair = map(target.as_scored, (aside.values, target.decide(aside.logits)))
        is_same = np.isclose(target.metrics[0].function(*pair), held_out.measures[0].value, 1e-4)
        if is_same and len(aside.rows) == held_out.n_documents:
            return aside, held_out
        if not tested.is_set_aside and _NEARLY_ALL <= len(tested.rows) / held_out.n_documents <= 1:
            return tested, held_out
    if asked is not None or fails_to_predict(given.fitted.result.sample):
        return aside, asked
    return max(aside, tested, key=lambda each: len(each.rows)), None


def _set_aside(given: Given, target: Target) -> Tested | None:
    if (sample := given.fitted.result.sample) is None:
        return None
    values, labels = target.stored(sample.targets), given.labels
    places = defaultdict(list)
    for row in np.flatnonzero(given.exposure.set_aside):
        places[given.exposure.fingerprints[row]].append(row)
    rows = np.full(len(values), -1)
    for entry, fingerprint in enumerate(sample.fingerprints):
        # Copies may differ in their labels, and a file may have been relabelled since the fit.
        for place, row in enumerate(places[fingerprint]):
            if labels is None or target.same(labels.values[row], values[entry]):
                rows[entry] = places[fingerprint].pop(place)
                break
    source = f"{len(rows):,} documents that were set aside, unseen by the model"
    return Tested(rows, values, sample.logits.astype(float), source, True, sample.clusters, True)
