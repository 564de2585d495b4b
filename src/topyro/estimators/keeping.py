"""How every estimator, `TextModel` included, keeps, saves and shows its fit."""

import os
from typing import Any, Self

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from topyro import storage
from topyro.storage.encoding import is_learned


class KeepsFit(BaseEstimator):
    """A subclass says by `__sklearn_is_fitted__` whether it has a fit."""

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
