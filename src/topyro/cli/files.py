"""Checking an output before the work, and reading the documents that a model is applied to."""

import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy import sparse

from topyro.estimators.text import TextModel
from topyro.io import Documents, read_documents, table_format
from topyro.io.problems import listed


def check_output(path: Path, *inputs: Path | str | None, allow_stream: bool = False) -> None:
    """Refuse a `path` that cannot be written, or whose writing would destroy one of `inputs`."""
    if problem := _output_problem(path, [Path(item) for item in inputs if item], allow_stream):
        raise click.ClickException(f"Cannot write {str(path)!r}: {problem}.")


def check_table_output(path: Path, *inputs: Path | str | None) -> None:
    """As `check_output`, for a table: it may go to a pipe, and its suffix sets its format."""
    check_output(path, *inputs, allow_stream=True)
    table_format(path)


def _output_problem(path: Path, inputs: list[Path], allow_stream: bool) -> str | None:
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


def read_for(model: Any, data: Path, reading: dict[str, Any], *, with_labels: bool) -> Documents:
    """Read `data` by the columns that `model` was fitted on, where the flags name no others."""
    takes_text = isinstance(model, TextModel)
    remembered = getattr(model, "columns_", {})
    options = dict(reading)
    if options["text"] is None:
        options["text"] = remembered.get("text")
    if with_labels and options["label"] is None and remembered.get("label") is not None:
        options |= {"label": remembered["label"], "label_optional": True}
    documents = read_documents(
        data, n_words=None if takes_text else model.n_features_in_, **options
    )
    if takes_text != (documents.texts is not None):
        wanted, found = ("texts", "word counts") if takes_text else ("word counts", "texts")
        raise ValueError(f"The model was fitted on {wanted}, but {data} holds {found}.")
    return documents


def warn_of_empty(documents: Documents, counts: sparse.csr_array, consequence: str) -> None:
    """Say how many documents hold none of the model's words, and which are the first."""
    if empty := [documents.sources[row] for row in np.flatnonzero(counts.sum(axis=1) == 0)]:
        unit = "" if isinstance(empty[0], str) else "row " if len(empty) == 1 else "rows "
        warnings.warn(
            f"{len(empty):,} of {counts.shape[0]:,} documents hold none of the model's words, "
            f"and {consequence}: {unit}{listed(list(map(repr, empty)), most=5)}.",
            stacklevel=2,
        )
