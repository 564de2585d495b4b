"""Measures of topics and of probabilities, and the export of a posterior to ArviZ."""

from topyro.diagnostics.alignment import match_topics
from topyro.diagnostics.arviz_export import to_arviz
from topyro.diagnostics.calibration import CalibrationTable, calibration_error, calibration_table
from topyro.diagnostics.completion import perplexity, split_documents
from topyro.diagnostics.topic_quality import coherence, diversity

__all__ = [
    "CalibrationTable",
    "calibration_error",
    "calibration_table",
    "coherence",
    "diversity",
    "match_topics",
    "perplexity",
    "split_documents",
    "to_arviz",
]
