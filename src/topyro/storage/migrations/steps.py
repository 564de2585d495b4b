"""What upgrades are made of. A step is a pure function from a file's JSON to newer JSON.

An object is `{"type": "object", "class": ..., "fields": {...}}`, and an estimator has `learned`
too. Values stay encoded: an array is a reference, which can be moved or dropped but not copied.
"""

from collections.abc import Callable, Iterable
from typing import Any

Json = dict[str, Any]
Step = Callable[[Json], Json]


def record(name: str, /, **fields: Any) -> Json:
    """An object of the class `name`."""
    return {"type": "object", "class": name, "fields": fields}


def rewrite(names: str | Iterable[str], change: Callable[[Json], Any]) -> Step:
    """Replace each object of these classes with `change(object)`, innermost first.

    `change` is given a copy, which it may edit and return.
    """
    wanted = [names] if isinstance(names, str) else list(names)

    def step(value: Any) -> Any:
        if isinstance(value, list):
            return [item if isinstance(item, str) else step(item) for item in value]
        if not isinstance(value, dict):
            return value
        copy = {key: step(item) for key, item in value.items()}
        return change(copy) if copy.get("class") in wanted else copy

    return step


def rewrite_fields(name: str, change: Callable[[Json], Json], section: str = "fields") -> Step:
    """Replace the fields of each such object, or with `section="learned"` those attributes."""
    return rewrite(name, lambda value: value | {section: change(value[section])})


def rename_classes(**new_names: str) -> Step:
    return rewrite(new_names, lambda value: value | {"class": new_names[value["class"]]})


def rename_fields(name: str, /, **new_names: str) -> Step:
    """For example, `rename_fields("fit", old="new")`."""
    return rewrite_fields(
        name, lambda fields: {new_names.get(key, key): item for key, item in fields.items()}
    )


def add_fields(name: str, /, **values: Any) -> Step:
    """Give each such object the fields that it lacks, with values that keep its behaviour."""
    return rewrite_fields(name, lambda fields: values | fields)


def drop_fields(name: str, *dropped: str) -> Step:
    return rewrite_fields(
        name, lambda fields: {key: item for key, item in fields.items() if key not in dropped}
    )
