"""The generative programs."""

from topyro.models.programs.generative import (
    disc_program,
    logistic_program,
    sample_assignments,
    sample_labels,
    sample_proportions,
    sample_topics,
    sample_words,
)

__all__ = [
    "disc_program",
    "logistic_program",
    "sample_assignments",
    "sample_labels",
    "sample_proportions",
    "sample_topics",
    "sample_words",
]
