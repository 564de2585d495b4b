"""Checked counts and labels, fixed-shape layouts, and file readers."""
