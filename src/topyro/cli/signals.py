"""Ending on SIGTERM as on Ctrl-C, so that partial and temporary files are removed."""

import signal
from types import FrameType


class Terminated(KeyboardInterrupt):
    """The process was asked to stop. Whatever cleans up after Ctrl-C does so after this too."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number  # as a shell reports a signal


def stop_cleanly_on_signals() -> None:
    """A signal that the caller has switched off, as nohup does, stays off."""
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _stop)


def _stop(number: int, frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second one must not cut the cleaning short
    raise Terminated(number)
