"""Variational EM, in passes or on a stream. Start at `method`."""

from topyro.inference.variational_em.method import VariationalEM

__all__ = ["VariationalEM"]
