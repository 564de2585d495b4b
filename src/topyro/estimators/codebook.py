"""Checking a codebook, which describes each class, against the labels and the texts."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from topyro.corpus.embeddings import mean_vectors
from topyro.corpus.labels import as_vector, is_missing, spelling_key
from topyro.corpus.limits import check_size
from topyro.exceptions import LabelWarning, spelled, target_name, warn
from topyro.io.problems import listed, quoted
from topyro.text.base import BaseTokeniser
from topyro.text.descriptions import MOST_CHARACTERS, MOST_CLASSES, matching_terms
from topyro.text.encoders import TextEncoder
from topyro.text.phrases import PhraseTokeniser

Codebook = Mapping[Any, str | list[str]]
_LONGEST_NAME = 300


def checked_codebook(codebook: Any) -> dict[Any, Any]:
    """Each class and its description, which is a text or a list of terms."""
    name = _name()
    if not isinstance(codebook, Mapping):
        raise TypeError(
            f'codebook must be a dict such as {{"refund": "Asks for money back", ...}}, not '
            f"{codebook!r:.80}."
        )
    if not 2 <= len(codebook) <= MOST_CLASSES:
        raise ValueError(
            f"{name} must describe from 2 to {MOST_CLASSES:,} classes, and has {len(codebook):,}."
        )
    spellings = Counter(map(spelling_key, codebook))
    for label, description in codebook.items():
        terms = description if isinstance(description, list) else [description]
        if label is not None and not pd.api.types.is_scalar(label):
            raise TypeError(f"{name} names a class by a text or a number, not {label!r:.80}.")
        if pd.isna(label) or not spelling_key(label):
            raise ValueError(f"{name} has a class without a name.")
        if len(str(label)) > _LONGEST_NAME:
            raise ValueError(
                f"The name {quoted(label)} in {name} is over {_LONGEST_NAME} characters. Is it the "
                "description?"
            )
        if spellings[spelling_key(label)] > 1:
            raise ValueError(f"{name} has the class {quoted(label)} twice.")
        if not all(isinstance(term, str) for term in terms):
            raise TypeError(
                f"The description of {quoted(label)} must be a text or a list of words, not "
                f"{description!r:.80}."
            )
        if sum(map(len, terms)) > MOST_CHARACTERS and isinstance(description, str):
            raise ValueError(
                f"The description of {quoted(label)} is over {MOST_CHARACTERS:,} characters."
            )
        if len(terms) > 2 * MOST_CHARACTERS:
            raise ValueError(
                f"The description of {quoted(label)} has over {2 * MOST_CHARACTERS:,} terms."
            )
        if not "".join(terms).strip():
            raise ValueError(f"The description of {quoted(label)} has no words.")
    # The classes become an array, which has one type and drops a NUL at a text's end.
    if np.array(list(codebook)).tolist() != list(codebook):
        raise ValueError(f"{name} mixes kinds of name. Use plain texts alone, or numbers alone.")
    return dict(codebook)


class Described(list[str]):
    """The terms of a description, with its vector."""

    vector: np.ndarray


def cut_codebook(
    codebook: Any, tokeniser: BaseTokeniser, encoder: TextEncoder | None = None
) -> dict[Any, list[str]]:
    """The descriptions as terms, cut as `tokeniser` cuts texts, and encoded as they are."""
    codebook = checked_codebook(codebook)
    cut = {label: tokeniser.tokens(text) for label, text in codebook.items()}
    if encoder is not None:
        for label, vector in zip(
            codebook, mean_vectors([*codebook.values()], encoder), strict=True
        ):
            cut[label] = described = Described(cut[label])
            described.vector = vector
    return cut


def described_vectors(codebook: Codebook, classes: list[Any]) -> np.ndarray | None:
    """Classes x dimensions, if the descriptions were encoded."""
    found = [each.vector for each in map(codebook.get, classes) if isinstance(each, Described)]
    return np.array(found) if found else None


def check_classes(codebook: Codebook, y: Any, classes: Any, unlabelled: Any) -> None:
    """Refuse labels and `classes` that are not those of the codebook."""
    if unlabelled in codebook:
        raise ValueError(f"{_name()} describes {unlabelled!r}, which marks a missing label.")
    if classes is not None and set(as_vector(classes).tolist()) - {unlabelled} != set(codebook):
        raise ValueError("classes differs from those of the codebook. Leave it out.")
    labels = as_vector(y)
    given = dict.fromkeys(labels[~is_missing(labels, unlabelled)].tolist())
    if strangers := [f"{label!r:.60}" for label in given if label not in codebook]:
        raise ValueError(
            f"{target_name()} has labels that {_name()} does not describe: {listed(strangers)}. "
            f"It describes {listed([f'{label!r:.60}' for label in codebook])}."
        )


def described_terms(
    codebook: Codebook,
    classes: list[Any],
    counts: sparse.csr_array,
    vocabulary: np.ndarray | None,
    have_vectors: bool = False,
) -> np.ndarray:
    """Terms x `classes`, from descriptions that each have a word of the documents to itself.

    Those that `have_vectors` need none.
    """
    if vocabulary is None:
        cure = spelled("use a TextModel, or fit with vocabulary=", "give --vocabulary")
        raise ValueError(f"{_name()} needs the words: {cure}.")
    shape = len(vocabulary), len(classes)
    check_size("The table of terms x classes", shape, "Prune rare words, or merge classes.", 4)
    tokeniser, given = PhraseTokeniser(), [codebook[label] for label in classes]
    terms = [each if isinstance(each, list) else tokeniser.tokens(each) for each in given]
    table = matching_terms(terms, counts, vocabulary)
    if have_vectors:
        return table
    earlier: dict[bytes, Any] = {}
    for label, column in zip(classes, table.T, strict=True):
        if not column.any():
            raise ValueError(
                f"No word that describes {quoted(label)} is in the vocabulary of these documents. "
                "Describe it in words that they use."
            )
        if (twin := earlier.setdefault(np.flatnonzero(column).tobytes(), label)) != label:
            raise ValueError(
                f"{quoted(twin)} and {quoted(label)} are described by the same words, as far as "
                "these documents have them. Say what tells them apart."
            )
    return table


def check_use(unlabelled: list[Any], n_labels: int, are_few: bool, sets_aside: bool) -> None:
    """Say what the codebook cannot do beside these labels. `unlabelled` are classes with none."""
    lacking = f"{_name()} describes {listed(list(map(quoted, unlabelled)))}, which no label names"
    if are_few and sets_aside:
        raise ValueError(
            f"With {n_labels:,} labels there is nothing to set aside for a score. Leave out "
            f"{spelled('estimation_share', '--held-out')}."
        )
    if unlabelled and not are_few:
        raise ValueError(
            f"{lacking}. With {n_labels:,} labels the model learns from those, so label some "
            "documents of each class, or leave the class out."
        )
    if unlabelled and n_labels:
        warn(f"{lacking}. Such a class is learnt from its description alone.", LabelWarning)
    if not are_few:
        warn(
            f"The model learns from the {n_labels:,} labels, and {_name()} adds nothing. It serves "
            "where labels are few, and other documents have none.",
            LabelWarning,
        )


def not_for(what: str) -> ValueError:
    """The error for a model or a target that a codebook cannot describe."""
    models = spelled("LogisticLDA or DiscLDA", "--model logistic or disc")
    return ValueError(
        f"{_name()} describes classes, of which a document has one, so it cannot serve {what}. "
        f"Use it with {models}."
    )


def _name() -> str:
    return spelled("codebook", "--codebook")
