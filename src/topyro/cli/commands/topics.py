"""`topyro topics`."""

import sys
from pathlib import Path
from typing import Any

import click
import pandas as pd

from topyro import interpret
from topyro.cli import options
from topyro.cli.files import check_table_output
from topyro.cli.messages import printable
from topyro.cli.scores import print_no_signal
from topyro.corpus.labels import order_by_value
from topyro.estimators.loading import load
from topyro.interpret.fitted import unwrap
from topyro.io import write_table

_HEADINGS = {
    "shared": "(not shown to be one class's own)",
    "too few documents": "(too few documents to tell)",
    "not tested": "(not tested: this fit set no documents aside)",
    "empty": "(empty)",
}


@click.command(short_help="Print each topic's words.")
@options.model_argument
@click.option(
    "-n",
    "--words",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    help="The number of words for each topic.",
)
@click.option(
    "--by",
    type=click.Choice(["relevance", "probability", "frex"]),
    default="relevance",
    show_default=True,
    help="How words are ranked. Relevance and FREX favour words that are rare elsewhere.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, with one row for each topic.")
@options.csv_file_option
def topics(model_file: Path, words: int, by: str, as_csv: bool, output: Path | None) -> None:
    """Print each topic's number, share of the tokens and words, under the class that owns it.

    The table of --csv and -o has a row for every topic. Fill in its columns `name` and `hidden`,
    and give it to `topyro name`.

    \b
    Examples:
      topyro topics reviews.topyro
      topyro topics reviews.topyro --words 20 --by frex -o topics.xlsx
    """
    if output == Path("-"):
        output, as_csv = None, True
    check_table_output(output, model_file)
    model = load(model_file)
    as_table = as_csv or output is not None
    table = interpret.topic_table(model, words, by=by, all_topics=as_table)
    print_no_signal(model, err=as_table)
    if as_table:
        table["hidden"] = table["hidden"].map({True: "yes", False: "no"})
        write_table(table.round({"share": 6}), output or sys.stdout)
        return
    print_topics(model, table)
    if hidden := unwrap(model).names.hidden:
        click.echo(f"Hidden: {', '.join(map(str, hidden))}")


def print_topics(model: Any, table: pd.DataFrame) -> None:
    """Print the topics of each class, largest first, and then those that no class owns."""
    if "class" not in table:
        _print_rows(table)
        return
    table = table.sort_values("share", ascending=False, kind="stable")
    classes = unwrap(model).classes.tolist()
    for place in order_by_value(classes) or range(len(classes)):
        if len(owned := table[table["class"] == classes[place]]):
            click.secho(printable(classes[place]), bold=True)
            _print_rows(owned)
    for status, heading in _HEADINGS.items():
        if len(rows := table[table["status"] == status]):
            click.secho(heading, bold=True)
            _print_rows(rows)


def _print_rows(table: pd.DataFrame) -> None:
    for row in table.to_dict("records"):
        note = "" if row.get("built_for") is None else f"  [built for {row['built_for']}]"
        note += "  [empty]" if row["status"] == "empty" and "class" not in table else ""
        note += f"  [merged with {row['merged']}]" if row.get("merged") else ""
        click.echo(f"{row['topic']:5d} {row['share']:6.1%}  {printable(described(row) + note)}")


def described(row: dict[str, Any]) -> str:
    """The words of a table's row, after its topic's name if it has one."""
    return f"{row['name']}: {row['words']}" if row.get("name") else row["words"]
