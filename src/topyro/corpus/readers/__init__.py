"""Read documents and labels from files as people save them, and write tables for spreadsheets."""

from topyro.corpus.readers.documents import Documents
from topyro.corpus.readers.formats import FORMATS
from topyro.corpus.readers.problems import DataFileError, DataFileWarning
from topyro.corpus.readers.read import read_documents
from topyro.corpus.readers.write import table_format, write_table

__all__ = [
    "FORMATS",
    "DataFileError",
    "DataFileWarning",
    "Documents",
    "read_documents",
    "table_format",
    "write_table",
]
