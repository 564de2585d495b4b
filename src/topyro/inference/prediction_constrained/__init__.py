"""The default method. Start at `method`; `objective` has its formulas."""

from topyro.inference.prediction_constrained.method import PredictionConstrained

__all__ = ["PredictionConstrained"]
