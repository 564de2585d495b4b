"""Stochastic variational inference. Start at `method`."""

from topyro.inference.svi.method import SVI

__all__ = ["SVI"]
