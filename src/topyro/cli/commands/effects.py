"""`topyro effects`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from topyro import interpret
from topyro.cli import options
from topyro.cli.columns import read_columns
from topyro.cli.commands.topics import described
from topyro.cli.files import check_table_output, write_output
from topyro.cli.messages import printable
from topyro.cli.scores import print_no_signal
from topyro.estimators.loading import load
from topyro.evaluation.regression import LEVEL
from topyro.interpret.findings.tables import without_parts
from topyro.interpret.fitted import LEFTOVER, LEFTOVER_HEADING

_ROWS_OF_A_TERM = 10


@click.command(short_help="Test how topics differ by class or by other columns.")
@options.model_argument
@options.optional_data_argument
@options.reader_options
@click.option("--formula", help="Columns of DATA, such as 'party + bs(day, df=5)'.")
@options.group_option
@options.unseen_option
@options.words_option(8, "for each topic")
@options.csv_option
@options.csv_file_option
@options.quiet_option
def effects(
    model_file: Path,
    data: Path | None,
    formula: str | None,
    group: str | None,
    unseen: bool,
    n_words: int,
    as_csv: bool,
    output: Path | None,
    **reading: Any,
) -> None:
    """Print how each topic's share of a document differs, with intervals and adjusted p-values.

    Without DATA, each class or tag is compared with the rest, on the rows that the fit set aside.
    A number gets the difference for one unit. With DATA, the comparison is by its labels or by
    --formula, where a spline or a factor also gets a joint test. Rows whose labels shaped the
    topics are left out.

    \b
    Examples:
      topyro effects reviews.topyro
      topyro effects posts.topyro posts.csv --formula "party + day" --group blog -o effects.xlsx
    """
    options.refuse_without_data("--formula")
    if formula is not None and reading["label"] is not None:
        raise click.UsageError("Give --label or --formula. A formula can name the label's column.")
    check_table_output(output, model_file, data, reading["label"])
    model = load(model_file)
    if data is None:
        table = interpret.effects(model, n_words=n_words)
    else:
        content, labels, named, groups = read_columns(
            model, data, formula, group, reading, not formula
        )
        if (columns := named or labels) is None:
            raise click.UsageError("Give --label or --formula, to say what to compare.")
        table = interpret.effects(
            model, content, columns, formula, groups=groups, unseen=unseen, n_words=n_words
        )
    as_table = as_csv or output is not None
    if data is None:
        print_no_signal(model, err=as_table)
    if as_table:
        write_output(table, output)
    else:
        _print_effects(table)


def _print_effects(table: pd.DataFrame) -> None:
    click.echo("Topic, difference in its share, 95% interval, adjusted p-value, and words")
    table = without_parts(table)
    wholes = table.get("part_of", pd.Series("", table.index))
    for term, rows in table[wholes == ""].groupby("term", sort=False):
        _print_term(rows)
        # The joint test has answered for them, so only a finding adds to it.
        for _, some in table[(wholes != "") & (wholes == term)].groupby("term", sort=False):
            if (some["p_adjusted"] < LEVEL).any():
                _print_term(some)
    click.echo(f"From {table['n_documents'].iloc[0]:,} documents. --csv gives every test.")


def _print_term(rows: pd.DataFrame) -> None:
    click.secho(printable(rows.get("comparison", rows["term"]).iloc[0]), bold=True)
    found = rows[rows["p_adjusted"] < LEVEL].sort_values("p_value")
    visible = found[~found["hidden"]] if "hidden" in found else found
    visible = visible.sort_values("estimate", key=abs, ascending=False, kind="stable")
    visible["is_leftover"] = visible["role"] == LEFTOVER if "role" in visible else False
    shown = visible.sort_values("is_leftover", kind="stable")[:_ROWS_OF_A_TERM]
    for is_leftover, some in shown.groupby("is_leftover"):
        if is_leftover:
            click.echo(f"    {LEFTOVER_HEADING}")
        for row in some.sort_values("estimate", ascending=False, kind="stable").itertuples():
            number = row.topic if row.topic >= 0 else row.merged
            size = f"{row.estimate:+9.3g}  {row.low:+.3g} to {row.high:+.3g}"
            click.echo(
                f"{number:>5} {'  (joint test)' if pd.isna(row.estimate) else size:<33} "
                f"{row.p_adjusted:8.2g}  {printable(described(row._asdict()))}"
            )
    if rows["p_value"].isna().all():
        click.echo("    too few documents to tell")
    elif found.empty:
        most = rows[["low", "high"]].abs().max(axis=None)
        missed = "" if pd.isna(most) else f"; one of up to {most:.3g} could have been missed"
        click.echo(f"    no evidence of a difference{missed}")
    elif len(found) > len(shown):
        click.echo(f"    and {len(found) - len(shown)} smaller or hidden differences")
