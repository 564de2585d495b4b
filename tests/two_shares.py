"""One of two processes, each with a very different share of the documents, for test_processes.py.

`python two_shares.py rank address folder` fits each case, and pickles what it found.
"""

import pickle
import sys
import warnings
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from sklearn.base import clone

import topyro
from topyro.corpus.passages import Passages, with_passages

N, CUT = 360, 150
WORDS = [f"w{i}" for i in range(60)]
TOPICS = np.kron(np.eye(3), np.ones(20)) * 0.0497 + 0.0001
rng = np.random.default_rng(0)
# The rows are in the order of the day, which the first topic, the party and the targets follow.
DAY = np.arange(N) / N
SHARES = np.array([rng.dirichlet([0.2 + 2 * day, 1.2 - day, 0.7]) for day in DAY])
X = np.array([rng.multinomial(50, row @ TOPICS) for row in SHARES])
X[CUT:, 1], X[CUT:, 0] = X[CUT:, :2].sum(axis=1), 0
FRAME = pd.DataFrame({"day": 100 * DAY, "party": np.where(np.arange(N) < CUT, "left", "right")})
HIGH, NUMBER = SHARES[:, 0] > 0.35, 1000 + 60 * SHARES[:, 0] + rng.normal(size=N)
# The second process has two passages for a document, and the first has one.
OWNERS = np.sort(np.append(np.arange(N), np.arange(CUT, N)))
VECTORS = np.float32(SHARES[OWNERS] @ np.eye(3, 8) + rng.normal(0, 0.1, (len(OWNERS), 8)))

EM = topyro.VariationalEM(max_iter=4, tol=0, n_start_passes=2)
STEPS = topyro.PredictionConstrained(round_size=10, n_reading_rounds=1, max_topic_rounds=0)
SEEDS = {"first": ["w0", "w2"]}
# Each is an estimator, its target, and whether it has covariates and passages.
CASES = {
    "stm": (
        topyro.LDA(3, prevalence=topyro.LogisticNormal(), content="party", seed_words=SEEDS),
        None,
        True,
        False,
    ),
    "number": (
        topyro.SupervisedLDA(3, prevalence=topyro.DirichletRegression()),
        NUMBER,
        True,
        False,
    ),
    "passages": (
        topyro.DiscLDA(
            1,
            1,
            topic_transform=topyro.DirichletTransform(),
            class_weight="balanced",
            calibrate=False,
        ),
        HIGH,
        False,
        True,
    ),
    "default": (
        topyro.SupervisedLDA(3, prevalence=topyro.DirichletRegression(), estimation_share=0.2),
        NUMBER,
        True,
        True,
    ),
}


def documents(case, rows):
    _, y, has_covariates, has_passages = CASES[case]
    counts = topyro.Corpus.from_counts(X[rows]).counts
    if has_passages:
        found = np.flatnonzero(np.isin(OWNERS, rows))
        given = found, OWNERS[found] - rows[0], np.ones(len(found)), len(rows)
        counts = with_passages(counts, Passages.of(VECTORS, *given))
    return counts, y if y is None else y[rows], FRAME.iloc[rows] if has_covariates else None


def fitted(case, rows, sharded):
    """What a fit to these rows makes of all the documents."""
    model = clone(CASES[case][0]).set_params(inference=STEPS if case == "default" else EM)
    counts, y, frame = documents(case, rows)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model.set_params(inference__sharded=sharded, random_state=0)
        model.fit(counts, y, vocabulary=WORDS, covariates=frame)
    counts, _, frame = documents(case, np.arange(N))
    found = {"topics": model.components_, "shares": model.transform(counts, covariates=frame)}
    if y is not None:
        found["predictions"] = model.predict(counts, covariates=frame).astype(float)
    if CASES[case][3]:
        found["passage_weight"] = model.settings_["passage_weight"]
    return found | model.prevalence_params_ | model.content_params_


if __name__ == "__main__":
    rank, address, folder = int(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
    jax.distributed.initialize(
        address, 2, rank, coordinator_bind_address=address, initialization_timeout=120
    )
    own = np.split(np.arange(N), [CUT])[rank]
    results = {case: fitted(case, own, sharded=True) for case in sys.argv[4:]}
    (folder / str(rank)).write_bytes(pickle.dumps(results))
