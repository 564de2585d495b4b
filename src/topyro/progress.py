"""One bar for a whole fit, however many stages and loops it has.

Each stage claims a share of what is left of the stage around it. A loop that stops early gives its
rest back at once, so the bar never goes back, and is full only at the end.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from tqdm import tqdm

_FORMAT = "{percentage:3.0f}%|{bar:20}| {elapsed}{unit} {desc}"
# Before this share, the first compilation would be most of what the estimate rests on.
_TO_ESTIMATE = 0.1
_NEARLY_DONE = 0.99
_ITEMS_AT_ONCE = 1000

Item = TypeVar("Item")


class _Stage(NamedTuple):
    bar: tqdm
    name: str
    start: float
    end: float


_CURRENT: ContextVar[_Stage | None] = ContextVar("topyro_progress", default=None)


@contextmanager
def shown(verbose: bool) -> Iterator[None]:
    """Draw the bar on stderr, unless a caller draws one already, of which this is then a stage."""
    if not verbose or _CURRENT.get() is not None:
        yield
        return
    with tqdm(total=1.0, bar_format=_FORMAT, unit="", miniters=0, dynamic_ncols=True) as bar:
        # Under TQDM_DISABLE the bar is only half made, and cannot be read.
        token = _CURRENT.set(None if bar.disable else _Stage(bar, "", 0.0, _NEARLY_DONE))
        try:
            yield
        finally:
            _CURRENT.reset(token)
        bar.n, bar.unit, bar.desc = 1.0, "", "done"


@contextmanager
def stage(name: str = "", share: float = 1.0) -> Iterator[None]:
    """Work that takes about this `share` of what is left of the stage around it."""
    if (outer := _CURRENT.get()) is None:
        yield
        return
    start, name = outer.bar.n, ": ".join(filter(None, (outer.name, name)))
    token = _CURRENT.set(_Stage(outer.bar, name, start, start + share * (outer.end - start)))
    try:
        reach(0.0)
        outer.bar.refresh()
        yield
        reach(1.0)
    finally:
        _CURRENT.reset(token)
    reach(0.0)


def counted(items: Sequence[Item]) -> Iterator[Item]:
    """`items`, as the whole work of the present stage."""
    for first in range(0, len(items), _ITEMS_AT_ONCE):
        reach(first / len(items))
        yield from items[first : first + _ITEMS_AT_ONCE]


def paused() -> AbstractContextManager[None]:
    """Take the bar off the terminal while a line is printed."""
    return tqdm.external_write_mode() if _CURRENT.get() else nullcontext()


def reach(share: float, note: str = "") -> None:
    """Say that this `share` of the present stage is done."""
    if (current := _CURRENT.get()) is None:
        return
    bar, name, start, end = current
    done = max(start + share * (end - start), bar.n)
    bar.desc = f"{name} {note}".strip()
    if done >= _TO_ESTIMATE:
        left = bar.format_dict["elapsed"] * (1 - done) / done
        bar.unit = f", about {tqdm.format_interval(left)} left,"
    bar.update(done - bar.n)
