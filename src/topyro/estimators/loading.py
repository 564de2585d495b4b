"""Reading a saved model."""

import os
from typing import Any

from topyro.estimators.disc_lda import DiscLDA
from topyro.estimators.lda import LDA
from topyro.estimators.logistic_lda import LogisticLDA
from topyro.estimators.supervised_lda import SupervisedLDA
from topyro.estimators.text import TextModel
from topyro.inference.results import Inference
from topyro.models.heads.linear import Head
from topyro.models.transforms import Transform
from topyro.storage import ModelFileError, read
from topyro.storage.built_ins import ESTIMATOR_NAMES
from topyro.text.base import BaseTokeniser
from topyro.text.own_tokens import Cutter, sample_tokens

_CLASSES = (DiscLDA, LDA, LogisticLDA, SupervisedLDA, TextModel)
_ESTIMATORS = {ESTIMATOR_NAMES[kind.__name__]: kind for kind in _CLASSES}


def load(
    path: str | os.PathLike[str],
    *,
    head: Head | None = None,
    topic_transform: Transform | None = None,
    inference: Inference | None = None,
    tokeniser: BaseTokeniser | Cutter | None = None,
    response: Any = None,
    prevalence: Any = None,
    **parts: Any,
) -> Any:
    """Return the fitted model that `save` wrote.

    A model file holds no code, so what you wrote yourself is handed in again, under the name of
    the argument that it was given as. A part that only fitting uses may be left out.

    Args:
        path: The file.
        head: Your own head, if the model had one.
        topic_transform: Your own transform, likewise.
        inference: Your own inference method, likewise.
        tokeniser: Your own function from a text to its tokens, likewise.
        response: Your own response, likewise.
        prevalence: Your own prevalence, likewise.
        **parts: Your own options of a built-in method, such as SVI's `program` and `guide`.

    Raises:
        ModelFileError: A `ValueError`, if the file is damaged, foreign or from a newer topyro, or
            if a part that prediction needs is missing or is not the one that was fitted.
        OSError: If the file cannot be opened.
    """
    parts |= {"head": head, "topic_transform": topic_transform, "inference": inference}
    parts |= {"tokeniser": tokeniser, "response": response, "prevalence": prevalence}
    given = {role: part for role, part in parts.items() if part is not None}
    model = read(path, _ESTIMATORS, given)
    own = getattr(getattr(model, "tokeniser_", None), "tokeniser", None)
    if own is not None and sample_tokens(own) != getattr(model, "sample_tokens_", None):
        raise ModelFileError(
            f"Cannot load {path}: this tokeniser gives other tokens than the one that the model "
            "was fitted with. Check its code, its version and its options."
        )
    return model
