"""Comparing numbers of topics on documents that the fits have not seen."""
