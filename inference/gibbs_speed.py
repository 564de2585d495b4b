"""Tokens a second of the two exact Gibbs sweeps, against tomotopy's PLDAModel in the same run.

The `gibbs` part of benchmark.py. The token scan meets one tomotopy worker, and the sweep over
documents meets two. Under the older JAX, the scan runs with and without the XLA flag.
"""

import os
from collections.abc import Callable
from typing import Any
from unittest import mock

import jax
import numpy as np
from measuring import isolated, timed

import topyro
from topyro.corpus.tokens import repeated
from topyro.inference import runtime
from topyro.inference.gibbs.rules import NEEDS_FLAG, XLA_FLAG
from topyro.inference.gibbs.sweeps import Sweeps, model_priors

N_CLASS_TOPICS, N_SHARED_TOPICS = 5, 10
DOC_TOPIC_PRIOR, TOPIC_WORD_PRIOR = 1.0, 0.05


def measure(sweep: Callable[[int], Any], n_tokens: float, n_sweeps: int) -> dict[str, float]:
    """The best of three timings of `sweep(n_sweeps)`, after one sweep that compiles."""
    sweep(1)
    seconds = min(timed(sweep, n_sweeps)[1] for _ in range(3))
    return {"tokens_per_second": n_tokens * n_sweeps / seconds}


def topyro_speed(X: Any, y: np.ndarray, sweep: str, n_jobs: int, n_sweeps: int = 10) -> dict:
    """One chain of DiscLDA with block T. `sweep` is "tokens" or "documents"."""
    corpus, rng = repeated(topyro.Corpus.from_counts(X, y)), np.random.default_rng(0)
    model = topyro.DiscModel(
        n_words=corpus.n_words,
        n_classes=corpus.n_classes,
        n_class_topics=N_CLASS_TOPICS,
        n_shared_topics=N_SHARED_TOPICS,
        doc_topic_prior=DOC_TOPIC_PRIOR,
        topic_word_prior=TOPIC_WORD_PRIOR,
    )
    with runtime.running(n_jobs):
        sweeps, priors = Sweeps(model, corpus, sweep), model_priors(model)
        chain = sweeps.start(rng)

        def run(count: int) -> None:
            nonlocal chain
            for _ in range(count):
                chain = sweeps(rng, chain, priors)
            jax.block_until_ready(chain)

        return measure(run, X.sum(), n_sweeps)


def plda_model(X: Any, y: np.ndarray, seed: int = 0) -> Any:
    """tomotopy's model of the same topics and fixed priors. A word's name is its column."""
    import tomotopy

    model = tomotopy.PLDAModel(
        latent_topics=N_SHARED_TOPICS,
        topics_per_label=N_CLASS_TOPICS,
        alpha=DOC_TOPIC_PRIOR,
        eta=TOPIC_WORD_PRIOR,
        seed=seed,
    )
    model.optim_interval = 0
    for row, label in zip(X, y, strict=True):
        model.add_doc(np.repeat(row.indices, row.data).astype(str).tolist(), labels=[str(label)])
    model.train(0, workers=1)
    return model


def tomotopy_speed(X: Any, y: np.ndarray, n_workers: int, n_sweeps: int = 10) -> dict:
    """With more than one worker, tomotopy's sweep is approximate."""
    model = plda_model(X, y)
    return measure(lambda count: model.train(count, workers=n_workers), X.sum(), n_sweeps)


def compare(X: Any, y: np.ndarray, n_sweeps: int = 10) -> list[dict[str, Any]]:
    """One row for each sweep. A scan that would crawl is timed on a tenth of the documents."""
    cases = [("tokens", 1, XLA_FLAG)] * NEEDS_FLAG + [("tokens", 1, ""), ("documents", 2, "")]
    rows = []
    for sweep, n_jobs, flag in cases:
        step = 10 if NEEDS_FLAG and sweep == "tokens" and not flag else 1
        with mock.patch.dict(os.environ, XLA_FLAGS=flag):
            ours = isolated(
                topyro_speed, X[::step], y[::step], sweep, n_jobs, max(n_sweeps // step, 1)
            )
        theirs = isolated(tomotopy_speed, X, y, n_jobs, n_sweeps)
        rows.append(
            {
                "sweep": sweep + " with the flag" * bool(flag),
                "workers": n_jobs,
                "M tokens/s": ours["tokens_per_second"] / 1e6,
                "tomotopy": theirs["tokens_per_second"] / 1e6,
                "ratio": ours["tokens_per_second"] / theirs["tokens_per_second"],
                "compile s": ours["compile s"],
                "peak GB": ours["peak GB"],
            }
        )
    return rows
