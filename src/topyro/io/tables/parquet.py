"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import IO

import pyarrow as pa

from topyro.io.problems import DataFileError, check_bytes, check_rows
from topyro.io.tables.table import Rows, Table


def read_parquet(stream: IO[bytes], whole: bool) -> Table:
    import pyarrow.parquet as pq

    with _damage_reported():
        # Without a buffer, pyarrow reads a whole row group at a time.
        file = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
    names, about = file.schema_arrow.names, file.metadata
    if whole:
        check_rows(about.num_rows)
        check_bytes(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))

    def rows(indices: list[int]) -> Rows:
        numbers, wanted = count(1), list({names[i] for i in indices})
        with _damage_reported():
            for batch in file.iter_batches(1024, columns=wanted, use_threads=False):
                namesakes = batch.schema.get_all_field_indices
                places = [namesakes(names[i])[names[:i].count(names[i])] for i in indices]
                for row in zip(*(batch.column(i).to_pylist() for i in places), strict=True):
                    yield next(numbers), row

    return Table(names, len(names), rows)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise DataFileError(f"it is not a whole Parquet file ({error})") from error
