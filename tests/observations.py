"""What a user can see of a saved model besides its predictions, through documented names alone."""

from contextlib import suppress

import numpy as np

from topyro import interpret

ARRAYS = ("components_", "doc_topic_prior_", "class_prior_", "transform_matrix_", "thresholds_")
SITES = ("head_params_", "prevalence_params_")


def digest(array):
    """The shape, and sums that change with the values and with their order."""
    values = np.asarray(array, np.float64)
    weights = np.cos(np.arange(values.size))
    return [*values.shape, values.sum(), values.ravel() @ weights]


def observe(model):
    """A flat dict of lists, each of numbers or of strings."""
    inner = getattr(model, "estimator_", model)
    arrays = {name: getattr(inner, name, None) for name in ARRAYS}
    for name in SITES:
        arrays |= {f"site {site}": value for site, value in getattr(inner, name, {}).items()}
    if (posterior := inner.result_.posterior) is not None:
        arrays |= {f"draws of {name}": value for name, value in posterior.draws.items()}
        arrays |= {f"statistic {name}": value for name, value in posterior.stats.items()}
    seen = {name: digest(value) for name, value in arrays.items() if value is not None}
    seen["iterations"] = [inner.n_iter_]
    if hasattr(inner, "classes_"):
        seen["classes"] = list(map(repr, inner.classes_.tolist()))
    topics = interpret.topic_table(model, 3, all_topics=True)
    seen |= {f"topics' {name}": topics[name].tolist() for name in ("name", "hidden", "share")}
    with suppress(ValueError):  # if no documents were set aside
        effects = interpret.effects(model)
        effects = effects[effects["topic"] >= 0].sort_values(["term", "topic"])
        seen["effects"] = effects["estimate"].tolist()
        seen["findings"] = (effects["p_adjusted"] < 0.05).tolist()
    if (scores := getattr(model, "held_out_", None)) is not None:
        seen["held-out documents"] = [scores.n_documents]
        if getattr(scores, "confusion", None) is not None:
            seen["held-out confusion"] = digest(scores.confusion)
            seen["held-out accuracy"] = [scores.accuracy, scores.baseline_accuracy]
        for each in scores.measures:
            figures = [each.value, each.low, each.high, each.baseline]
            seen.setdefault(f"held-out {each.name}", figures)
    return seen
