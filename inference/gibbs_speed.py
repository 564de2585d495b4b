"""Tokens a second of the two exact Gibbs sweeps, against tomotopy's PLDAModel in the same run.

    python inference/gibbs_speed.py [corpus]

The token scan meets one tomotopy worker, and the sweep over documents meets two. Under the older
JAX, run it with and without the XLA flag of docs/samplers.md.
"""

import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import corpora
import jax
import numpy as np
import pandas as pd

import topyro
from topyro.corpus.tokens import repeated
from topyro.inference import runtime
from topyro.inference.sampler_rules import scan_is_fast
from topyro.inference.sweeps import Sweeps, model_priors

N_CLASS_TOPICS, N_SHARED_TOPICS = 5, 10
DOC_TOPIC_PRIOR, TOPIC_WORD_PRIOR = 1.0, 0.05


class Speed(NamedTuple):
    tokens_per_second: float
    tokens_per_cpu_second: float
    compile_seconds: float


def measure(sweep: Callable[[int], Any], n_tokens: float, n_sweeps: int) -> Speed:
    """The best of three timings of `sweep(n_sweeps)`. A first sweep's excess is compile time."""
    timings = []
    for count in (1, n_sweeps, n_sweeps, n_sweeps):
        began = np.array([time.perf_counter(), time.process_time()])
        sweep(count)
        timings.append(([time.perf_counter(), time.process_time()] - began) / count)
    wall, cpu = np.min(timings[1:], axis=0)
    return Speed(n_tokens / wall, n_tokens / cpu, max(timings[0][0] - wall, 0))


def topyro_speed(X: Any, y: np.ndarray, sweep: str, n_jobs: int, n_sweeps: int = 10) -> Speed:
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


def tomotopy_speed(X: Any, y: np.ndarray, n_workers: int, n_sweeps: int = 10) -> Speed:
    """With more than one worker, tomotopy's sweep is approximate."""
    model = plda_model(X, y)
    speed = measure(lambda count: model.train(count, workers=n_workers), X.sum(), n_sweeps)
    return speed._replace(compile_seconds=0.0)


def compare(X: Any, y: np.ndarray, n_sweeps: int = 10) -> pd.DataFrame:
    """One row for each sweep. A scan that would crawl is timed on a tenth of the documents."""
    rows = []
    for sweep, n_jobs in (("tokens", 1), ("documents", 2)):
        step = 1 if sweep == "documents" or scan_is_fast() else 10
        ours = topyro_speed(X[::step], y[::step], sweep, n_jobs, max(n_sweeps // step, 1))
        theirs = tomotopy_speed(X, y, n_jobs, n_sweeps)
        rows.append(
            {
                "sweep": sweep,
                "workers": n_jobs,
                "M tokens/s": ours.tokens_per_second / 1e6,
                "tomotopy": theirs.tokens_per_second / 1e6,
                "ratio": ours.tokens_per_second / theirs.tokens_per_second,
                "ratio by CPU time": ours.tokens_per_cpu_second / theirs.tokens_per_cpu_second,
                "compile s": ours.compile_seconds,
            }
        )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    split = corpora.load(sys.argv[1] if len(sys.argv) > 1 else "raw")
    print(f"JAX {jax.__version__} on {jax.default_backend()}")
    print(compare(split.X_train, split.y_train).round(2).to_string(index=False))
