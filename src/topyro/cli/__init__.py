"""The `topyro` command."""

import click

from topyro.cli import demo, effects, fit, predict, report, topics
from topyro.cli.messages import PlainGroup
from topyro.cli.process import configure_process
from topyro.cli.signals import stop_cleanly_on_signals
from topyro.version import __version__

__all__ = ["commands", "main"]


@click.group(
    "topyro",
    cls=PlainGroup,
    commands=[demo.demo, fit.fit, predict.predict, topics.topics, effects.effects, report.report],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="topyro")
def commands() -> None:
    """Find the topics that set labelled texts apart, and label new texts.

    \b
    Examples:
      topyro demo
      topyro fit reviews.csv --text review --label verdict -o reviews.topyro
      topyro topics reviews.topyro
      topyro effects reviews.topyro
      topyro predict reviews.topyro new.csv -o predictions.csv
      topyro report reviews.topyro reviews.csv -o report.html
    """


def main() -> None:
    """Run the command line in a process of its own."""
    configure_process()
    stop_cleanly_on_signals()
    commands(prog_name="topyro")
