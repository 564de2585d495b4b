"""Stochastic variational inference. Start at `method`."""
