"""Findings that come with evidence: effects, ownership and stability."""
