"""What a fitted model has found: tables, explanations, plots and the report.

Every function takes a fitted `LDA`, `LogisticLDA`, `DiscLDA` or `TextModel`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from topyro.interpret.classes import class_topics, topic_table
    from topyro.interpret.evaluation import HeldOut, evaluate
    from topyro.interpret.words import top_words

__all__ = [
    "HeldOut",
    "class_topics",
    "evaluate",
    "top_words",
    "topic_table",
]

# Each module loads on first use, and pandas, matplotlib or jinja2 with it.
_MODULES = {
    "HeldOut": "evaluation",
    "class_topics": "classes",
    "evaluate": "evaluation",
    "top_words": "words",
    "topic_table": "classes",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
