"""Heads: from a document's topics to scores."""

from topyro.models.heads.linear import Head, SoftmaxHead, UnitSphereHead

__all__ = ["Head", "SoftmaxHead", "UnitSphereHead"]
