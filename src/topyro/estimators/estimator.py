"""What every estimator, `TextModel` included, adds to scikit-learn's base."""

import dataclasses
import os
from typing import Any, Self

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from topyro import storage
from topyro.storage.encoding import is_learned


class Estimator(BaseEstimator):
    """Saves and shows its fit, and lets a search reach the options of frozen dataclasses.

    A subclass says by `__sklearn_is_fitted__` whether it has a fit.
    """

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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file of arrays and JSON, which `topyro.load` reads."""
        check_is_fitted(self)
        storage.save(self, path)

    def _store(self, **learned: Any) -> Self:
        """Swap in a whole new fit, so that an error before this point leaves the old one.

        What was noted about the old fit, such as its held-out score, goes with it.
        """
        for name in list(filter(is_learned, vars(self))):
            delattr(self, name)
        for name, value in learned.items():
            setattr(self, name, value)
        return self

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        """IPython's hook for rich display."""
        # Imported here, as it brings pandas and the templates with it.
        from topyro.interpret.notebook import summary_html

        shown = {"text/plain": repr(self)}
        if get_config()["display"] == "diagram":
            as_html = summary_html if self.__sklearn_is_fitted__() else estimator_html_repr
            shown["text/html"] = as_html(self)
        return shown


def _options(part: Any) -> list[str]:
    is_part = dataclasses.is_dataclass(part) and not isinstance(part, type)
    return [field.name for field in dataclasses.fields(part)] if is_part else []
