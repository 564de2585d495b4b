"""Progress, warnings and errors, each as one plain line on stderr."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import click
from click.exceptions import NoArgsIsHelpError

from topyro.cli.process import Terminated
from topyro.exceptions import on_command_line
from topyro.io.atomic import naming
from topyro.progress import paused

_INTERRUPTED = 130  # as a shell reports SIGINT
_QUIET = "topyro.quiet"
_STDOUT = "standard output"


def printable(value: object) -> str:
    """One line, without the control characters by which a file could drive the terminal."""
    text = " ".join(str(value).splitlines())
    return "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


def set_quiet(context: click.Context, option: click.Parameter, quiet: bool) -> None:
    """The callback of --quiet."""
    context.meta[_QUIET] = quiet


def progress(message: str) -> None:
    """Say what is being done, unless --quiet."""
    if not click.get_current_context().meta.get(_QUIET):
        with paused():
            click.echo(printable(message), err=True)


def shows_bars() -> bool:
    """Whether a fit should draw its progress bar, which would only clutter a log."""
    return sys.stderr.isatty() and not click.get_current_context().meta.get(_QUIET)


class PlainGroup(click.Group):
    """Commands that end a user's mistake with one line, and not with a traceback."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _plain_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        ctx.call_on_close(partial(on_command_line.reset, on_command_line.set(True)))
        with _plain_warnings(), _plain_errors(), _named_stdout():
            super().invoke(ctx)
            sys.stdout.flush()  # so that a closed pipe or a full disk shows here, not at exit


@contextmanager
def _named_stdout() -> Iterator[None]:
    """Files name themselves when the disk fills, which leaves standard output."""
    try:
        with naming(_STDOUT):
            yield
    except OSError as error:
        if error.filename == _STDOUT:
            # Python would try what is left again at exit, and print a second error.
            with suppress(OSError):
                sys.stdout.close()
        raise


@contextmanager
def _plain_warnings() -> Iterator[None]:
    shown: set[str] = set()

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        if (line := printable(message)) not in shown:
            shown.add(line)
            with paused():
                click.echo(f"Warning: {line}", err=True)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (NoArgsIsHelpError, BrokenPipeError):
        raise  # click prints the help, and ends quietly when the reader of a pipe has gone
    except click.UsageError as error:
        hint = f" See '{error.ctx.command_path} --help'." if error.ctx else ""
        raise click.UsageError(printable(error.format_message()) + hint) from None
    except Terminated as error:
        with suppress(OSError):  # after a hang-up there is no terminal
            click.echo("Terminated.", err=True)
        raise click.exceptions.Exit(error.status) from None
    except KeyboardInterrupt:
        click.echo("\nInterrupted.", err=True)
        raise click.exceptions.Exit(_INTERRUPTED) from None
    except (ValueError, OSError, FloatingPointError, MemoryError, ImportError) as error:
        if os.environ.get("TOPYRO_TRACEBACK"):
            raise
        raise click.ClickException(printable(_cause(error))) from None


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer topics, words or documents."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
