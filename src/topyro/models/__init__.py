"""NumPyro programs and guides, the parts to build variants from, and simulation."""

from topyro.models.global_factors import guide_head, guide_topics, guide_transform
from topyro.models.guides import (
    disc_guide,
    fit_documents,
    guide_assignments,
    guide_proportions,
    logistic_guide,
)
from topyro.models.plates import each_document, each_token
from topyro.models.programs.generative import (
    disc_program,
    logistic_program,
    mean_assignments,
    sample_assignments,
    sample_labels,
    sample_proportions,
    sample_topics,
    sample_words,
)
from topyro.models.simulation import Simulation, simulate

__all__ = [
    "Simulation",
    "disc_guide",
    "disc_program",
    "each_document",
    "each_token",
    "fit_documents",
    "guide_assignments",
    "guide_head",
    "guide_proportions",
    "guide_topics",
    "guide_transform",
    "logistic_guide",
    "logistic_program",
    "mean_assignments",
    "sample_assignments",
    "sample_labels",
    "sample_proportions",
    "sample_topics",
    "sample_words",
    "simulate",
]
