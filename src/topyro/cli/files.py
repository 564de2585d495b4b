"""Checking an output before the work, and reading the documents that a model is applied to."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from scipy import sparse

from topyro.cli.messages import progress, shows_bars
from topyro.cli.options import encoder, notation
from topyro.corpus.passages import have_content
from topyro.estimators.loading import attach_encoder
from topyro.estimators.text import TextModel
from topyro.exceptions import LeftOutWarning, warn
from topyro.interpret.fitted import unwrap
from topyro.io import Documents, read_pieces, table_format, typed_columns, write_table
from topyro.io.cells import cell_text
from topyro.targets import Target

DECIMALS = 6  # about what float32 inference supports
_EXAMPLES = 5


def check_output(path: Path, *inputs: Path | str | None, allow_stream: bool = False) -> None:
    """Refuse a `path` that cannot be written, or whose writing would destroy one of `inputs`."""
    if problem := _output_problem(path, [Path(item) for item in inputs if item], allow_stream):
        raise click.ClickException(f"Cannot write {str(path)!r}: {problem}.")


def check_table_output(path: Path | None, *inputs: Path | str | None) -> None:
    """As `check_output`, for a table: it may go to a pipe, and its suffix sets its format."""
    if path is not None:
        check_output(path, *inputs, allow_stream=True)
        table_format(path)


def write_output(table: pd.DataFrame, path: Path | None) -> None:
    """To the file of -o, or else to standard output."""
    if path is None or path == Path("-"):
        write_table(table, sys.stdout)
    else:
        write_table(table, path)
        progress(f"Wrote {len(table):,} rows to {path}")


def _output_problem(path: Path, inputs: list[Path], allow_stream: bool) -> str | None:
    if path == Path("-"):
        return None if allow_stream else "only a table can go to standard output; name a file"
    if path.is_dir():
        return "it is a folder; give -o the name of a file"
    if path.exists():
        if not path.is_file():
            return None if allow_stream else "it is not an ordinary file"
        places = (path, *path.resolve().parents)
        # The label is among the inputs, since it may name a file.
        if any(
            source.samefile(place) for source in filter(os.path.exists, inputs) for place in places
        ):
            return "it is an input of this command; give -o another name"
        if not os.access(path, os.W_OK):
            return "it is read-only"
    try:
        tempfile.TemporaryFile(dir=Path(os.path.realpath(path)).parent).close()
    except FileNotFoundError:
        return "its folder does not exist"
    except OSError as error:
        return f"its folder takes no new file ({error.strerror})"
    return None


def read_as(
    data: Path, size: int | None, kind: type[Target], tag_separator: str | None, **options: Any
) -> Iterator[Documents]:
    """As `read_pieces`, with the labels as targets of this `kind`."""
    for documents in read_pieces(data, size, raw_labels=kind.reads_cells, **options):
        has_labels = documents.labels is not None
        yield kind.from_cells(documents, tag_separator, **notation()) if has_labels else documents


def read_for(model: Any, data: Path, reading: dict[str, Any], *, with_labels: bool) -> Documents:
    """Read `data` by the columns that `model` was fitted on, where the flags name no others."""
    (documents,) = pieces_for(model, data, reading, with_labels=with_labels, size=None)
    return documents


def pieces_for(
    model: Any, data: Path, reading: dict[str, Any], *, with_labels: bool, size: int | None
) -> Iterator[Documents]:
    """As `read_for`, in pieces of at most `size` rows."""
    takes_text = isinstance(model, TextModel)
    if encoder() is not None:
        attach_encoder(model, encoder())
    if (opened := unwrap(model).encoder) is not None:
        opened.verbose = shows_bars()
    remembered = getattr(model, "columns_", {})
    options = dict(reading, n_words=None if takes_text else model.n_features_in_)
    if options["text"] is None:
        options["text"] = remembered.get("text")
    if with_labels and options["label"] is None and remembered.get("label") is not None:
        options |= {"label": remembered["label"], "label_optional": True}
    kind = type(unwrap(model).target)
    if options["tag_separator"] is None:
        options["tag_separator"] = remembered.get("tag_separator")
    elif "tag_separator" not in kind.flags:
        raise click.UsageError("--tag-separator is for a model that was fitted on tags.")
    for documents in read_as(data, size, kind, **options):
        if takes_text != (documents.texts is not None):
            wanted, found = ("texts", "word counts") if takes_text else ("word counts", "texts")
            raise ValueError(f"The model was fitted on {wanted}, but {data} holds {found}.")
        yield documents


def covariate_columns(model: Any, given: str | None) -> Any:
    """The columns to read for `model`'s covariates: those `given`, or those of its fit."""
    known = getattr(unwrap(model).estimator, "covariates_", None)
    if known is None and given is not None:
        raise click.UsageError("MODEL was fitted without covariates, so leave out --covariates.")
    if known is None or given == "none":
        return None
    return given or list(map(column_named, known.names))


def column_named(name: str) -> str:
    """How a flag names a column of the fit. One without a header was named after its position."""
    return re.sub(r"^column_(?=[0-9]+$)", "", name)


def covariates_for(model: Any, documents: Documents) -> pd.DataFrame | None:
    """The `covariate_columns`, typed as in the fit, whatever this piece of the file looks like."""
    if (cells := documents.extra.get("--covariates")) is None:
        return None
    known = unwrap(model).estimator.covariates_
    if len(cells.columns) != len(known.names):
        raise click.UsageError(f"--covariates takes a column for each of {list(known.names)}.")
    cells = cells.set_axis(list(known.names), axis=1)
    for name, levels in zip(known.names, known.levels, strict=True):
        as_text = cells[name].map(lambda cell: cell_text(cell) or None)
        cells[name] = as_text if levels else typed_columns(cells[[name]], **notation())[name]
    return cells


def groups_of(documents: Documents, position: int = 0) -> np.ndarray:
    """The cells of --group's column, or of a kept one, of which none may be empty."""
    columns = documents.extra.get("--group", documents.kept)
    assert columns is not None
    cells = columns.iloc[:, position].astype(object).fillna("").map(str).str.strip()
    if (empty := np.flatnonzero(cells == "")).size:
        raise ValueError(
            f"The column of --group is empty in {len(empty):,} rows, first in row "
            f"{documents.sources[empty[0]]}. Give each row a group, which may be its own."
        )
    return cells.to_numpy(object)


def beside_rows(table: pd.DataFrame, documents: Documents, row_numbers: bool) -> pd.DataFrame:
    """`table`, with a row for each document, after each document's place and kept cells."""
    in_files = isinstance(documents.sources[0], str)
    place = {"file" if in_files else "row": documents.sources} if in_files or row_numbers else {}
    kept = pd.DataFrame() if documents.kept is None else documents.kept
    for name in kept.columns.intersection([*place, *table]):
        new = f"input_{name}"
        while new in kept:
            new = f"input_{new}"
        warn(f"The kept column {name!r} is written as {new!r}.")
        kept = kept.rename(columns={name: new})
    return pd.concat([pd.DataFrame(place), kept, table], axis=1)


class EmptyDocuments:
    """A tally of the documents that hold none of the model's words."""

    def __init__(self) -> None:
        self.n_documents, self.n_empty = 0, 0
        self.first: list[int | str] = []

    def add(self, documents: Documents, counts: sparse.csr_array) -> None:
        empty = np.flatnonzero(~have_content(counts))
        self.n_documents += len(documents)
        self.n_empty += len(empty)
        self.first += [documents.sources[row] for row in empty[: _EXAMPLES - len(self.first)]]

    def warn(self, consequence: str) -> None:
        if self.first:
            unit = "" if isinstance(self.first[0], str) else "rows " if self.first[1:] else "row "
            rest = self.n_empty - len(self.first)
            warn(
                f"{self.n_empty:,} of {self.n_documents:,} documents hold none of the model's "
                f"words, and {consequence}: {unit}{', '.join(map(repr, self.first))}"
                + (f" and {rest:,} more." if rest else "."),
                LeftOutWarning,
            )


def warn_of_empty(documents: Documents, counts: sparse.csr_array, consequence: str) -> None:
    """Say how many documents hold none of the model's words, and which are the first."""
    empty = EmptyDocuments()
    empty.add(documents, counts)
    empty.warn(consequence)
