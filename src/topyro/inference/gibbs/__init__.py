"""Gibbs sampling. Start at `method`."""

from topyro.inference.gibbs.method import Gibbs

__all__ = ["Gibbs"]
