"""Reading DATA with the further columns that a formula and --group name."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import pandas as pd

from topyro.cli import options
from topyro.cli.files import groups_of, read_for
from topyro.io import DataFileError, typed_columns


def read_columns(
    model: Any,
    data: Path,
    formula: str | None,
    group: str | None,
    reading: dict[str, Any],
    with_labels: bool,
) -> tuple[Any, Any, dict[str, pd.Series] | None, Any]:
    """The documents, their labels, the formula's columns and their groups, or None for any."""
    from topyro.interpret.findings.design import columns_of

    is_factor = {} if formula is None else columns_of(formula)
    names, columns = list(is_factor), None
    keep = names + ([] if group is None or group in names else [group])
    documents = read_for(model, data, reading | {"keep": keep or None}, with_labels=with_labels)
    if documents.kept is not None and len(documents.kept.columns) != len(keep):
        raise click.UsageError("Name --group's column as the formula does.")
    if documents.kept is not None and names:
        cells = documents.kept.set_axis(keep, axis=1)
        columns = {name: typed(cells[[name]], is_factor[name]) for name in names}
    groups = None if group is None else groups_of(documents, keep.index(group))
    content = documents.counts if documents.texts is None else documents.texts
    return content, documents.labels, columns, groups


def typed(cells: pd.DataFrame, is_factor: bool) -> pd.Series:
    """A factor's levels are its numbers, if it has only those, and else its cells as they are."""
    with suppress(*[DataFileError] * is_factor):
        column = typed_columns(cells, **options.notation()).iloc[:, 0]
        if not (is_factor and column.dtype.kind == "M"):
            return column
    return cells.iloc[:, 0]
