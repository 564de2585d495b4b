"""The arguments and flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from topyro.cli.messages import set_quiet
from topyro.corpus.notation import DATE_ORDERS, DECIMAL_MARKS
from topyro.io import FORMATS

MOST_WORDS = 50
_NOTATION, _ENCODER = "topyro.notation", "topyro.encoder"

# Whoever opens the file says what is wrong with it, so click checks nothing.
PATH = click.Path(path_type=Path, readable=False)

model_argument = click.argument("model_file", metavar="MODEL", type=PATH)
data_argument = click.argument("data", type=PATH)
optional_data_argument = click.argument("data", type=PATH, required=False)
quiet_option = click.option(
    "-q", "--quiet", is_flag=True, expose_value=False, callback=set_quiet, help="Show no progress."
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="Seeds the fit.",
)
table_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=PATH,
    callback=lambda context, option, path: None if path == Path("-") else path,
    help="A .csv, .tsv or .xlsx file to write; by default CSV goes to stdout.",
)
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print the whole table as CSV.")
csv_file_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=PATH,
    help="Write that table to a .csv, .tsv or .xlsx file.",
)
covariates_option = click.option(
    "--covariates",
    metavar="COLS",
    help="The columns of MODEL's covariates, if named otherwise; or none, to take their average.",
)
unseen_option = click.option(
    "--unseen",
    is_flag=True,
    help="Vouch that a model with no record of its training rows saw none of DATA.",
)
group_option = click.option(
    "--group",
    metavar="COL",
    help="A column, such as the author, whose equal rows are not independent.",
)
mask_option = click.option(
    "--mask/--no-mask", default=True, help="Hide e-mail addresses and long numbers, as by default."
)
keep_option = click.option(
    "--keep",
    metavar="COLS",
    help="Copy these columns of DATA to the table, such as id,date; or all.",
)


def words_option(
    default: int, purpose: str, fewest: int = 1, most: int | None = None
) -> Callable[[Any], Any]:
    """-n and --words, as the argument `n_words`."""
    return click.option(
        "-n",
        "--words",
        "n_words",
        metavar="N",
        type=click.IntRange(fewest, most),
        default=default,
        show_default=True,
        help=f"The number of words {purpose}.",
    )


def refuse_without_data(*own_flags: str) -> None:
    """Where DATA is left out, a flag that says how to read it or names a column is a mistake."""
    context = click.get_current_context()
    if context.params["data"] is not None:
        return
    readers = reader_options(click.Command(None)).params
    flags = {"--group", "--unseen", *own_flags, *(each.opts[0] for each in readers)}
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if is_given and option.opts[0] in flags:
            raise click.UsageError(f"{option.opts[0]} needs DATA.")


def _tag_separator(text: str) -> str:
    if not text:
        raise click.BadParameter("it cannot be empty.")
    return {"space": " ", "tab": "\t"}.get(text, text)


def notation() -> dict[str, str | None]:
    """What --date-order and --decimal say, as the arguments of `typed_columns`."""
    return click.get_current_context().meta.get(_NOTATION, {})


def _set_notation(context: click.Context, option: click.Parameter, value: str | None) -> None:
    context.meta.setdefault(_NOTATION, {})[option.name] = value


def encoder() -> str | None:
    """What --encoder says."""
    return click.get_current_context().meta.get(_ENCODER)


def _set_encoder(context: click.Context, option: click.Parameter, value: str | None) -> None:
    context.meta[_ENCODER] = value


_READER_OPTIONS = [
    click.option(
        "--text",
        metavar="COL",
        help="The column of texts: a name, or a position counted from 1. 2,3 joins two columns.",
    ),
    click.option(
        "--label", metavar="COL", help="The column of labels; for LDA-C, the file of labels."
    ),
    click.option(
        "--format", type=click.Choice(FORMATS), help="DATA's format, where detection is wrong."
    ),
    click.option(
        "--separator",
        metavar="CHAR",
        help="One character, tab, space, or none for one document on each line.",
    ),
    click.option("--encoding", metavar="NAME", help="Such as utf-8, utf-16 or cp1250."),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option("--sheet", metavar="SHEET", help="A workbook's sheet: a name or a position."),
    click.option(
        "--date-order",
        type=click.Choice(DATE_ORDERS),
        expose_value=False,
        callback=_set_notation,
        help="The order of year, month and day in dates such as 01/02/03.",
    ),
    click.option(
        "--decimal",
        type=click.Choice(DECIMAL_MARKS),
        expose_value=False,
        callback=_set_notation,
        help="The decimal mark, for numbers such as 1,234.",
    ),
    click.option(
        "--tag-separator",
        metavar="CHAR",
        type=_tag_separator,
        help="What stands between the tags in a cell, such as ';' or space.",
    ),
    click.option(
        "--encoder",
        metavar="NAME",
        expose_value=False,
        callback=_set_encoder,
        help="Read meaning as well as words: english, multilingual, or a sentence-transformers "
        "name or folder. A fitted model needs it only to download its own.",
    ),
]


def reader_options(command: Any) -> Any:
    """Add the flags that say how DATA is read."""
    for option in reversed(_READER_OPTIONS):
        command = option(command)
    return command
