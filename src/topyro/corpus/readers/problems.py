"""Released pickles name the classes by this module."""

from topyro.io.problems import DataFileError, DataFileWarning

__all__ = ["DataFileError", "DataFileWarning"]
