"""How a model file is refused, and what stands in for a part that it could not hold."""

from dataclasses import dataclass
from typing import Any, NoReturn


class ModelFileError(ValueError):
    """A file cannot be loaded as a model. The message is one line, and says why."""


def require(condition: Any, problem: str) -> None:
    """Raise unless `condition` holds. The reader reports `problem` as damage to the file."""
    if not condition:
        raise ValueError(problem)


@dataclass(frozen=True, repr=False)
class Unsaved:
    """Stands in for a user's own object that prediction does not need, such as an optimiser.

    Attributes:
        name: What the object was called.
        role: The argument that it was given as, and that `load` takes it by.
    """

    name: str
    role: str

    def __repr__(self) -> str:
        return f"<{self.name}, not saved: hand it to topyro.load as {self.role}=>"

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        raise ModelFileError(
            f"This needs your own {self.role}, {self.name}, and a model file holds no code. "
            f"Load the model with topyro.load(path, {self.role}=...)."
        )

    # The ways in which a function and an inference method are used.
    __call__ = fit = _refuse
