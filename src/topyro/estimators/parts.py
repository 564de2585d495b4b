"""scikit-learn's nested parameters, for arguments that are frozen dataclasses."""

import dataclasses
from typing import Any, Self

from sklearn.base import BaseEstimator


class WithParts(BaseEstimator):
    """Lets a search reach the options of a head, transform, method or tokeniser."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments, and with `deep` the options of their parts, such as `head__n_centres`."""
        params = super().get_params(deep)
        for name, part in super().get_params(deep=False).items() if deep else ():
            params |= {f"{name}__{option}": getattr(part, option) for option in _options(part)}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set arguments. A name such as `head__n_centres` replaces the part with a changed copy."""
        changes: dict[str, dict[str, Any]] = {}
        for key in [key for key in params if "__" in key]:
            name, _, option = key.partition("__")
            part = params.get(name, getattr(self, name, None))
            if option in _options(part):
                changes.setdefault(name, {})[option] = params.pop(key)
            elif not hasattr(part, "set_params"):
                raise ValueError(
                    f"Invalid parameter {key}: {name} is {part!r}. "
                    f"Set {name} to an object that has this option."
                )
        for name, options in changes.items():
            part = params[name] if name in params else getattr(self, name)
            params[name] = dataclasses.replace(part, **options)
        return super().set_params(**params)


def _options(part: Any) -> list[str]:
    is_part = dataclasses.is_dataclass(part) and not isinstance(part, type)
    return [field.name for field in dataclasses.fields(part)] if is_part else []
