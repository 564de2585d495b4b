"""Joining vectors to counts: the user's own, or those of the texts' passages."""

from typing import Any

import numpy as np
from scipy import sparse

from topyro.corpus.counts import check_counts
from topyro.corpus.passages import Passages, passages_of, with_passages
from topyro.text.documents import Document
from topyro.text.encoders import TextEncoder, checked_vectors
from topyro.text.markup import plain
from topyro.text.passages import Place, passages

_MOST_ENCODED = 64


def with_embeddings(X: Any, embeddings: Any) -> sparse.csr_array:
    """The counts `X`, carrying a vector for each document, for a function without `embeddings=`.

    Rows that are selected from the result keep their vectors. A vector of zeros stands for none,
    and only a vector's direction counts.
    """
    return joined(check_counts(X), embeddings)


def joined(counts: sparse.csr_array, embeddings: Any, width: int | None = None) -> sparse.csr_array:
    """Checked `counts` with `embeddings`, or with None as they are."""
    if embeddings is None:
        return counts
    if passages_of(counts) is not None:
        raise ValueError("The documents have vectors already. Give encoder= or embeddings=.")
    size = counts.shape[0]
    vectors, each = checked_vectors(embeddings, size, width, "embeddings"), np.arange(size)
    return with_passages(counts, Passages.of(vectors, each, each, np.ones(size), size))


def passages_read(document: Document) -> tuple[str, list[Place]]:
    """A document as a text, and the passages that stand for it, spread evenly over a long one."""
    text = document if isinstance(document, str) else " ".join(document)
    places = passages(text)
    size = min(len(places), _MOST_ENCODED)
    return text, [places[number * len(places) // size] for number in range(size)]


def encoded_passages(document: Document) -> list[str]:
    """Those passages, as the encoder gets them."""
    text, places = passages_read(document)
    return [plain(text[start:end]) for start, end in places]


def with_encoded(
    counts: sparse.csr_array, documents: list[Document], encoder: TextEncoder | None
) -> sparse.csr_array:
    """The `counts` of `documents` with their passages' vectors, if there is an encoder."""
    if encoder is None:
        return counts
    return with_passages(counts, _encoded(documents, encoder))


def mean_vectors(documents: list[Document], encoder: TextEncoder) -> np.ndarray:
    """One for each document."""
    return _encoded(documents, encoder).means()


def _encoded(documents: list[Document], encoder: TextEncoder) -> Passages:
    distinct: dict[str, int] = {}
    entries = [
        (distinct.setdefault(passage, len(distinct)), owner, len(passage))
        for owner, document in enumerate(documents)
        for passage in encoded_passages(document)
    ]
    rows, owners, sizes = np.array(entries, np.int64).reshape(-1, 3).T
    return Passages.of(encoder(list(distinct)), rows, owners, sizes, len(documents))


def check_passages(counts: sparse.csr_array, width: int | None) -> sparse.csr_array:
    """`counts`, if they have vectors of the `width` of a fitted model, or like it have none."""
    found = passages_of(counts)
    if found is None and width is not None:
        raise ValueError(
            "The model was fitted with vectors, so it needs those of these documents too. Pass "
            "embeddings=, or topyro.with_embeddings(counts, vectors) in place of the documents."
        )
    if found is not None and width is None:
        raise ValueError("The model was fitted without vectors, so leave embeddings= out.")
    if found is not None and found.n_dimensions != width:
        checked_vectors(found.vectors[:1], 1, width, "embeddings")
    return counts
