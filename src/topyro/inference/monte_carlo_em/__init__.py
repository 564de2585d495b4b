"""Monte Carlo EM for DiscLDA's T. Start at `method`."""

from topyro.inference.monte_carlo_em.method import MonteCarloEM

__all__ = ["MonteCarloEM"]
