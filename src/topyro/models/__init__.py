"""NumPyro programs and guides, the parts to build variants from, and simulation."""

from topyro.models.programs.generative import (
    mean_assignments,
    program,
    sample_assignments,
    sample_labels,
    sample_proportions,
    sample_topics,
    sample_words,
)
from topyro.models.programs.guides import (
    fit_documents,
    guide,
    guide_assignments,
    guide_head,
    guide_proportions,
    guide_topics,
    guide_transform,
)
from topyro.models.programs.plates import each_document, each_token
from topyro.models.simulation import Simulation, simulate

logistic_program = disc_program = program
logistic_guide = disc_guide = guide

__all__ = [
    "Simulation",
    "disc_guide",
    "disc_program",
    "each_document",
    "each_token",
    "fit_documents",
    "guide",
    "guide_assignments",
    "guide_head",
    "guide_proportions",
    "guide_topics",
    "guide_transform",
    "logistic_guide",
    "logistic_program",
    "mean_assignments",
    "program",
    "sample_assignments",
    "sample_labels",
    "sample_proportions",
    "sample_topics",
    "sample_words",
    "simulate",
]
