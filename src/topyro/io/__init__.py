"""Read documents and labels from files as people save them, and write tables for spreadsheets."""

from topyro.io.documents import Documents
from topyro.io.formats import FORMATS
from topyro.io.problems import DataFileError, DataFileWarning
from topyro.io.read import read_documents
from topyro.io.write import table_format, write_table

__all__ = [
    "FORMATS",
    "DataFileError",
    "DataFileWarning",
    "Documents",
    "read_documents",
    "table_format",
    "write_table",
]
