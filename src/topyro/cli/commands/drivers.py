"""`topyro drivers`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from topyro import interpret
from topyro.cli import options
from topyro.cli.columns import read_columns, typed
from topyro.cli.commands.topics import described
from topyro.cli.files import check_table_output, write_output
from topyro.cli.messages import printable
from topyro.estimators.loading import load
from topyro.evaluation.regression import LEVEL
from topyro.interpret.findings.drivers import NO_CAUSE, TEN_POINTS, measure
from topyro.interpret.fitted import LEFTOVER, LEFTOVER_HEADING, unwrap

_ROWS_OF_A_TERM = 12


@click.command(short_help="Tell which topics move the label, with the others held fixed.")
@options.model_argument
@options.optional_data_argument
@options.reader_options
@click.option("--adjust", metavar="FORMULA", help="Columns of DATA to hold fixed: 'store + day'.")
@options.group_option
@options.unseen_option
@options.words_option(8, "for each topic")
@options.csv_option
@options.csv_file_option
@options.quiet_option
def drivers(
    model_file: Path,
    data: Path | None,
    adjust: str | None,
    group: str | None,
    unseen: bool,
    n_words: int,
    as_csv: bool,
    output: Path | None,
    **reading: Any,
) -> None:
    """Print how the label moves as a topic takes ten points of a document from all the others.

    It shows no cause. Without DATA, it uses the rows that the fit kept as evidence. With DATA, rows
    whose labels shaped the topics are left out. A model fitted without labels needs DATA and
    --label. The table of --csv and -o has the slopes for a whole document, ten times as large.

    \b
    Examples:
      topyro drivers reviews.topyro
      topyro drivers reviews.topyro reviews.csv --label stars --adjust "store + price" -o out.xlsx
    """
    options.refuse_without_data("--adjust")
    check_table_output(output, model_file, data, reading["label"])
    model = load(model_file)
    if data is None:
        table = interpret.drivers(model, n_words=n_words)
    else:
        content, labels, columns, groups = read_columns(model, data, adjust, group, reading, True)
        if labels is None:
            raise click.UsageError("Give --label, the column of the outcome.")
        if not unwrap(model).target:
            labels = typed(pd.DataFrame({reading["label"] or "label": labels}, dtype=object), False)
        table = interpret.drivers(
            model, content, labels, columns, adjust, groups=groups, unseen=unseen, n_words=n_words
        )
    if as_csv or output is not None:
        write_output(table, output)
        click.echo(NO_CAUSE, err=True)
        return
    click.echo("Topic, change, 95% interval, adjusted p-value, and words")
    for _, rows in table.groupby("term", sort=False):
        _print_term(rows)
    click.echo(f"From {table['n_documents'].iloc[0]:,} documents. --csv gives every test.")
    click.echo(NO_CAUSE)


def _print_term(rows: pd.DataFrame) -> None:
    heading = f"Change in {measure(rows)}, as a topic takes ten points from all the others"
    click.secho(printable(heading), bold=True)
    if rows["p_value"].isna().all():
        click.echo("    too few documents to tell")
        return
    if "hidden" in rows:
        rows = rows[~rows["hidden"]]
    rows = rows.assign(is_leftover=rows["role"] == LEFTOVER if "role" in rows else False)
    rows = rows.assign(in_doubt=~(rows["p_adjusted"] < LEVEL))
    shown = rows.sort_values(["in_doubt", "is_leftover", "p_value"])[:_ROWS_OF_A_TERM]
    for (in_doubt, is_leftover), some in shown.groupby(["in_doubt", "is_leftover"]):
        if in_doubt or is_leftover:
            titles = ["May be chance"] * in_doubt + [LEFTOVER_HEADING] * is_leftover
            click.echo(f"    {'. '.join(titles)}")
        for row in some.sort_values("estimate", ascending=False).itertuples():
            change, low, high = (TEN_POINTS * each for each in (row.estimate, row.low, row.high))
            click.echo(
                f"{row.topic if row.topic >= 0 else row.merged:>5} {change:+9.3g}  "
                f"{f'{low:+.3g} to {high:+.3g}':<22} {row.p_adjusted:8.2g}  "
                + printable(described(row._asdict()))
            )
    if n_more := (~rows["in_doubt"]).sum() - (~shown["in_doubt"]).sum():
        click.echo(f"    and {n_more} more beyond chance")
