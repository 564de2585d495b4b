"""What the first screen says: the headline, and the surest findings."""

import math
from typing import NamedTuple

import pandas as pd

from topyro.evaluation.sample import unknown_accuracy
from topyro.evaluation.signal import fails_to_predict, lack_of_evidence
from topyro.interpret.fitted import Fitted
from topyro.interpret.report.differences import surest_first
from topyro.interpret.report.records import Record
from topyro.interpret.report.scores import Score
from topyro.targets import Target

_MOST_FINDINGS = 4
_LARGEST_TOPICS = 5
_WORDS_IN_A_TITLE = 3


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
        reason = "The model was fitted without labels, so it predicts nothing."
        if not fitted.is_theme.any():
            advice = "The topics may be chance groupings of words. More or longer texts may help."
            return Headline("No clear theme was found in these documents.", advice, True)
        return Headline("These are the topics that the documents talk about.", reason)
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


def findings(data: Record) -> Record:
    """The few surest rows of each table of effects, with names in place of numbers.

    A leftover is no finding, however much it differs.
    """
    given = {topic["number"]: topic for topic in data["topics"] if not topic["leftover"]}
    effects, by, trend = (data[name] or {"rows": []} for name in ("effects", "by", "trend"))
    periods = [period["name"] for period in trend.get("periods", [])]
    found = {
        "by": _best(by, by["rows"], 1, by.get("names"), given),
        "trend": _best(trend, trend["rows"], 1, None, given),
    }
    peaks = [] if found["trend"] else trend.get("peaks", [])
    found["peak"] = _best(trend, peaks, 1, periods, given)
    if not effects["rows"]:
        found["by"] = _best(by, by["rows"], 2, by.get("names"), given)
    room = _MOST_FINDINGS - sum(map(len, found.values()))
    names = [item["name"] for item in data["classes"]] or None
    found["target"] = _best(effects, effects["rows"], room, names, given)
    return found


def not_found(data: Record, target: Target | None, found: Record) -> list[str]:
    """A sentence for each question that got no finding, since silence would pass for one."""
    asked = [
        (data["effects"], found["target"], f"differs by {target and target.noun}"),
        (data["by"], found["by"], "differs between the groups"),
        (data["trend"], found["trend"] + found["peak"], "moves with the date"),
    ]
    return [_no_finding(table, claim) for table, rows, claim in asked if table and not rows]


def _no_finding(table: Record, claim: str) -> str:
    if table["found"] or table.get("peaks"):
        return f"Only what is left over {claim} by more than chance would explain, and no theme."
    if table["tests"]:
        most = min(max(max(row["high"], -row["low"]) for row in table["rows"]), 1)
        unit = f", for a rise of {table['step']:.12g}," if table.get("step") else ""
        return (
            f"No topic {claim} by more than chance would explain. A difference of up to "
            f"{math.ceil(100 * most)} points{unit} could have been missed."
        )
    return f"There are too few independent documents to tell whether a topic {claim}."


def largest_topics(data: Record) -> list[Record]:
    """For a report that has no tested difference to lead with."""
    themes = [topic for topic in data["topics"] if not topic["leftover"]]
    topics = sorted(themes, key=lambda topic: -topic["share"])[:_LARGEST_TOPICS]
    return [topic | {"title": _title(topic)} for topic in topics]


def _best(
    record: Record, rows: list[Record], n: int, terms: list[str] | None, themes: dict[int, Record]
) -> list[Record]:
    """Clear rows, each of another topic. A term's rises come first, and each term gets a turn."""
    table = pd.DataFrame([row for row in rows if row["clear"] and row["topic"] in themes])
    if table.empty:
        return []
    table = surest_first(table)
    if terms is not None:
        table = table.sort_values("estimate", key=lambda sizes: sizes < 0, kind="stable")
        table = table.drop_duplicates("topic")
        turns = table.groupby("term").cumcount() + len(table) * (table["estimate"] < 0)
        table = table.loc[turns.sort_values(kind="stable").index]
        table = table.assign(term=[terms[term] for term in table["term"]])
    titles = [
        themes[k]["name"] or ", ".join(record["words"][k][:_WORDS_IN_A_TITLE])
        for k in table["topic"]
    ]
    table = table.assign(
        number=table["topic"],
        title=titles,
        passage=[themes[k]["passage"] or "" for k in table["topic"]],
    )
    return table[:n].to_dict("records")


def _title(topic: Record) -> str:
    words = topic["words"]["relevance"][:_WORDS_IN_A_TITLE]
    return topic["name"] or ", ".join(word for word, _, _ in words)
