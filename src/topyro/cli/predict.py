"""`topyro predict`."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from scipy import sparse

from topyro.cli import options
from topyro.cli.files import check_table_output, read_for, warn_of_empty
from topyro.cli.messages import progress
from topyro.estimators.loading import load
from topyro.inference import runtime
from topyro.interpret.fitted import Fitted, unwrap
from topyro.interpret.unknown_labels import describe_unknown_labels
from topyro.io import write_table

if TYPE_CHECKING:
    import pandas as pd

_DECIMALS = 6  # about what float32 inference supports


@click.command(short_help="Label documents, as CSV or an Excel workbook.")
@options.model_argument
@options.data_argument
@options.reader_options
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=options.PATH,
    help="A .csv, .tsv or .xlsx file to write; by default CSV goes to stdout.",
)
@click.option("--row-numbers", is_flag=True, help="Add each document's row in DATA.")
@click.option("--all-classes", is_flag=True, help="Add the probability of every class.")
@click.option("--proportions", is_flag=True, help="Add the proportion of every topic.")
@options.quiet_option
def predict(
    model_file: Path,
    data: Path,
    output: Path | None,
    row_numbers: bool,
    all_classes: bool,
    proportions: bool,
    **reading: Any,
) -> None:
    """Label each row of DATA, and write a table of `prediction` and `probability`.

    There is one row for each document, in order. A plain LDA model gives topic proportions instead.
    --text defaults to the column that MODEL was fitted on. With --label, the accuracy on DATA is
    printed on stderr. For Excel, write an .xlsx file.

    \b
    Examples:
      topyro predict reviews.topyro new.csv --row-numbers -o predictions.xlsx
      topyro predict reviews.topyro test.csv --label verdict --all-classes
    """
    output = None if output == Path("-") else output
    if output is not None:
        check_table_output(output, model_file, data, reading["label"])
    model = load(model_file)
    documents = read_for(model, data, reading, with_labels=False)
    fitted = unwrap(model)
    counts, _ = fitted.read(documents.counts if documents.texts is None else documents.texts)
    warn_of_empty(documents, counts, _fate_of_empty(fitted))

    table = _predictions(fitted, counts, all_classes, proportions)
    if reading["label"] is not None and documents.labels is not None and "prediction" in table:
        if mismatch := describe_unknown_labels(fitted, documents.labels):
            warnings.warn(mismatch, stacklevel=2)
        _print_accuracy(table["prediction"], documents.labels)
    in_files = isinstance(documents.sources[0], str)
    if in_files or row_numbers:
        table.insert(0, "file" if in_files else "row", documents.sources)
    write_table(table, sys.stdout if output is None else output)
    if output is not None:
        progress(f"Wrote {len(table):,} rows to {output}")


def _fate_of_empty(fitted: Fitted) -> str:
    if len(fitted.classes) == 0:
        return "all get the same proportions"
    return "all get the same class" if fitted.weighs_classes else "get the most common class"


def _predictions(
    fitted: Fitted, counts: sparse.csr_array, all_classes: bool, proportions: bool
) -> "pd.DataFrame":
    import pandas as pd

    with runtime.running():
        result = fitted.predict(counts)
    columns: dict[str, np.ndarray] = {}
    if len(fitted.classes):
        probabilities = np.exp(result.log_probabilities).astype(float).round(_DECIMALS)
        columns["prediction"] = fitted.classes[result.log_probabilities.argmax(axis=1)]
        columns["probability"] = probabilities.max(axis=1)
        if all_classes:
            names = [f"probability_{label}" for label in fitted.classes]
            columns |= zip(names, probabilities.T, strict=True)
    if proportions or not columns:
        shares = result.proportions.astype(float).round(_DECIMALS).T
        columns |= {f"topic_{topic}": share for topic, share in enumerate(shares)}
    return pd.DataFrame(columns)


def _print_accuracy(predicted: Any, labels: list[str | None]) -> None:
    pairs = zip(map(str, predicted), labels, strict=True)
    if right := [guess == label for guess, label in pairs if label is not None]:
        click.echo(f"Accuracy: {np.mean(right):.3f} (on {len(right):,} documents)", err=True)
