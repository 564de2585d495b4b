"""Variational EM, in passes or on a stream. Start at `method`."""
