"""Tables of effects, as the page holds them."""

import warnings

import numpy as np
import pandas as pd

from topyro.evaluation.regression import FEWEST_UNITS, LEVEL
from topyro.evaluation.sample import cautions
from topyro.evaluation.signal import are_mirrored
from topyro.exceptions import FewGroupsWarning, warn
from topyro.interpret.findings.design import with_reader
from topyro.interpret.findings.drivers import TEN_POINTS, fitted_drivers
from topyro.interpret.findings.evidence import Evidence, from_sample
from topyro.interpret.findings.tables import by_term
from topyro.interpret.report.given import Given
from topyro.interpret.report.records import Record, short
from topyro.interpret.report.shown import Shown
from topyro.targets.base import PROBABILITY, STEPS, Outcomes

_MOST_ROWS = 3000
_SUREST_OF_EACH = 8
_NAMES = {"p_adjusted": "p", "share_elsewhere": "elsewhere"}


def target_evidence(given: Given, is_set_aside: bool) -> tuple[Evidence, np.ndarray] | None:
    """The documents that the fit set aside, as in `effects(model)`, or else the new ones."""
    if given.target is None:
        return None
    if is_set_aside and (sample := given.fitted.result.sample) is not None:
        for caution in cautions(given.fitted.result):
            warn(str(caution), type(caution))
        return from_sample(sample), given.target.stored(sample.targets)
    if given.labels is None or given.new is None:
        return None
    values = given.labels.values[given.new.rows]
    return (given.new, values) if given.target.members(values).any() else None


def slopes(evidence: Evidence, values: np.ndarray) -> pd.DataFrame | None:
    """The change in each topic for one unit of `values`, or None where too few bear on it."""
    if np.ptp(values) == 0 or len(np.unique(evidence.clusters)) < FEWEST_UNITS:
        return None
    matrix = np.column_stack([np.ones(len(values)), values - values.mean()])
    return by_term(evidence, with_reader(matrix, evidence), [0])


def drivers_record(
    given: Given, shown: Shown, evidence: Evidence, outcomes: Outcomes
) -> Record | None:
    """How a number or an ordered class moves as a topic takes ten points from the others."""
    tested = given.fitted.names.tested
    if outcomes.unit == PROBABILITY or len(tested) < 2 or np.ptp(outcomes.values) == 0:
        return None
    others = with_reader(np.ones((len(evidence.rows), 1)), evidence)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FewGroupsWarning)  # the page says that none was tested
        table = fitted_drivers(given.fitted, evidence, outcomes, others)
    table = table.assign(topic=shown.places(table["topic"]), term=0)
    table[["estimate", "low", "high"]] *= TEN_POINTS
    record = effects_record(table, shown.numbers, "unseen document")
    # Fine enough for a fiftieth of the outcome's spread.
    decimals = max(int(np.ceil(-np.log10(outcomes.values.std() / 50))), 0)
    unit = " steps" * (outcomes.unit == STEPS)
    return record | {"decimals": decimals, "suffix": unit} if record["rows"] else None


def effects_record(
    table: pd.DataFrame,
    numbers: list[int],
    unit: str,
    members: np.ndarray | None = None,
    level: float = LEVEL,
) -> Record:
    """A table of effects, whose topics and terms are numbered from 0.

    Args:
        table: From `by_class` or `by_term`.
        numbers: What the page calls each topic. Any further ones are hidden.
        unit: What to call one of the documents.
        members: Documents x terms, for a table by class.
        level: The adjusted p-value below which a difference is clear.
    """
    rows = table[table["topic"] < len(numbers)].dropna(subset="p_adjusted")
    rows = rows.rename(columns=_NAMES).assign(clear=rows["p_adjusted"] < level)
    rows["topic"] = np.array(numbers, int)[rows["topic"]]
    # With two sides, one's rise is the other's fall, and is no second test.
    repeats = 2 if members is not None and are_mirrored(members) else 1
    counts = {"tests": len(rows) // repeats, "found": int(rows["clear"].sum()) // repeats}
    if len(rows) > _MOST_ROWS:
        rows = surest_first(rows)
        ranks = (rows.groupby(name).cumcount() for name in ("term", "topic"))
        rows = rows[np.minimum(*ranks) < _SUREST_OF_EACH]
    figures = [name for name in ("estimate", "low", "high", "share", "elsewhere") if name in rows]
    # An estimate of a share near 0 may be below it, which would only puzzle a reader.
    rows = rows.assign(**{name: rows[name].clip(0, 1) for name in figures[3:]})
    rows = rows.filter(["term", "topic", "word", "clear"]).join(
        [rows[figures].map(short, digits=5), rows["p"].map(short)]
    )
    return counts | {
        "n": int(table["n_documents"].iloc[0]),
        "unit": unit,
        "sizes": None if members is None else members.sum(axis=0).tolist(),
        "rows": rows.to_dict("records"),
    }


def untested(reason: str) -> Record:
    """An `effects_record` of tests that could not be made."""
    return {"tests": 0, "found": 0, "rows": [], "untested": reason}


def surest_first(rows: pd.DataFrame) -> pd.DataFrame:
    """The clear ones first, and then by how far the interval lies from 0."""
    least = np.maximum(rows["low"], -rows["high"])
    return rows.iloc[np.lexsort((-least, ~rows["clear"]))]
