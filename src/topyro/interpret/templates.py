"""HTML from the templates in this package, with every value escaped."""

from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, **values: Any) -> str:
    """Fill in a template, named by its path inside `topyro.interpret`."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("topyro", "interpret"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["rough"] = lambda share: f"{_points(share)}%"
    environment.filters["points"] = _points
    environment.filters["fixed"] = _fixed
    environment.filters["thousands"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _fixed(value: float, decimals: int) -> str:
    """Halves round up, as in the page's scripts, so that a sentence agrees with its table."""
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{Decimal(float(value)):.{decimals}f}"


def _points(share: float) -> str:
    return _fixed(100 * share, int(share < 0.0995) + sum(0 < share < x for x in (9.5e-4, 9.5e-5)))
