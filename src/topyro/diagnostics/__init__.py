"""Measures of topics and of probabilities, and checks of a posterior, here and in ArviZ."""

from topyro.diagnostics.alignment import match_topics
from topyro.diagnostics.arviz_export import to_arviz
from topyro.diagnostics.calibration import CalibrationTable, calibration_error, calibration_table
from topyro.diagnostics.choosing.plot import plot_topic_choice
from topyro.diagnostics.choosing.table import choose_topics
from topyro.diagnostics.completion import perplexity, split_documents
from topyro.diagnostics.posterior.held_out import Elpd, held_out_elpd
from topyro.diagnostics.posterior.word_checks import WordCheck, check_words
from topyro.diagnostics.topic_quality import coherence, diversity, exclusivity

__all__ = [
    "CalibrationTable",
    "Elpd",
    "WordCheck",
    "calibration_error",
    "calibration_table",
    "check_words",
    "choose_topics",
    "coherence",
    "diversity",
    "exclusivity",
    "held_out_elpd",
    "match_topics",
    "perplexity",
    "plot_topic_choice",
    "split_documents",
    "to_arviz",
]
