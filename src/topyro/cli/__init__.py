"""The `topyro` command."""

import click

from topyro.cli.commands import (
    correlations,
    demo,
    drivers,
    effects,
    fit,
    name,
    predict,
    report,
    review,
    topics,
    wording,
)
from topyro.cli.messages import PlainGroup
from topyro.cli.process import configure_process, stop_cleanly_on_signals
from topyro.version import __version__

__all__ = ["command_line", "main"]


@click.group(
    "topyro",
    cls=PlainGroup,
    commands=[
        demo.demo,
        fit.fit,
        topics.topics,
        name.name,
        effects.effects,
        drivers.drivers,
        correlations.correlations,
        wording.wording,
        predict.predict,
        review.review,
        report.report,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="topyro")
def command_line() -> None:
    """Find the topics that set labelled texts apart, and label new texts.

    \b
    Examples:
      topyro demo
      topyro fit reviews.csv --text review --label verdict -o reviews.topyro
      topyro topics reviews.topyro
      topyro name reviews.topyro --name 0=Service
      topyro effects reviews.topyro
      topyro drivers reviews.topyro
      topyro correlations reviews.topyro reviews.csv
      topyro predict reviews.topyro new.csv -o predictions.csv
      topyro review reviews.topyro reviews.csv -o doubtful.csv
      topyro report reviews.topyro reviews.csv -o report.html
    """


def main() -> None:
    """Run the command line in a process of its own."""
    configure_process()
    stop_cleanly_on_signals()
    command_line(prog_name="topyro")
