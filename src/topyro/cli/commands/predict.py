"""`topyro predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from scipy import sparse

from topyro.cli import options
from topyro.cli.accuracy import Accuracy
from topyro.cli.files import EmptyDocuments, beside_rows, check_table_output, pieces_for
from topyro.cli.messages import progress
from topyro.estimators.loading import load
from topyro.inference import runtime
from topyro.interpret.fitted import Fitted, unwrap
from topyro.io import write_pieces

if TYPE_CHECKING:
    import pandas as pd

ROWS_AT_ONCE = 8192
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
@options.keep_option
@click.option("--runner-up", is_flag=True, help="Add the second class and its probability.")
@click.option("--row-numbers", is_flag=True, help="Add each document's row in DATA.")
@click.option("--all-classes", is_flag=True, help="Add the probability of every class.")
@click.option("--proportions", is_flag=True, help="Add the proportion of every topic.")
@options.quiet_option
def predict(
    model_file: Path,
    data: Path,
    output: Path | None,
    runner_up: bool,
    row_numbers: bool,
    all_classes: bool,
    proportions: bool,
    **reading: Any,
) -> None:
    """Label each row of DATA, and write a table of `prediction` and `probability`.

    There is one row for each document, in order. A plain LDA model gives topic proportions instead.
    --text defaults to the column that MODEL was fitted on. With --label, the accuracy on DATA is
    printed on stderr. For Excel, write an .xlsx file. DATA may be - for standard input.

    \b
    Examples:
      topyro predict reviews.topyro new.csv --keep id,date --runner-up -o predictions.xlsx
      topyro predict reviews.topyro test.csv --label verdict --all-classes
    """
    output = None if output == Path("-") else output
    if output is not None:
        check_table_output(output, model_file, data, reading["label"])
    model = load(model_file)
    fitted = unwrap(model)
    if runner_up:
        fitted.require_classes("--runner-up")
    empty, accuracy = EmptyDocuments(), Accuracy(fitted)

    def tables() -> Iterator["pd.DataFrame"]:
        for documents in pieces_for(model, data, reading, with_labels=False, size=ROWS_AT_ONCE):
            content = documents.counts if documents.texts is None else documents.texts
            counts, _ = fitted.read(content)
            empty.add(documents, counts)
            table = _predictions(fitted, counts, runner_up, all_classes, proportions)
            if reading["label"] is not None and "prediction" in table:
                accuracy.add(table["prediction"], documents.labels)
            yield beside_rows(table, documents, row_numbers)

    write_pieces(tables(), sys.stdout if output is None else output)
    empty.warn(_fate_of_empty(fitted))
    if reading["label"] is not None:
        accuracy.show()
    if output is not None:
        progress(f"Wrote {empty.n_documents:,} rows to {output}")


def _fate_of_empty(fitted: Fitted) -> str:
    if len(fitted.classes) == 0:
        return "all get the same proportions"
    return "all get the same class" if fitted.weighs_classes else "get the most common class"


def _predictions(
    fitted: Fitted, counts: sparse.csr_array, runner_up: bool, all_classes: bool, proportions: bool
) -> "pd.DataFrame":
    import pandas as pd

    with runtime.running():
        result = fitted.predict(counts)
    columns: dict[str, np.ndarray] = {}
    if len(fitted.classes):
        probabilities = np.exp(result.log_probabilities).astype(float).round(_DECIMALS)
        columns["prediction"] = fitted.classes[result.log_probabilities.argmax(axis=1)]
        columns["probability"] = probabilities.max(axis=1)
        if runner_up:
            second = np.argsort(-result.log_probabilities, axis=1, kind="stable")[:, 1]
            columns["runner_up"] = fitted.classes[second]
            columns["runner_up_probability"] = probabilities[np.arange(len(second)), second]
        if all_classes:
            names = [f"probability_{label}" for label in fitted.classes]
            columns |= zip(names, probabilities.T, strict=True)
    if proportions or not columns:
        shares = fitted.names.summed(result.proportions).astype(float).round(_DECIMALS).T
        for (topic, *_), share in zip(fitted.names.shown, shares, strict=True):
            name = fitted.names.names[topic]
            columns[f"topic: {name}" if name else f"topic_{topic}"] = share
    return pd.DataFrame(columns)
