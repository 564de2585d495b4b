"""What the samplers refuse, and which sweep they take."""

import os
from functools import cache

import jax

from topyro.corpus.documents import Corpus
from topyro.exceptions import warn
from topyro.models.model import Model

_LOOP_OPTION = "xla_cpu_small_while_loop_byte_threshold"
XLA_FLAG = f"--xla_backend_extra_options={_LOOP_OPTION}=100000000000"
NEEDS_FLAG = tuple(map(int, jax.__version__.split(".")[:2])) < (0, 12)

# The cells of Phi for each token at which the two sweeps cost about the same on one thread.
_CELLS = 1.0
# Under a dense T, the scan weighs every pair of z and u for each token.
_PAIRS_PER_CELL = 100


def scan_is_fast() -> bool:
    """Whether XLA compiles the token scan into one native loop here."""
    has_flag = _LOOP_OPTION in os.environ.get("XLA_FLAGS", "")
    return jax.default_backend() == "cpu" and (has_flag or not NEEDS_FLAG)


def choose_sweep(asked: str, model: Model, n_tokens: float, n_threads: int) -> str:
    """The sweep that was asked for, or for "auto" one chosen from sizes, and never by timing.

    The sweep over documents costs less for each token, and can share them among threads, but it
    also draws every cell of Phi. So the scan wins once there are enough cells for each token, and
    for each of the `n_threads` that a chain has.
    """
    if asked == "tokens" and not scan_is_fast():
        _warn_once_that_scan_crawls()
    if asked != "auto":
        return asked
    if model.outcome.is_costly_per_token:
        return "documents"
    pairs = model.assignment.n_states - model.n_topics
    enough = max(_CELLS, pairs / _PAIRS_PER_CELL)
    is_sparse = model.n_words * model.n_topics >= enough * n_tokens * n_threads
    return "tokens" if is_sparse and scan_is_fast() else "documents"


def check_undamped(method: object, model: Model) -> None:
    """Refuse damping, which makes counts fractional."""
    if model.damping != 0:
        raise ValueError(
            f"{type(method).__name__} samples whole tokens, so it cannot use "
            f"damping={model.damping}. Set damping=0, or use inference=topyro.VariationalEM()."
        )


def check_labels(method: object, model: Model, corpus: Corpus) -> None:
    """Refuse DiscLDA documents without a label, which decides the topics that they may use."""
    if n_missing := model.assignment.without_class(corpus).sum():
        raise ValueError(
            f"{type(method).__name__} needs a label for each of DiscLDA's documents, but "
            f"{n_missing:,} have none. Leave them out, or with a fixed T use "
            "inference=topyro.VariationalEM()."
        )


@cache
def _warn_once_that_scan_crawls() -> None:
    cure = f", upgrade JAX, or set XLA_FLAGS={XLA_FLAG} before Python starts"
    warn(
        f"The token scan is very slow on {jax.default_backend()} under JAX {jax.__version__}. Use "
        f"Gibbs(sweep='documents'), which is exact too{cure * (jax.default_backend() == 'cpu')}."
    )
