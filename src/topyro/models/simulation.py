"""Corpora drawn from a program."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from numpyro import handlers
from scipy import sparse

from topyro.corpus.batches import Batch, as_batch
from topyro.corpus.documents import Corpus
from topyro.corpus.limits import check_size
from topyro.models.model import Model
from topyro.models.parts.part import Params, exclusive, parameter_values
from topyro.models.programs import generative


class Simulation(NamedTuple):
    """A corpus, and the truth behind it.

    Attributes:
        counts: Documents x words.
        labels: Each document's class index, or None for plain LDA.
        values: The value of each site that is not a token's, such as "topics" and "theta".
    """

    counts: sparse.csr_array
    labels: np.ndarray | None
    values: dict[str, np.ndarray]


def simulate(
    model: Model,
    lengths: Any,
    *,
    given: Params | None = None,
    program: Callable[..., Any] | None = None,
    seed: int = 0,
) -> Simulation:
    """Draw documents from `model`.

    Args:
        model: The sizes, priors and parts.
        lengths: Each document's number of tokens.
        given: Values for some sites, by name. The others are drawn.
        program: A program of one's own, which takes `simulate=True`.
        seed: The same seed gives the same corpus.
    """
    batch = _blank_batch(model, lengths)
    given = {name: np.asarray(value) for name, value in (given or {}).items()}
    drawn = _draw(program or generative.program, model, batch, given, np.uint32(seed))
    values = jax.device_get(drawn)
    tokens = batch.counts > 0
    documents = np.broadcast_to(batch.owner[:, None], tokens.shape)[tokens]
    counts = sparse.csr_array(
        (np.ones(len(documents), np.int64), (documents, values.pop("w")[tokens])),
        shape=(len(batch.labels), model.n_words),
    )
    return Simulation(counts, values.pop("y", None), values)


def _blank_batch(model: Model, lengths: Any) -> Batch:
    """A batch with an entry for each token, so that each draws its own z."""
    lengths = np.asarray(lengths)
    if lengths.ndim != 1 or lengths.dtype.kind not in "iu" or not len(lengths) or lengths.min() < 0:
        raise ValueError(
            "lengths must list a whole number of tokens for each document, such as [50] * 200."
        )
    lengths = lengths.astype(np.int64)
    ends = np.concatenate([[0], np.cumsum(lengths)])
    states = model.assignment.n_states
    check_size("The table of tokens x states", (ends[-1], states), "Simulate in parts.", 4)
    tokens = sparse.csr_array(
        (np.ones(ends[-1], np.float32), np.zeros(ends[-1], np.int32), ends), (len(lengths), 1)
    )
    return as_batch(Corpus.without_labels(tokens))


@partial(jax.jit, static_argnums=(0, 1))
@exclusive
def _draw(program: Callable, model: Model, batch: Batch, given: Params, seed: Any) -> Params:
    seeded = handlers.substitute(handlers.seed(program, jax.random.key(seed)), given)
    values = parameter_values(handlers.trace(seeded).get_trace(model, batch, simulate=True))
    if unknown := sorted(given.keys() - values.keys()):
        raise ValueError(f"The program has no site {unknown[0]!r}. It has {sorted(values)}.")
    return {name: value for name, value in values.items() if name not in ("z", "u")}
