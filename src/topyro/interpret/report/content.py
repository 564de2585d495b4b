"""The data that the page's scripts draw, as plain lists and dictionaries."""

from typing import Any

import numpy as np

from topyro.diagnostics import coherence
from topyro.inference.estimation.regression import LEVEL
from topyro.interpret.classes import class_topics, class_words
from topyro.interpret.colours import HIGHLIGHTS, class_colours, palette
from topyro.interpret.documents import MAP_SIZE, embed, main_topics, most_typical
from topyro.interpret.evaluation import Agreement
from topyro.interpret.findings.ownership import Ownership, ownership
from topyro.interpret.fitted import Fitted, largest
from topyro.interpret.history import curves
from topyro.interpret.label_order import order_by_value
from topyro.interpret.report.excerpts import excerpts
from topyro.interpret.report.sample import Sample
from topyro.interpret.words import DEFAULT_WEIGHTS, ranked_words

Record = dict[str, Any]

_WORDS_OF_A_TOPIC = 15
_WORDS_OF_A_CLASS = 12
_TOPICS_OF_A_CLASS = 8
_TOPICS_OF_A_DOCUMENT = 5
_EXAMPLES = 3
_FEW_DOCUMENTS = 4
_FEWEST_COLOURS = 10
_SEARCHABLE_WORDS = 30_000
_POINTS_OF_A_CURVE = 200
_FAINTEST_WEIGHT = 0.002


def page_data(fitted: Fitted, sample: Sample, scores: Agreement | None) -> Record:
    """Everything, with documents named by their position in the sample."""
    found = ownership(fitted)
    topics, classes = _topics(fitted, sample, found), _classes(fitted, sample, found)
    places = embed(sample.proportions[:MAP_SIZE])
    examples = [row for item in topics + classes for row in item["examples"]]
    rows = np.union1d(np.arange(len(places)), np.array(examples, int))
    labels = sorted({name for name in sample.label_names if name is not None})
    return {
        "topics": topics,
        "classes": classes,
        "documents": _documents(fitted, sample, rows),
        "places": np.round(places, 3).tolist(),
        "labels": labels,
        "palette": palette(max(len(classes) + len(labels), len(topics), _FEWEST_COLOURS)),
        "weighted": fitted.weighs_classes,
        "highlights": HIGHLIGHTS,
        "valueOrder": order_by_value(fitted.classes),
        "wordTopics": _word_topics(fitted),
        "curves": _curves(fitted),
        "scores": scores and _scores(scores),
    }


def _topics(fitted: Fitted, sample: Sample, found: Ownership) -> list[Record]:
    rankings = {by: ranked_words(fitted, _WORDS_OF_A_TOPIC, by)[0] for by in DEFAULT_WEIGHTS}
    lengths = sample.counts.sum(axis=1)
    built_for = fitted.estimator.topic_classes_ if fitted.is_disc else [None] * fitted.n_topics
    coherences = coherence(fitted.result.topics, sample.counts) if _has_pairs(sample) else None

    def described(topic: int, column: int) -> list[Any]:
        within = fitted.topic_shares[topic] * fitted.result.topics[topic, column]
        return [fitted.words[column], _short(within), _short(fitted.word_shares[column])]

    return [
        {
            "number": topic,
            "share": _short(fitted.topic_shares[topic]),
            "owner": int(found.owners[topic]),
            "status": found.status[topic],
            "builtFor": None if built_for[topic] is None else str(built_for[topic]),
            "coherence": None if coherences is None else _short(coherences[topic]),
            "words": {
                by: [described(topic, column) for column in columns[topic]]
                for by, columns in rankings.items()
            },
            "classes": _pairs(fitted.class_weights[:, topic], len(fitted.classes)),
            "examples": most_typical(sample.proportions[:, topic], lengths, _EXAMPLES).tolist(),
        }
        for topic in range(fitted.n_topics)
    ]


def _has_pairs(sample: Sample) -> bool:
    return sample.counts.nnz > 0 and min(sample.counts.shape) > 1


def _classes(fitted: Fitted, sample: Sample, found: Ownership) -> list[Record]:
    if len(fitted.classes) == 0:
        return []
    colours = class_colours(fitted)
    words = class_words(fitted.estimator, _WORDS_OF_A_CLASS, vocabulary=fitted.words)
    words = words.drop(columns="p_adjusted")
    topics = class_topics(fitted.estimator, _TOPICS_OF_A_CLASS, n_words=1, effects=found.effects)
    topics = topics[topics["weight"] >= _FAINTEST_WEIGHT].drop(columns="words")
    return [
        {
            "number": number,
            "name": str(label),
            "colour": colours[number],
            "share": _short(np.asarray(fitted.result.class_prior)[number]),
            "words": words[words["class"] == label].drop(columns="class").to_dict("records"),
            "topics": topics[topics["class"] == label].drop(columns="class").to_dict("records"),
            "examples": _class_examples(fitted, sample, number),
            "effects": _effects(found, label),
            "few": _size_if_few(sample, number),
        }
        for number, label in enumerate(fitted.classes)
    ]


def _effects(found: Ownership, label: Any) -> Record | None:
    """The class's largest differences, the confirmed ones first, or None if none were tested."""
    if found.effects is None:
        return None
    table = found.effects[found.effects["term"] == label]
    tested = table.dropna(subset="p_adjusted")
    tested = tested.assign(found=tested["p_adjusted"] < LEVEL, size=tested["estimate"].abs())
    rows = tested.sort_values(["found", "size"], ascending=False)[:_TOPICS_OF_A_CLASS]
    rows = rows.sort_values("estimate", ascending=False)
    return {
        "inside": int(table["n_in_class"].iloc[0]),
        "all": int(table["n_documents"].iloc[0]),
        "rows": rows[["topic", "estimate", "low", "high", "found"]].round(5).to_dict("records"),
    }


def _size_if_few(sample: Sample, number: int) -> int | None:
    """A sample holds every document of so small a class, so the count is that of all given."""
    size = int(np.sum(sample.labels == number))
    return size if 0 < size <= _FEW_DOCUMENTS else None


def _class_examples(fitted: Fitted, sample: Sample, number: int) -> list[int]:
    """The members most like the class in topics; the predicted ones, if no label is a class."""
    members = np.flatnonzero(sample.labels == number)
    if not (sample.labels >= 0).any():
        members = np.flatnonzero(sample.probabilities.argmax(axis=1) == number)
    likeness = np.sqrt(sample.proportions[members]) @ np.sqrt(fitted.class_weights[number])
    return members[most_typical(likeness, sample.counts.sum(axis=1)[members], _EXAMPLES)].tolist()


def _documents(fitted: Fitted, sample: Sample, rows: np.ndarray) -> dict[int, Record]:
    return {
        int(row): {
            "row": int(sample.rows[row]),
            "name": sample.names[row],
            "label": sample.label_names[row],
            "prediction": _pairs(sample.probabilities[row], 1),
            "topics": _pairs(sample.proportions[row], _TOPICS_OF_A_DOCUMENT),
            "pieces": pieces,
        }
        for row, pieces in zip(rows, excerpts(fitted, sample, rows), strict=True)
    }


def _word_topics(fitted: Fitted) -> list[list[str]]:
    """The words that each topic uses more than any other does, for the search to find."""
    columns = largest(fitted.word_shares, _SEARCHABLE_WORDS)
    homes = main_topics(fitted, fitted.topic_shares, columns)
    return [fitted.words[columns[homes == topic]].tolist() for topic in range(fitted.n_topics)]


def _curves(fitted: Fitted) -> list[Record]:
    def thinned(values: list[Any]) -> list[Any]:
        return values[:: -(1 + len(values) // _POINTS_OF_A_CURVE)][::-1]

    return [
        {
            "name": name.replace("held_out", "validation").replace("_", " "),
            "runs": [[stage, thinned(steps), thinned(values)] for stage, steps, values in runs],
        }
        for name, runs in curves(fitted.result.history).items()
    ]


def _scores(scores: Agreement) -> Record:
    bins = np.column_stack([scores.bin_confidence, scores.bin_accuracy, scores.bin_sizes])
    return {"confusion": scores.confusion.tolist(), "bins": bins.tolist()}


def _pairs(weights: np.ndarray, n: int) -> list[tuple[int, float]]:
    """The positions and values of the largest weights, without the faint ones after the first."""
    best = enumerate(largest(weights, n).tolist())
    return [
        (i, _short(weights[i])) for rank, i in best if not rank or weights[i] > _FAINTEST_WEIGHT
    ]


def _short(value: Any) -> float:
    return float(f"{value:.3g}")
