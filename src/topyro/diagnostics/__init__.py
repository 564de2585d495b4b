"""Measures of topics and of probabilities."""

from topyro.diagnostics.alignment import match_topics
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
]
