"""The sizes past which a file is refused."""

from topyro.io.problems import DataFileError

MAX_BYTES = 2**30  # after decompression
MAX_ROWS = 10_000_000
MAX_WORDS = 10_000_000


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
