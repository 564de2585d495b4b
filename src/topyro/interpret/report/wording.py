"""The words that each level of the model's `content` prefers within a topic."""

import pandas as pd

from topyro.interpret.findings.levels import column_in, content_of
from topyro.interpret.findings.wording import wording
from topyro.interpret.report.columns import Column
from topyro.interpret.report.differences import effects_record, untested
from topyro.interpret.report.given import Given, without_routine_warnings
from topyro.interpret.report.records import Record
from topyro.interpret.report.shown import Shown

_WORDS_OF_A_LEVEL = 10


def wording_record(given: Given, shown: Shown, by: Column | None) -> Record | None:
    """Its terms are the levels. A model without `content` has none."""
    if (name := content_of(given.fitted)) is None:
        return None
    levels = None if given.covariates is None else column_in(given.covariates, name)
    if levels is None and by is not None and by.name == name:
        levels = by.values
    if levels is None:
        return untested(f"The report was not given the column “{name}”.") | {"name": name}
    options = {"groups": given.groups, "unseen": given.vouched, "vocabulary": given.fitted.words}
    try:
        with without_routine_warnings():
            table = wording(given.model, given.counts, levels, n_words=_WORDS_OF_A_LEVEL, **options)
    except ValueError as reason:  # these documents cannot tell, which is no reason to have no page
        return untested(given.shown(str(reason))) | {"name": name}
    if table.empty:
        return untested("No word is common enough in these documents.") | {"name": name}
    terms, names = pd.factorize(table["level"].map(str), sort=True)
    table = table.assign(topic=shown.places(table["topic"]), term=terms)
    rows = table.groupby(["topic", "term"]).head(_WORDS_OF_A_LEVEL)
    unit = "document" if given.target is None else "unseen document"
    return effects_record(rows, shown.numbers, unit) | {
        "name": name,
        "names": list(map(given.shown, names)),
        "tests": int(table["n_tests"].iloc[0]),
        "words": shown.words_beside(table["topic"], table["words"]),
    }
