"""`topyro review`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pandas as pd

from topyro import interpret
from topyro.cli import options
from topyro.cli.files import (
    DECIMALS,
    beside_rows,
    check_table_output,
    groups_of,
    read_for,
    write_output,
)
from topyro.cli.messages import printable, progress
from topyro.estimators.loading import load
from topyro.interpret.fitted import unwrap

_PAIRS_NAMED = 5


@click.command(short_help="List the labels that are most likely to be wrong.")
@options.model_argument
@options.data_argument
@options.reader_options
@options.table_option
@options.keep_option
@click.option("--top", metavar="N", type=click.IntRange(1), help="List only the first N rows.")
@options.words_option(3, "to list for a row, at most", 0, options.MOST_WORDS)
@options.group_option
@click.option(
    "--unseen", is_flag=True, help="Vouch that MODEL saw none of DATA. It then judges every row."
)
@options.seed_option
@options.quiet_option
def review(
    model_file: Path,
    data: Path,
    output: Path | None,
    top: int | None,
    n_words: int,
    group: str | None,
    unseen: bool,
    seed: int,
    **reading: Any,
) -> None:
    """List DATA's labelled rows with the most doubtful label first, and suggest another.

    MODEL is fitted again five times, so that each row is judged by a model that saw neither it nor
    its copies. That takes several times as long as `fit`. The pairs of classes that are most
    often confused are named on stderr.

    \b
    Example:
      topyro review tickets.topyro tickets.xlsx --keep id,text --top 200 -o doubtful.xlsx
    """
    check_table_output(output, model_file, data, reading["label"])
    model = load(model_file)
    unwrap(model).require_one_class("review")
    reading["extra"] = {"--group": None if group is None else [group]}
    documents = read_for(model, data, reading, with_labels=True)
    if documents.labels is None:
        raise click.UsageError("Give --label the column of the labels to review.")
    progress(f"Judging the labels of {len(documents):,} documents")
    table = interpret.review(
        model,
        documents.counts if documents.texts is None else documents.texts,
        documents.labels,
        groups=None if group is None else groups_of(documents),
        unseen=unseen,
        n_words=n_words,
        seed=seed,
    )
    _print_pairs(table)
    table = table[:top].round(DECIMALS)
    rows = table.pop("document")
    listed = replace(
        documents,
        sources=[documents.sources[row] for row in rows],
        kept=None if documents.kept is None else documents.kept.iloc[rows].reset_index(drop=True),
    )
    write_output(beside_rows(table, listed, row_numbers=True), output)


def _print_pairs(table: pd.DataFrame) -> None:
    if table["suggested"].isna().all():
        return
    pairs = interpret.confused_pairs(table)
    n, ending = pairs["n_documents"].sum(), " Most often confused:" if len(pairs) else ""
    click.echo(f"Another label is suggested for {n:,} of {len(table):,} rows.{ending}", err=True)
    for first, second, n, there, back in pairs[:_PAIRS_NAMED].itertuples(index=False):
        line = f"  {first} and {second}: {n:,} ({there:,} labelled {first}, {back:,} {second})"
        click.echo(printable(line), err=True)
