"""Gibbs sampling. Start at `method`."""
