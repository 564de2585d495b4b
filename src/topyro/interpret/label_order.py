"""The order of labels that are numbers, such as ratings."""

import re
from collections.abc import Iterable

_NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)")


def order_by_value(labels: Iterable[object]) -> list[int] | None:
    """The positions of `labels` by rising value, or None unless every one reads as a number."""
    names = list(map(str, labels))
    if not names or not all(map(_NUMBER.fullmatch, names)):
        return None
    return sorted(range(len(names)), key=lambda i: float(names[i].replace(",", ".")))
