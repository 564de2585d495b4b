"""What any input may cost, and how it may be refused."""

import time
import traceback
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import topyro

PACKAGE = Path(topyro.__file__).parent


@contextmanager
def capped(megabytes=50, seconds=10):
    """Fail past this much memory or CPU time. The time allows for tracing the memory."""
    began = time.process_time()
    tracemalloc.start()
    try:
        yield
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < megabytes * 2**20
    assert time.process_time() - began < seconds


@contextmanager
def works_or_is_refused(**caps):
    """A refusal is one short line that the package wrote, and no error that a library let slip."""
    with capped(**caps):
        try:
            yield
        except (ValueError, TypeError) as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            if PACKAGE not in Path(last.filename).parents or not last.line.startswith("raise"):
                raise
            assert str(error).isprintable() and len(str(error)) < 1500
