"""Released pickles name the class by this module."""

from topyro.io.documents import Documents

__all__ = ["Documents"]
