"""The sizes past which a request is refused before any memory is taken."""

# Cells of one dense float32 array. Far enough under 2**31 for 32-bit indices to hold.
MAX_CELLS = 1_000_000_000


def check_size(what: str, shape: tuple[int, ...], cure: str, copies: int = 1) -> None:
    """Refuse an array of `shape` past the limit. `copies` of it are alive at the peak."""
    cells = 1
    for length in shape:
        cells *= int(length)
    if cells * copies > 4 * MAX_CELLS or cells > MAX_CELLS:
        limit = min(MAX_CELLS, 4 * MAX_CELLS // copies)
        raise ValueError(
            f"{what} is {' x '.join(f'{n:,}' for n in shape)} = {cells:,} cells, past the limit "
            f"of {limit:,}. It would need about {4 * cells * copies / 1e9:,.0f} GB. {cure}"
        )
