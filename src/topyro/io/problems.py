"""How the readers refuse a file, or say what they left out of it."""

from collections.abc import Sequence

from topyro.exceptions import DataFileWarning
from topyro.exceptions import warn as warn_as

MAX_BYTES = 2**30  # after decompression
MAX_ROWS = 10_000_000
MAX_WORDS = 10_000_000


class DataFileError(ValueError):
    """A file cannot be read, or can be read in more than one way. The message is one line."""

    def __init__(self, cause: str, advice: str = "") -> None:
        # Advice names the flags for a file of documents, which a caller may not have.
        self.cause, self.advice = (" ".join(part.splitlines()) for part in (cause, advice))
        super().__init__("; ".join(filter(None, (self.cause, self.advice))))


def warn(message: str) -> None:
    warn_as(message, DataFileWarning)


def quoted(value: object) -> str:
    """Show a value from a file briefly, and with its control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(items: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def check_bytes(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise DataFileError(
            f"it holds at least {n_bytes / 2**20:,.0f} MiB, and the limit is "
            f"{MAX_BYTES / 2**20:,.0f} MiB; split it, or use partial_fit from Python."
        )


def check_rows(n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise DataFileError(
            f"it has at least {n_rows:,} rows, and the limit is {MAX_ROWS:,}; "
            "split it, or use partial_fit from Python."
        )
