"""The data that the page's scripts draw, as plain lists and dictionaries."""

from typing import Any

import numpy as np

from topyro.interpret.colours import HIGHLIGHTS, class_colours, palette, ramp
from topyro.interpret.findings.ownership import ownership
from topyro.interpret.findings.tables import by_class
from topyro.interpret.fitted import LEFTOVER_HEADING, Fitted
from topyro.interpret.history import curves
from topyro.interpret.report.columns import Column
from topyro.interpret.report.comparisons import comparisons
from topyro.interpret.report.correlations import correlations_record
from topyro.interpret.report.differences import (
    drivers_record,
    effects_record,
    slopes,
    target_evidence,
)
from topyro.interpret.report.documents.quoted import quote
from topyro.interpret.report.documents.sample import draw_sample
from topyro.interpret.report.given import Given
from topyro.interpret.report.mistakes import grid_record
from topyro.interpret.report.records import Record, round_step, size_of
from topyro.interpret.report.shown import Shown
from topyro.interpret.report.tested import Tested
from topyro.interpret.report.topics import class_records, search_index, topic_records
from topyro.interpret.report.wording import wording_record
from topyro.targets import Target

# In bytes. Documents get what the rest leaves of the whole, and never more than their own limit.
_WHOLE, _DOCUMENTS = 9_400_000, 6_000_000
_FEWEST_COLOURS = 10
_POINTS_OF_A_CURVE = 200
_LONGEST_SETTING = 300


def page_data(
    given: Given,
    tested: Tested | None,
    leading: Tested | None,
    held_out: Any,
    dates: Column | None,
    by: Column | None,
) -> Record:
    """Everything, with documents named by their position in the list of those quoted."""
    fitted, target, shown = given.fitted, given.target, Shown(given.fitted)
    effects, by_topic = _effects(given, shown, leading is not None and leading.is_set_aside)
    grid = target and grid_record(target, tested, held_out)
    if grid and leading and tested:
        grid["leads"] = leading.is_set_aside == tested.is_set_aside
    cells = grid["cells"] if grid else []
    sample = draw_sample(given, np.array([row for cell in cells for row in cell["documents"]]))
    topics = topic_records(given, shown, sample, ownership(fitted, by_topic).merged(shown.lines))
    classes = class_records(given, shown, sample)
    data: Record = comparisons(given, shown, dates, by) | {
        "target": {"noun": target.noun, "given": target.given} if target else {"noun": "label"},
        "wording": wording_record(given, shown, by),
        "correlations": correlations_record(given, shown),
        "topics": topics,
        "leftoverHeading": LEFTOVER_HEADING,
        "classes": classes,
        "classOrder": target.listed if target and target.has_classes else [],
        "shades": _shades(fitted, target) if target else [],
        "effects": effects,
        "grid": grid,
        "index": search_index(shown, topics),
        "palette": palette(max(fitted.n_topics, _FEWEST_COLOURS)),
        "highlights": HIGHLIGHTS,
        "weighted": fitted.weighs_classes,
        "curves": _curves(fitted),
        "settings": _settings(fitted),
    }
    entry_of = {int(row): entry for entry, row in enumerate(sample.rows)}
    lists = [item["examples"] for item in topics + classes]
    for cell in cells:
        cell["documents"] = [entry_of[row] for row in cell["documents"]]
        lists.append(cell["documents"])
    room = min(_WHOLE - size_of(data), _DOCUMENTS)
    quoted = quote(given, shown, sample, tested, set().union(*lists), room)
    for entries in lists:
        entries[:] = map(quoted.keys.__getitem__, entries)
    return data | {
        "documents": quoted.documents,
        "places": quoted.places,
        "longest": quoted.longest,
        "quotations": given.quotations,
    }


def _effects(given: Given, shown: Shown, is_set_aside: bool) -> tuple[Record | None, Any]:
    """The target's effects, and the table for `ownership` if they are not the fit's own."""
    if given.target is None or (found := target_evidence(given, is_set_aside)) is None:
        return None, None
    (evidence, values), target = found, given.target
    drivers = drivers_record(given, shown, evidence, target.outcomes(values))
    rest = {"words": shown.measured_words(evidence), "drivers": drivers}
    if target.step is not None:
        step = round_step(target.step)
        table = slopes(shown.to_test(evidence), values / step)
        if table is None:
            return None, None
        return effects_record(table, shown.numbers, "unseen document") | rest | {"step": step}, None
    members = target.members(values)
    table = by_class(shown.to_test(evidence), members, range(len(target.names)))
    record = (
        effects_record(table, shown.numbers, "unseen document", members) | rest | {"step": None}
    )
    if is_set_aside:
        return record, None
    return record, by_class(
        evidence, members, given.fitted.classes.tolist(), given.fitted.names.merges
    )


def _shades(fitted: Fitted, target: Target) -> list[Record]:
    """The colours of the map, each with its name and its place in the legend."""
    colours, places = class_colours(fitted) or ramp(len(target.names)), np.argsort(target.listed)
    return [
        {"name": name, "colour": colour, "place": place}
        for name, colour, place in zip(target.names, colours, places.tolist(), strict=True)
    ]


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


def _settings(fitted: Fitted) -> list[tuple[str, str]]:
    """Without the scores, which the page gives with their sources."""
    found = []
    for name, value in fitted.estimator.settings_.items():
        text = f"{value:.4g}" if isinstance(value, float) else str(value)
        if "held_out" not in name and name not in ("validation_accuracy", "validation_loss"):
            found.append((name, text[:_LONGEST_SETTING] + "…" * (len(text) > _LONGEST_SETTING)))
    return found
