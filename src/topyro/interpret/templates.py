"""HTML from the templates in this package, with every value escaped."""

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
    environment.filters["rough"] = lambda share: f"{share:.{int(share < 0.0995)}%}"
    environment.filters["points"] = lambda share: f"{100 * share:.{int(share < 0.0995)}f}"
    environment.filters["thousands"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment
