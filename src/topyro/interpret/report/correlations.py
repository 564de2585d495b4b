"""Which topics go together, for a model that lets them."""

import numpy as np
import pandas as pd

from topyro.interpret.findings.correlations import shown_pairs, topic_correlations
from topyro.interpret.report.differences import effects_record, untested
from topyro.interpret.report.given import Given, without_routine_warnings
from topyro.interpret.report.records import Record
from topyro.interpret.report.shown import Shown


def correlations_record(given: Given, shown: Shown) -> Record | None:
    """A row's term is the number of its other topic."""
    model = given.fitted.estimator.model_
    if not model.proportions.correlates:
        return None
    covariates = given.covariates if model.n_covariates else None
    options = {"groups": given.groups, "vocabulary": given.fitted.words}
    try:
        with without_routine_warnings():
            table = shown_pairs(
                topic_correlations(given.model, given.counts, covariates, **options)
            )
    except ValueError as reason:  # too few topics or documents, which is no reason to have no page
        return untested(given.shown(str(reason)))
    if table.empty:
        return untested("Only one topic is shown.")
    topics, others = shown.places(table["topic"]), shown.places(table["other"])
    rows = table.assign(topic=topics, term=np.array(shown.numbers)[others])
    words = pd.concat([table["words"], table["other_words"]])
    return effects_record(rows, shown.numbers, "document") | {
        "words": shown.words_beside(np.r_[topics, others], words),
        "heldFixed": [] if covariates is None else list(given.fitted.estimator.covariates_.names),
    }
