"""Read documents and labels from files as people save them, and write tables for spreadsheets."""

from topyro.exceptions import DataFileWarning
from topyro.io.documents import Documents
from topyro.io.kept import typed_columns
from topyro.io.problems import DataFileError
from topyro.io.read import FORMATS, read_documents, read_pieces
from topyro.io.write import table_format, write_pieces, write_table

__all__ = [
    "FORMATS",
    "DataFileError",
    "DataFileWarning",
    "Documents",
    "read_documents",
    "read_pieces",
    "table_format",
    "typed_columns",
    "write_pieces",
    "write_table",
]
