"""`topyro report`."""

from pathlib import Path
from typing import Any

import click

from topyro.cli import options
from topyro.cli.files import check_output, read_for
from topyro.cli.holding_out import groups_of, print_verdict
from topyro.cli.messages import progress
from topyro.estimators.loading import load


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
@click.option(
    "--group", metavar="COL", help="For --date and --by: rows equal in it are not independent."
)
@click.option(
    "--unseen",
    is_flag=True,
    help="Vouch that a model with no record of its training rows saw none of DATA.",
)
@options.quiet_option
def report(
    model_file: Path, data: Path, output: Path, title: str | None, unseen: bool, **reading: Any
) -> None:
    """Write one HTML page, which works offline, on what MODEL finds in DATA.

    --text and --label default to the columns that MODEL was fitted on. The held-out accuracy is
    the one that `fit` measured, so DATA may be the training file. The page quotes its documents.

    \b
    Examples:
      topyro report reviews.topyro reviews.csv -o report.html
      topyro report tickets.topyro tickets.xlsx --date opened --by region -o report.html
    """
    from topyro.interpret import write_report

    date, by, group = (reading.pop(name) for name in ("date", "by", "group"))
    if group is not None and date is None and by is None:
        raise click.UsageError("--group serves --date and --by. To compare groups, use --by.")
    check_output(output, model_file, data, reading["label"])
    model = load(model_file)
    keep = list(dict.fromkeys(name for name in (date, by, group) if name is not None))
    documents = read_for(model, data, reading | {"keep": keep or None}, with_labels=True)
    columns: dict[str, Any] = {}
    if (kept := documents.kept) is not None:
        if len(kept.columns) != len(keep):
            raise click.UsageError("--date, --by and --group take one column each, spelt one way.")
        named = {"dates": date, "by": by}.items()
        columns = {key: kept.iloc[:, keep.index(name)] for key, name in named if name is not None}
        columns["groups"] = None if group is None else groups_of(documents, keep.index(group))
    progress(f"Making the report from {len(documents):,} documents")
    content = documents.counts if documents.texts is None else documents.texts
    named_by = {"title": title, "sources": documents.sources}
    write_report(model, content, documents.labels, output, unseen=unseen, **named_by, **columns)
    print_verdict(model)
    progress(f"Wrote the report to {output}")
