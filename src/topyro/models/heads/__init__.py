"""Heads: from a document's topics to scores."""
