"""What a fitted model has found: tables, explanations, plots and the report.

Every function takes a fitted `LDA`, `LogisticLDA`, `DiscLDA` or `TextModel`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from topyro.interpret.classes import class_topics, class_words, topic_table
    from topyro.interpret.documents import document_map, typical_documents
    from topyro.interpret.evaluation import HeldOut, evaluate
    from topyro.interpret.explanation import explain
    from topyro.interpret.findings.effects import effects
    from topyro.interpret.findings.plots import plot_effects, plot_trend
    from topyro.interpret.findings.stability import stability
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
    "class_topics",
    "class_words",
    "document_map",
    "effects",
    "evaluate",
    "explain",
    "plot_calibration",
    "plot_class_topics",
    "plot_confusion",
    "plot_convergence",
    "plot_document_map",
    "plot_effects",
    "plot_topic_words",
    "plot_transform",
    "plot_trend",
    "stability",
    "top_words",
    "topic_table",
    "typical_documents",
    "write_report",
]

# Each module loads on first use, and pandas, matplotlib or jinja2 with it.
_MODULES = {
    "HeldOut": "evaluation",
    "class_topics": "classes",
    "class_words": "classes",
    "document_map": "documents",
    "effects": "findings.effects",
    "evaluate": "evaluation",
    "explain": "explanation",
    "plot_calibration": "plots",
    "plot_class_topics": "plots",
    "plot_confusion": "plots",
    "plot_convergence": "plots",
    "plot_document_map": "plots",
    "plot_effects": "findings.plots",
    "plot_topic_words": "plots",
    "plot_transform": "plots",
    "plot_trend": "findings.plots",
    "stability": "findings.stability",
    "top_words": "words",
    "topic_table": "classes",
    "typical_documents": "documents",
    "write_report": "report",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
