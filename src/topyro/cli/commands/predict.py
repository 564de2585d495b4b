"""`topyro predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import pandas as pd

from topyro import interpret
from topyro.cli import options
from topyro.cli.files import (
    DECIMALS,
    EmptyDocuments,
    beside_rows,
    check_table_output,
    covariate_columns,
    covariates_for,
    pieces_for,
)
from topyro.cli.messages import progress
from topyro.cli.scores import Tally
from topyro.estimators.loading import load
from topyro.interpret.fitted import Fitted, unwrap
from topyro.io import write_pieces

ROWS_AT_ONCE = 8192
_OF_THE_TABLE = ("interval", "n_words", "runner_up", "all_classes", "proportions")


@click.command(short_help="Label documents, as CSV or an Excel workbook.")
@options.model_argument
@options.data_argument
@options.reader_options
@options.table_option
@options.keep_option
@click.option(
    "--precision",
    metavar="SHARE",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Leave doubtful rows undecided, so that this share of the others is right, such as 0.95.",
)
@click.option(
    "--interval",
    metavar="SHARE",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="For a number: add the range that holds it in this share of rows, such as 0.9.",
)
@options.covariates_option
@options.words_option(0, "to add that decided each row, at most", 0, options.MOST_WORDS)
@click.option("--runner-up", is_flag=True, help="Add the second class and its probability.")
@click.option("--row-numbers", is_flag=True, help="Add each document's row in DATA.")
@click.option("--all-classes", is_flag=True, help="Add the probability of every class or tag.")
@click.option("--proportions", is_flag=True, help="Add the proportion of every topic.")
@options.quiet_option
def predict(
    model_file: Path,
    data: Path,
    output: Path | None,
    precision: float | None,
    covariates: str | None,
    row_numbers: bool,
    **reading: Any,
) -> None:
    """Label each row of DATA, and write a table of `prediction` and `probability`.

    There is one row for each document, in order. A number or tags get only `prediction`, and plain
    LDA gives topic proportions instead. --text defaults to the column that MODEL was fitted on.
    With --label, the score on DATA is printed on stderr. For Excel, write an .xlsx file. DATA may
    be - for standard input.

    \b
    Examples:
      topyro predict reviews.topyro new.csv --keep id,date --runner-up -o predictions.xlsx
      topyro predict reviews.topyro new.csv --precision 0.95 --words 3
      topyro predict reviews.topyro test.csv --label verdict --all-classes
    """
    check_table_output(output, model_file, data, reading["label"])
    model = load(model_file)
    fitted = unwrap(model)
    threshold = None if precision is None else interpret.precision_threshold(model, precision)
    if threshold is not None and threshold.share:
        click.echo(str(threshold), err=True)
    wanted = {name: reading.pop(name) for name in _OF_THE_TABLE}
    wanted["precision"] = threshold
    reading["extra"] = {"--covariates": covariate_columns(model, covariates)}
    separator = reading["tag_separator"] or getattr(model, "columns_", {}).get("tag_separator")
    empty, tally = EmptyDocuments(), Tally(fitted.target)

    def tables() -> Iterator[pd.DataFrame]:
        for documents in pieces_for(model, data, reading, with_labels=False, size=ROWS_AT_ONCE):
            content = documents.counts if documents.texts is None else documents.texts
            counts, _ = fitted.read(content)
            empty.add(documents, counts)
            known = covariates_for(model, documents)
            table = interpret.prediction_table(model, counts, covariates=known, **wanted)
            tally.add(table, documents.labels)
            yield beside_rows(_as_cells(table, separator or ";"), documents, row_numbers)

    write_pieces(tables(), sys.stdout if output is None else output)
    empty.warn(_fate_of_empty(fitted) if precision is None else "are left undecided")
    if threshold is not None:
        tally.show_decided(empty.n_documents)
    if reading["label"] is not None:
        tally.show()
    if output is not None:
        progress(f"Wrote {empty.n_documents:,} rows to {output}")


def _as_cells(table: pd.DataFrame, separator: str) -> pd.DataFrame:
    """Shares rounded, and lists of tags joined. A predicted number may be in a very small unit."""
    cells = table.round(DECIMALS)
    for name in table.columns.intersection(["prediction", "low", "high"]):
        if table[name].dtype.kind == "f":
            cells[name] = [float(f"{number:.{DECIMALS + 2}g}") for number in table[name]]
        elif isinstance(table[name].iloc[0], list):
            cells[name] = [separator.join(map(str, tags)) for tags in table[name]]
    return cells


def _fate_of_empty(fitted: Fitted) -> str:
    if hasattr(fitted.estimator, "covariates_"):
        return "are read by their covariates alone"
    return "all get the same class" if fitted.weighs_classes else fitted.target.of_empty
