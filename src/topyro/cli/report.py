"""`topyro report`."""

from pathlib import Path
from typing import Any

import click

from topyro.cli import options
from topyro.cli.files import check_output, read_for
from topyro.cli.holding_out import print_verdict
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
@options.quiet_option
def report(model_file: Path, data: Path, output: Path, title: str | None, **reading: Any) -> None:
    """Write one HTML page, which works offline, on what MODEL finds in DATA.

    --text and --label default to the columns that MODEL was fitted on. The held-out accuracy is
    the one that `fit` measured, so DATA may be the training file. The page quotes its documents.

    \b
    Example:
      topyro report reviews.topyro reviews.csv -o report.html
    """
    from topyro.interpret import write_report

    check_output(output, model_file, data, reading["label"])
    model = load(model_file)
    documents = read_for(model, data, reading, with_labels=True)
    progress(f"Making the report from {len(documents):,} documents")
    content = documents.counts if documents.texts is None else documents.texts
    write_report(model, content, documents.labels, output, title=title, sources=documents.sources)
    print_verdict(model)
    progress(f"Wrote the report to {output}")
