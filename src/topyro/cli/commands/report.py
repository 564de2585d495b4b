"""`topyro report`."""

from pathlib import Path
from typing import Any

import click

from topyro import interpret
from topyro.cli import options
from topyro.cli.files import check_output, covariate_columns, covariates_for, groups_of, read_for
from topyro.cli.messages import progress
from topyro.cli.scores import print_no_signal
from topyro.estimators.loading import load
from topyro.interpret.fitted import unwrap
from topyro.interpret.report.page import has_own_tests
from topyro.io import typed_columns


@click.command(short_help="Write an HTML page on what a model finds.")
@options.model_argument
@options.data_argument
@options.reader_options
@click.option(
    "-o", "--output", metavar="FILE", type=options.PATH, required=True, help="The page to write."
)
@click.option("--title", help="The page's heading.")
@click.option("--date", metavar="COL", help="A column of dates or years: show how topics move.")
@click.option("--by", metavar="COL", help="A column such as the region: show how topics differ.")
@options.group_option
@options.covariates_option
@options.unseen_option
@click.option(
    "--quotations/--no-quotations", default=True, help="Quote the documents, as by default."
)
@options.mask_option
@options.quiet_option
def report(
    model_file: Path, data: Path, output: Path, title: str | None, unseen: bool, **reading: Any
) -> None:
    """Write one HTML page, which works offline, on what MODEL finds in DATA.

    --text and --label default to the columns that MODEL was fitted on. The held-out score is
    the one that `fit` measured, so DATA may be the training file. The page quotes its documents,
    unless you give --no-quotations.

    \b
    Examples:
      topyro report reviews.topyro reviews.csv -o report.html
      topyro report tickets.topyro tickets.xlsx --date opened --by region -o report.html
    """
    date, by, group = (reading.pop(name) for name in ("date", "by", "group"))
    privacy = {name: reading.pop(name) for name in ("quotations", "mask")}
    check_output(output, model_file, data, reading["label"])
    model = load(model_file)
    if group is not None and date is None and by is None and not has_own_tests(unwrap(model)):
        raise click.UsageError("--group serves --date and --by. To compare groups, use --by.")
    named = {"--date": date, "--by": by, "--group": group}
    reading["extra"] = {flag: [name] for flag, name in named.items() if name is not None}
    reading["extra"]["--covariates"] = covariate_columns(model, reading.pop("covariates"))
    documents = read_for(model, data, reading, with_labels=True)
    dates = None if date is None else typed_columns(documents.extra["--date"], **options.notation())
    columns: dict[str, Any] = {
        "dates": None if dates is None else dates.iloc[:, 0],
        "by": None if by is None else documents.extra["--by"].iloc[:, 0],
        "groups": None if group is None else groups_of(documents),
        "covariates": covariates_for(model, documents),
        "sources": documents.sources,
    }
    # Rows that nobody has labelled yet often come with an empty column.
    labels = None if all(label is None for label in documents.labels or []) else documents.labels
    progress(f"Making the report from {len(documents):,} documents")
    content = documents.counts if documents.texts is None else documents.texts
    interpret.write_report(
        model, content, labels, output, title=title, unseen=unseen, **columns, **privacy
    )
    print_no_signal(model)
    progress(f"Wrote the report to {output}")
