"""Reading a saved model."""

import os
from typing import Any

from topyro.estimators.disc_lda import DiscLDA
from topyro.estimators.lda import LDA
from topyro.estimators.logistic_lda import LogisticLDA
from topyro.estimators.supervised_lda import SupervisedLDA
from topyro.estimators.text import TextModel
from topyro.exceptions import spelled
from topyro.inference.results import Inference
from topyro.models.heads.linear import Head
from topyro.models.transforms import Transform
from topyro.storage import ModelFileError, read
from topyro.storage.built_ins import ESTIMATOR_NAMES
from topyro.text.base import BaseTokeniser
from topyro.text.encoders import NAMED_ENCODERS, RecordedName, TextEncoder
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
    encoder: Any = None,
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
        encoder: Your own encoder, likewise. A pretrained one is looked for on this machine when
            it is first needed. Name it here to let it be downloaded, or give its folder.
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
    try:
        attach_encoder(model, encoder)
    except ValueError as error:
        raise ModelFileError(f"Cannot load {path}. {error}") from None
    return model


def attach_encoder(model: Any, source: Any) -> None:
    """Give a loaded model the encoder that the user names, or with None the one that it records."""
    record = vars(model).get("encoder_")
    if isinstance(vars(model).get("encoder"), str):
        # For a new fit of this model or of a clone.
        model.encoder = RecordedName(NAMED_ENCODERS.get(model.encoder, model.encoder))
    if record is None:
        if source is not None:
            flag = spelled("encoder=", "--encoder")
            raise ValueError(f"The model was fitted with no encoder, so leave out {flag}.")
    elif source is not None:
        model.set_params(encoder=source)._with_encoder(TextEncoder(source, record))
    elif record.name is None:
        raise ValueError(
            "It was fitted with your own encoder, and a model file holds no code. Load it with "
            "topyro.load(path, encoder=...)."
        )
    else:
        model._encoder = TextEncoder(RecordedName(record.name), record)
