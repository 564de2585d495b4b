"""`topyro name`."""

import re
from pathlib import Path

import click

from topyro import interpret
from topyro.cli import options
from topyro.cli.commands.topics import print_topics
from topyro.cli.files import check_output
from topyro.cli.messages import progress
from topyro.estimators.loading import load
from topyro.io.atomic import locked
from topyro.io.topic_files import read_names

_WORDS_ON_A_LINE = 6


def _topics(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\s*[0-9]{1,9}(\s*[,+]\s*[0-9]{1,9})*\s*", text):
        raise click.BadParameter(f"{text!r} is not a topic's number, or a list such as 3,7.")
    return tuple(map(int, re.split("[,+]", text)))


def _naming(text: str) -> tuple[tuple[int, ...], str]:
    topics, equals, name = text.partition("=")
    if not equals:
        raise click.BadParameter(f"{text!r} is not of the form 3=Billing.")
    return _topics(topics), name


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


@click.command(short_help="Name, merge or hide topics.")
@options.model_argument
@click.argument("table", type=options.PATH, required=False)
@click.option(
    "--name",
    "namings",
    metavar="TOPICS=NAME",
    type=_naming,
    multiple=True,
    help="Such as 3=Billing. Topics of the same name are shown as one. 3= takes the name away.",
)
@click.option("--merge", metavar="TOPICS", type=_topics, multiple=True, help="Show these as one.")
@click.option("--hide", metavar="TOPICS", type=_topics, multiple=True, help="Such as 5 or 5,9.")
@click.option("--show", metavar="TOPICS", type=_topics, multiple=True, help="Show these again.")
@click.option("--clear", is_flag=True, help="First forget every name, and show every topic.")
@click.option(
    "-o", "--output", metavar="MODEL", type=options.PATH, help="Save a copy, and leave MODEL alone."
)
@options.quiet_option
def name(
    model_file: Path,
    table: Path | None,
    namings: tuple[tuple[tuple[int, ...], str], ...],
    merge: tuple[tuple[int, ...], ...],
    hide: tuple[tuple[int, ...], ...],
    show: tuple[tuple[int, ...], ...],
    clear: bool,
    output: Path | None,
) -> None:
    """Name, merge or hide topics, and save that in MODEL. Predictions do not change.

    TABLE is what `topyro topics -o` wrote, with its columns `name` and `hidden` filled in. The
    flags apply after it, and each may be given several times.

    \b
    Examples:
      topyro name tickets.topyro --name 0=Billing --name 3,7=Delivery --hide 5
      topyro name tickets.topyro topics.xlsx
    """
    if not (table or namings or merge or hide or show or clear):
        raise click.UsageError("Give a TABLE, or --name, --merge, --hide, --show or --clear.")
    if len(dict(namings)) < len(set(namings)):
        raise click.UsageError("--name gives one topic two names.")
    output = output or model_file
    check_output(output, table)
    names = None if table is None else read_names(table)
    with locked(output):
        version = _version(model_file)
        model = load(model_file)
        interpret.name_topics(model, names, clear=clear)
        interpret.name_topics(
            model, dict(namings), merge=merge, hide=sum(hide, ()), show=sum(show, ())
        )
        # A new fit takes no lock, and must not be undone.
        if _version(model_file) != version:
            raise click.ClickException(f"{model_file} has just changed, so no name was saved.")
        model.save(output)
    print_topics(model, interpret.topic_table(model, _WORDS_ON_A_LINE))
    progress(f"Saved the names in {output}")
