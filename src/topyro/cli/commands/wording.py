"""`topyro wording`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from topyro import interpret
from topyro.cli import options
from topyro.cli.commands.topics import described
from topyro.cli.files import check_table_output, column_named, groups_of, read_for, write_output
from topyro.cli.messages import printable
from topyro.estimators.loading import load
from topyro.evaluation.regression import LEVEL
from topyro.interpret.findings.levels import content_of
from topyro.interpret.fitted import unwrap
from topyro.io.cells import cell_text


@click.command(short_help="Tell how groups word the same topic.")
@options.model_argument
@options.data_argument
@options.reader_options
@click.option("--by", metavar="COL", help="The column of the groups; by default --content's.")
@options.group_option
@options.unseen_option
@options.words_option(10, "for each topic and level")
@options.csv_option
@options.csv_file_option
@options.quiet_option
def wording(
    model_file: Path,
    data: Path,
    by: str | None,
    group: str | None,
    unseen: bool,
    n_words: int,
    as_csv: bool,
    output: Path | None,
    **reading: Any,
) -> None:
    """Print the words that each level of a column prefers within each topic, beyond chance.

    How much a level writes about a topic makes no difference. Rows whose labels shaped the topics
    are left out. The table of --csv and -o has the sizes, and the next clearest words too.

    \b
    Examples:
      topyro fit posts.csv --text post --model lda --content party -o posts.topyro
      topyro wording posts.topyro posts.csv
      topyro wording posts.topyro posts.csv --by country --group author -o wording.xlsx
    """
    if reading["label"] is not None:
        raise click.UsageError("wording reads no labels. Name the column with --by.")
    check_table_output(output, model_file, data)
    model = load(model_file)
    if (by := by or content_of(unwrap(model))) is None:
        raise click.UsageError("MODEL was fitted without --content, so give --by.")
    extra = {"--by": [column_named(by)], "--group": None if group is None else [group]}
    documents = read_for(model, data, reading | {"extra": extra}, with_labels=False)
    table = interpret.wording(
        model,
        documents.counts if documents.texts is None else documents.texts,
        documents.extra["--by"].iloc[:, 0].map(cell_text),
        groups=None if group is None else groups_of(documents),
        unseen=unseen,
        n_words=n_words,
    )
    if as_csv or output is not None:
        write_output(table, output)
    else:
        _print(table, n_words)


def _print(table: pd.DataFrame, n_words: int) -> None:
    found = table[table["p_adjusted"] < LEVEL]
    if "hidden" in found:
        found = found[~found["hidden"]]
    if found.empty:
        click.echo("No word differs beyond chance. That does not show that none differs.")
    else:
        click.echo("Preferred words, with their extra uses in 1,000 words of the topic")
    for topic, rows in found.groupby("topic", sort=False):
        first = rows.to_dict("records")[0]
        heading = f"{topic if topic >= 0 else first['merged']:>5} {described(first)}"
        click.secho(printable(heading), bold=True)
        for level, some in rows.groupby("level", sort=False):
            words = [
                f"{row.word} +{1000 * row.estimate:.1f}" for row in some[:n_words].itertuples()
            ]
            more = f", and {len(some) - n_words} more" if len(some) > n_words else ""
            click.echo(printable(f"      {level}: {', '.join(words)}{more}"))
    if len(table):
        n_tests, n_documents = table[["n_tests", "n_documents"]].iloc[0]
        click.echo(f"From {n_tests:,} tests in {n_documents:,} documents. --csv gives intervals.")
