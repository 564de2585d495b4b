"""What the first screen says: the themes that matter most, and the headline."""

import itertools
import math
import textwrap
from typing import NamedTuple

import pandas as pd

from topyro.evaluation.sample import unknown_accuracy
from topyro.evaluation.signal import fails_to_predict, lack_of_evidence
from topyro.interpret.fitted import Fitted
from topyro.interpret.report.differences import surest_first
from topyro.interpret.report.records import Record
from topyro.interpret.report.scores import Score
from topyro.targets import Target

_MOST_THEMES = 5
_WORDS_OF_A_THEME = 6
_LONGEST_PASSAGE = 160


class Headline(NamedTuple):
    """A short answer, the sentence behind it, and whether it is a warning."""

    answer: str
    reason: str
    doubtful: bool = False


def headline(fitted: Fitted, target: Target | None, score: Score | None, differs: bool) -> Headline:
    """Whether the texts predict the target. The fit's own test has the first word.

    `differs` says that the page shows a topic that differs with the target.
    """
    if target is None:
        if not fitted.is_theme.any():
            advice = "The topics may be chance groupings of words. More or longer texts may help."
            return Headline("No clear theme was found in these documents.", advice, True)
        reason = "It describes what the documents talk about, and predicts nothing."
        return Headline("The model was fitted without labels.", reason)
    noun = target.noun + "s" * target.several
    aside = fitted.result.sample
    if aside is not None and fails_to_predict(aside):
        if not differs and (why := lack_of_evidence(aside, fitted.names.tested)):
            return Headline(f"There is no evidence that these texts predict the {noun}.", why, True)
        reason = (
            f"In {len(aside.targets):,} documents that the model had not seen, a topic differs "
            f"with the {noun}. That is too little for it to predict clearly better than a guess."
        )
        return Headline(f"The texts say something of the {noun}, but not much.", reason, True)
    if score is None or not score.unseen:
        if why := unknown_accuracy(fitted.result):
            return Headline(f"How well the texts predict the {noun} is not known.", why, True)
        reason = f"That takes documents with known {target.noun}s that the model has not seen."
        return Headline(f"How well the texts predict the {noun} was not tested.", reason, True)
    reason = f"On documents that it had not seen, {score.sentence}"
    if score.beats_guessing:
        return Headline(f"The texts predict the {noun}.", reason)
    if aside is not None and not math.isnan(aside.p_value):
        return Headline(f"The texts say something of the {noun}, but not much.", reason, True)
    return Headline(f"It is not clear that the texts predict the {noun}.", reason, True)


def themes(data: Record) -> list[Record]:
    """Those with the surest findings, so that each question gets a turn, or else the largest.

    Each has its best finding for every question. A leftover is no theme, however much it differs.
    """
    topics = {topic["number"]: topic for topic in data["topics"] if not topic["leftover"]}
    found = _findings(data, topics)
    ranked = {name: [row["topic"] for row in rows] for name, rows in found.items()}
    others = [rows[0] for name, rows in ranked.items() if rows and name != "effects"]
    room = _MOST_THEMES - len(others)
    largest = sorted(topics, key=lambda number: -topics[number]["share"])
    order = [*ranked["effects"][:room], *others, *itertools.chain(*ranked.values()), *largest]
    chosen = list(dict.fromkeys(order))[:_MOST_THEMES]
    return [_theme(data, topics[number], found) for number in chosen]


def not_found(data: Record, target: Target | None, leading: list[Record]) -> list[str]:
    """A sentence for each question that got no finding, since silence would pass for one."""
    claims = {
        "effects": f"differs by {target and target.noun}",
        "by": "differs between the groups",
        "trend": "moves with the date",
    }
    factor = data["wording"] and data["wording"]["name"]
    questions = {
        "wording": f"the words of a theme differ by “{factor}”",
        "correlations": "any two themes go together",
    }
    asked = {name: data[name] for name in claims | questions if data[name]}
    return [
        _no_finding(table, claims[name], name == "trend")
        if name in claims
        else _no_answer(table, questions[name])
        for name, table in asked.items()
        if not any(theme[name] for theme in leading)
    ]


def _no_answer(table: Record, question: str) -> str:
    if table["rows"]:
        return f"There is no clear sign that {question}. More documents might show it."
    return f"Whether {question} was not tested. {table.get('untested', '')}"


def _no_finding(table: Record, claim: str, is_trend: bool) -> str:
    if table["found"] or table.get("peaks"):
        return f"Only what is left over {claim} by more than chance would explain, and no theme."
    if table["tests"]:
        most = min(max(max(row["high"], -row["low"]) for row in table["rows"]), 1)
        unit = ""
        if step := table.get("step"):
            unit = f" per {step}" if is_trend else f", for a rise of {step:.12g},"
        return (
            f"No topic {claim} by more than chance would explain. A difference of up to "
            f"{math.ceil(100 * most)} points{unit} could have been missed."
        )
    return f"There are too few independent documents to tell whether a topic {claim}."


def _findings(data: Record, topics: dict[int, Record]) -> dict[str, list[Record]]:
    """For each question, one clear row of each theme that has any, with the best first."""
    effects, by, trend, wording, pairs = (
        data[name] or {"rows": []} for name in ("effects", "by", "trend", "wording", "correlations")
    )
    lines = _best(trend["rows"], topics, None)
    periods = [period["name"] for period in trend.get("periods", [])]
    differing = _best(effects["rows"], topics, [item["name"] for item in data["classes"]] or None)
    # Only a theme that differs is said to drive, or chance would have two tries.
    drivers = (effects.get("drivers") or {"rows": []})["rows"]
    driving = {row["topic"]: row for row in drivers if row["clear"]}
    differing = [row | {"driver": driving.get(row["topic"])} for row in differing]
    return {
        "effects": sorted(differing, key=lambda row: row["driver"] is None),
        "by": _best(by["rows"], topics, by.get("names")),
        "trend": [_movement(trend, row) for row in lines]
        + _best(trend.get("peaks", []), topics, periods),
        "wording": _best(wording["rows"], topics, wording.get("names")),
        "correlations": _partners(pairs["rows"], topics),
    }


def _partners(pairs: list[Record], topics: dict[int, Record]) -> list[Record]:
    """Clear pairs of themes, each said once. Those that go together come first."""
    rows = _best([row for row in pairs if row["term"] in topics], topics, None)
    rows.sort(key=lambda row: row["estimate"] < 0)
    return [row | {"other": topics[row["term"]]} for row in rows]


def _best(rows: list[Record], topics: dict[int, Record], terms: list[str] | None) -> list[Record]:
    """Clear rows, each of another topic. A term's rises come first, and each term gets a turn."""
    table = pd.DataFrame([row for row in rows if row["clear"] and row["topic"] in topics])
    if table.empty:
        return []
    table = surest_first(table)
    if terms is not None:
        table = table.sort_values("estimate", key=lambda sizes: sizes < 0, kind="stable")
        table = table.drop_duplicates("topic")
        turns = table.groupby("term").cumcount() + len(table) * (table["estimate"] < 0)
        table = table.loc[turns.sort_values(kind="stable").index]
        table = table.assign(name=[terms[term] for term in table["term"]])
    return table.to_dict("records")


def _movement(trend: Record, line: Record) -> Record:
    """A clear line with its ends, if they span half of the movement. Otherwise a peak says more."""
    shares = trend["shares"][line["topic"]]
    known = [each | share for each, share in zip(trend["periods"], shares, strict=True) if share]
    path = [period["share"] * math.copysign(1, line["estimate"]) for period in known]
    if path and path[-1] - path[0] > (max(path) - min(path)) / 2:
        return line | {"ends": [known[0], known[-1]]}
    peaks = [row for row in trend["peaks"] if row["topic"] == line["topic"]]
    peak = max(peaks, key=lambda row: row["estimate"], default=None)
    if peak is None or peak["estimate"] < 0 or not shares[peak["term"]]:
        return line | {"ends": []}
    return peak | {"name": trend["periods"][peak["term"]]["name"]}


def _theme(data: Record, topic: Record, found: dict[str, list[Record]]) -> Record:
    rows = {
        name: next((row for row in each if row["topic"] == topic["number"]), None)
        for name, each in found.items()
    }
    # Beside a finding stand the words of the topic that was measured, which a refit may have moved.
    measured = [data[name]["words"][topic["number"]] for name, row in rows.items() if row]
    words = measured[0] if measured else [word for word, _, _ in topic["words"]["relevance"]]
    passage = topic["passage"] or ""
    if len(passage) > _LONGEST_PASSAGE:
        passage = textwrap.wrap(passage, _LONGEST_PASSAGE, break_on_hyphens=False)[0] + " …"
    rest = {"passage": passage, "words": words[:_WORDS_OF_A_THEME], "stands_out": bool(measured)}
    return topic | rows | rest
