"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

from topyro.io.limits import check_bytes, check_rows
from topyro.io.problems import DataFileError
from topyro.io.tables.table import Table


def read_parquet(content: bytes) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with _damage_reported():
        file = pq.ParquetFile(pa.BufferReader(content))
    metadata, names = file.metadata, file.schema_arrow.names
    check_rows(metadata.num_rows)
    check_bytes(sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)))

    def cells(index: int) -> list[object]:
        with _damage_reported():
            namesakes = file.read(columns=[names[index]])
        return namesakes.column(names[:index].count(names[index])).to_pylist()

    return Table(names, len(names), cells, list(range(1, metadata.num_rows + 1)), "row")


@contextmanager
def _damage_reported() -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise DataFileError(f"it is not a whole Parquet file ({error})") from error
