"""Settings of the whole process that the command line makes."""

import io
import os
import sys

from topyro.inference.gibbs.rules import NEEDS_FLAG, XLA_FLAG
from topyro.inference.runtime.cache import use_cache


def configure_process() -> None:
    """Call before JAX computes anything. What the user has set in the environment stays."""
    flags = os.environ.get("XLA_FLAGS", "")
    if NEEDS_FLAG and "xla_backend_extra_options" not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {XLA_FLAG}".strip()
    use_cache()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or pipe gets UTF-8 whatever the locale; a terminal keeps its own encoding.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
