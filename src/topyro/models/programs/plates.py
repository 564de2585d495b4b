"""The two levels of a batch as NumPyro plates, which programs and guides share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax.numpy as jnp
import numpyro
from numpyro import handlers
from numpyro.primitives import Messenger

from topyro.corpus.batches import Batch
from topyro.corpus.targets import is_known


@contextmanager
def weighted(weights: Any) -> Iterator[None]:
    """Count each site `weights` times. `scale` refuses zeros, so those are masked."""
    present = jnp.asarray(weights) > 0
    with handlers.mask(mask=present), handlers.scale(scale=jnp.where(present, weights, 1)):
        yield


@contextmanager
def each_document(batch: Batch) -> Iterator[None]:
    """The plate of the batch's slots. A site counts as often as its document's weight."""
    with numpyro.plate("documents", len(batch.labels)), weighted(batch.weights):
        yield


@contextmanager
def each_token(batch: Batch) -> Iterator[None]:
    """The plates of rows x width. The tokens of one entry share their sites, counted that often."""
    n_rows, width = batch.words.shape
    tokens = batch.counts * jnp.asarray(batch.weights)[batch.owner, None]
    with numpyro.plate("rows", n_rows, dim=-2), numpyro.plate("entries", width), weighted(tokens):
        yield


def labelled_only(batch: Batch) -> Batch:
    """`batch` with weight 0, and the target 0, for each document without a label."""
    labels = (
        jnp.nan_to_num(batch.labels) if batch.labels.dtype.kind == "f" else batch.labels.clip(0)
    )
    return batch._replace(weights=batch.weights * is_known(batch.labels), labels=labels)


def run_own(program: Callable[..., Any], model: Any, batch: Batch) -> Any:
    """Run a user's program. Its "y" counts only the documents that have the model's target."""
    if not model.n_classes:
        return program(model, batch)
    with _KnownTargets(is_known(jnp.asarray(batch.labels))):
        return program(model, batch)


class _KnownTargets(Messenger):
    def __init__(self, known: Any) -> None:
        super().__init__()
        self.known = known

    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] != "sample" or msg["name"] != "y" or not msg["is_observed"]:
            return
        if any(plate.name == "documents" for plate in msg["cond_indep_stack"]):
            msg["fn"] = msg["fn"].mask(self.known)
