"""Settings of the whole process that the command line makes."""

import io
import os
import signal
import sys
from types import FrameType

from topyro.compiling import use_cache
from topyro.inference.gibbs.rules import NEEDS_FLAG, XLA_FLAG


class Terminated(KeyboardInterrupt):
    """The process was asked to stop. Whatever cleans up after Ctrl-C does so after this too."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number  # as a shell reports a signal


def configure_process() -> None:
    """Call before JAX computes anything. What the user has set in the environment stays."""
    flags = os.environ.get("XLA_FLAGS", "")
    if NEEDS_FLAG and "xla_backend_extra_options" not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {XLA_FLAG}".strip()
    use_cache()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or pipe gets UTF-8 whatever the locale; a terminal keeps its own encoding.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")


def stop_cleanly_on_signals() -> None:
    """End on SIGTERM as on Ctrl-C. A signal that is switched off, as by nohup, stays off."""
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _stop)


def _stop(number: int, frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second one must not cut the cleaning short
    raise Terminated(number)
