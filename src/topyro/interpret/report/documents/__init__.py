"""The documents that the page holds."""
