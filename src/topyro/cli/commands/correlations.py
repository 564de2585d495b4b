"""`topyro correlations`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from topyro import interpret
from topyro.cli import options
from topyro.cli.columns import read_columns
from topyro.cli.commands.topics import described
from topyro.cli.files import check_table_output, covariate_columns, write_output
from topyro.cli.messages import printable
from topyro.estimators.loading import load
from topyro.evaluation.regression import LEVEL
from topyro.interpret.findings.correlations import shown_pairs, sides
from topyro.interpret.fitted import unwrap

_ROWS_OF_A_SIGN = 10


@click.command(short_help="Tell which topics go together.")
@options.model_argument
@options.data_argument
@options.reader_options
@click.option(
    "--adjust",
    metavar="FORMULA",
    help="Columns of DATA to hold fixed: 'party + day', or none. By default, MODEL's covariates.",
)
@options.group_option
@options.words_option(4, "for each topic")
@options.csv_option
@options.csv_file_option
@options.quiet_option
def correlations(
    model_file: Path,
    data: Path,
    adjust: str | None,
    group: str | None,
    n_words: int,
    as_csv: bool,
    output: Path | None,
    **reading: Any,
) -> None:
    """Print the pairs of topics that share the rows of DATA more, or less, than by chance.

    It takes most pairs to be unrelated. DATA may be the file that MODEL was fitted on.

    \b
    Examples:
      topyro correlations posts.topyro posts.csv
      topyro correlations posts.topyro posts.csv --adjust party --group author -o pairs.xlsx
    """
    if reading["label"] is not None:
        raise click.UsageError("Correlations use no labels. To hold a column fixed, give --adjust.")
    check_table_output(output, model_file, data)
    model = load(model_file)
    formula = None if adjust == "none" else adjust or _own_formula(model)
    content, _, columns, groups = read_columns(model, data, formula, group, reading, False)
    table = interpret.topic_correlations(
        model, content, columns, formula, groups=groups, n_words=n_words
    )
    if as_csv or output is not None:
        write_output(table, output)
        return
    found = shown_pairs(table[table["p_adjusted"] < LEVEL])
    _print_pairs("Go together", found[found["estimate"] > 0])
    _print_pairs("Keep apart", found[found["estimate"] < 0][::-1])
    click.echo(
        f"{len(found):,} of {len(table):,} pairs are beyond chance in "
        f"{table['n_documents'].iloc[0]:,} documents, if most pairs are unrelated. "
        "--csv gives every test."
    )


def _own_formula(model: Any) -> str | None:
    if (names := covariate_columns(model, None)) is None:
        return None
    terms = zip(names, unwrap(model).estimator.covariates_.levels, strict=True)
    return " + ".join(f"C(`{name}`)" if levels else f"`{name}`" for name, levels in terms)


def _print_pairs(heading: str, pairs: pd.DataFrame) -> None:
    if pairs.empty:
        return
    click.secho(f"{heading}: correlation, 95% interval, adjusted p-value, and topics", bold=True)
    shown = pairs[:_ROWS_OF_A_SIGN]
    both = (side.to_dict("records") for side in sides(shown))
    for row, first, second in zip(shown.itertuples(), *both, strict=True):
        figures = f"  {row.estimate:+.2f}  {row.low:+.2f} to {row.high:+.2f} {row.p_adjusted:8.2g}"
        for start, topic in ((figures, first), (" " * len(figures), second)):
            number = topic["topic"] if topic["topic"] >= 0 else topic["merged"]
            click.echo(f"{start} {number:>4} {printable(described(topic))}")
    if n_more := len(pairs) - len(shown):
        click.echo(f"  and {n_more:,} more")
