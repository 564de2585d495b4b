"""`topyro topics`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from topyro import interpret
from topyro.cli import options
from topyro.cli.files import check_table_output, read_for, write_output
from topyro.cli.messages import printable, progress
from topyro.cli.scores import print_no_signal
from topyro.corpus.labels import order_by_value
from topyro.estimators.loading import load
from topyro.interpret.fitted import LEFTOVER, LEFTOVER_HEADING, unwrap

_HEADINGS = {
    "shared": "(shared between classes)",
    "unproven": "(unproven: may be one class's own, or shared)",
    "too few documents": "(too few documents to tell)",
    "not tested": "(not tested: this fit set no documents aside)",
    "empty": "(empty)",
}


@click.command(short_help="Print each topic's words, and a passage that says it.")
@options.model_argument
@options.optional_data_argument
@options.reader_options
@options.words_option(10, "for each topic")
@click.option(
    "--by",
    type=click.Choice(["relevance", "probability", "frex"]),
    default="relevance",
    show_default=True,
    help="How words are ranked. Relevance and FREX favour words that are rare elsewhere.",
)
@options.mask_option
@options.csv_option
@options.csv_file_option
@options.quiet_option
def topics(
    model_file: Path,
    data: Path | None,
    n_words: int,
    by: str,
    mask: bool,
    as_csv: bool,
    output: Path | None,
    **reading: Any,
) -> None:
    """Print each topic's number, share of the tokens and words, under the class that owns it.

    With DATA, each topic gets the passage of its texts that says it best. Topics that are no clear
    theme come last.

    The table of --csv and -o has a row for every topic. Fill in its columns `name` and `hidden`,
    and give it to `topyro name`.

    \b
    Examples:
      topyro topics reviews.topyro
      topyro topics reviews.topyro reviews.csv
      topyro topics reviews.topyro --words 20 --by frex -o topics.xlsx
    """
    options.refuse_without_data()
    check_table_output(output, model_file, data, reading["label"])
    model = load(model_file)
    if data is not None and unwrap(model).tokeniser is None:
        raise click.UsageError(
            "MODEL was fitted on word counts, which hold no passage. Leave out DATA."
        )
    texts = None if data is None else read_for(model, data, reading, with_labels=False).texts
    as_table = as_csv or output is not None
    table = interpret.topic_table(
        model, n_words, documents=texts, by=by, all_topics=as_table, mask=mask
    )
    print_no_signal(model, err=as_table)
    if as_table:
        table["hidden"] = table["hidden"].map({True: "yes", False: "no"})
        write_output(table.round({"share": 6, "support": 4}), output)
        return
    print_topics(model, table)
    if hidden := unwrap(model).names.hidden:
        click.echo(f"Hidden: {', '.join(map(str, hidden))}")


def print_topics(model: Any, table: pd.DataFrame) -> None:
    """Print the themes of a `topic_table`, and then what is left over."""
    is_leftover = table["role"] == LEFTOVER
    _print_themes(model, table[~is_leftover])
    if is_leftover.any():
        click.secho(LEFTOVER_HEADING, bold=True)
        _print_rows(table[is_leftover].sort_values("share", ascending=False, kind="stable"))


def count_themes(model: Any) -> None:
    """Say how many of a new model's topics are themes, if the fit measured that."""
    fitted = unwrap(model)
    if fitted.result.is_theme is not None:
        share = fitted.topic_shares[fitted.is_theme].sum()
        found = f"Themes: {fitted.is_theme.sum()} of the {fitted.n_topics} topics"
        progress(f"{found}, with {share:.0%} of the words. `topyro topics` lists them.")


def _print_themes(model: Any, table: pd.DataFrame) -> None:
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
        if "passage" in row:
            click.echo(f'{"":14}"{printable(row["passage"])}"')


def described(row: dict[str, Any]) -> str:
    """The words of a table's row, after its topic's name if it has one."""
    return f"{row['name']}: {row['words']}" if row.get("name") else row["words"]
