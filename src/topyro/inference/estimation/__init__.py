"""Findings from documents whose targets shaped nothing that read them (Egami et al. 2022)."""

from topyro.inference.estimation.sample import EstimationSample, TrainingRecord, read_sample
from topyro.inference.estimation.words import WordEvidence

__all__ = ["EstimationSample", "TrainingRecord", "WordEvidence", "read_sample"]
