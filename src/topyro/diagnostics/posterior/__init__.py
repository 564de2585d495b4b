"""Checks of a posterior: whether its chains mixed, and how it does on documents."""
