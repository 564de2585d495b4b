"""What a fitted model has found: tables, explanations, plots and the report.

Every function takes a fitted `LDA`, `LogisticLDA`, `DiscLDA` or `TextModel`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from topyro.evaluation.scores import HeldOut
    from topyro.interpret.classes import class_topics, class_words, topic_table
    from topyro.interpret.decisions.names import name_topics
    from topyro.interpret.decisions.predictions import prediction_table
    from topyro.interpret.decisions.review import confused_pairs, review
    from topyro.interpret.decisions.threshold import Threshold, precision_threshold
    from topyro.interpret.documents import document_map, typical_documents
    from topyro.interpret.evaluation import evaluate
    from topyro.interpret.explanation import explain
    from topyro.interpret.findings.correlation_plot import plot_correlations
    from topyro.interpret.findings.correlations import topic_correlations
    from topyro.interpret.findings.driver_plot import plot_drivers
    from topyro.interpret.findings.drivers import drivers
    from topyro.interpret.findings.effects import effects
    from topyro.interpret.findings.paragraph import methods_paragraph
    from topyro.interpret.findings.plots import plot_effects, plot_trend
    from topyro.interpret.findings.stability import stability
    from topyro.interpret.findings.trend import trend
    from topyro.interpret.findings.wording import wording
    from topyro.interpret.findings.wording_plot import plot_wording
    from topyro.interpret.plots import (
        plot_calibration,
        plot_class_topics,
        plot_confusion,
        plot_convergence,
        plot_document_map,
        plot_topic_words,
        plot_transform,
    )
    from topyro.interpret.report import write_report
    from topyro.interpret.words import top_words

__all__ = [
    "HeldOut",
    "Threshold",
    "class_topics",
    "class_words",
    "confused_pairs",
    "document_map",
    "drivers",
    "effects",
    "evaluate",
    "explain",
    "methods_paragraph",
    "name_topics",
    "plot_calibration",
    "plot_class_topics",
    "plot_confusion",
    "plot_convergence",
    "plot_correlations",
    "plot_document_map",
    "plot_drivers",
    "plot_effects",
    "plot_topic_words",
    "plot_transform",
    "plot_trend",
    "plot_wording",
    "precision_threshold",
    "prediction_table",
    "review",
    "stability",
    "top_words",
    "topic_correlations",
    "topic_table",
    "trend",
    "typical_documents",
    "wording",
    "write_report",
]

# Each module loads on first use, and pandas, matplotlib or jinja2 with it.
_MODULES = {
    "HeldOut": "evaluation",
    "Threshold": "decisions.threshold",
    "class_topics": "classes",
    "class_words": "classes",
    "confused_pairs": "decisions.review",
    "document_map": "documents",
    "drivers": "findings.drivers",
    "effects": "findings.effects",
    "evaluate": "evaluation",
    "explain": "explanation",
    "methods_paragraph": "findings.paragraph",
    "name_topics": "decisions.names",
    "plot_calibration": "plots",
    "plot_class_topics": "plots",
    "plot_confusion": "plots",
    "plot_convergence": "plots",
    "plot_correlations": "findings.correlation_plot",
    "plot_document_map": "plots",
    "plot_drivers": "findings.driver_plot",
    "plot_effects": "findings.plots",
    "plot_topic_words": "plots",
    "plot_transform": "plots",
    "plot_trend": "findings.plots",
    "plot_wording": "findings.wording_plot",
    "precision_threshold": "decisions.threshold",
    "prediction_table": "decisions.predictions",
    "review": "decisions.review",
    "stability": "findings.stability",
    "top_words": "words",
    "topic_correlations": "findings.correlations",
    "topic_table": "classes",
    "trend": "findings.trend",
    "typical_documents": "documents",
    "wording": "findings.wording",
    "write_report": "report",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
