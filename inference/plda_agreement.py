"""Held-out likelihood of DiscLDA with block T, against tomotopy's PLDAModel: the same model.

    python inference/plda_agreement.py [corpus] [seeds]

Each sampler's Phi comes from its last sweep. One estimator then scores all of them on validation
documents under their own labels, so that only the samplers differ.
"""

import sys

import corpora
import numpy as np
import pandas as pd
from gibbs_speed import (
    DOC_TOPIC_PRIOR,
    N_CLASS_TOPICS,
    N_SHARED_TOPICS,
    TOPIC_WORD_PRIOR,
    plda_model,
)

import topyro
from topyro.corpus.counts import check_counts
from topyro.inference.gibbs.rules import scan_is_fast
from topyro.inference.prediction import infer

N_SWEEPS = 300


def topyro_fit(split: corpora.Split, sweep: str, seed: int) -> topyro.DiscLDA:
    return topyro.DiscLDA.as_published(
        N_CLASS_TOPICS,
        N_SHARED_TOPICS,
        inference=topyro.Gibbs(n_burn_in=N_SWEEPS - 1, n_draws=1, thin=1, sweep=sweep),
        evidence="left_to_right",
        doc_topic_prior=DOC_TOPIC_PRIOR,
        topic_word_prior=TOPIC_WORD_PRIOR,
        random_state=seed,
    ).fit(split.X_train, split.y_train)


def tomotopy_topics(split: corpora.Split, seed: int) -> np.ndarray:
    """PLDA's topics, in topyro's order of topics and words."""
    model = plda_model(split.X_train, split.y_train, seed)
    model.train(N_SWEEPS, workers=1)
    topics = np.array([model.get_topic_word_dist(k) for k in range(model.k)])
    topics = topics[:, np.argsort(np.array(list(model.used_vocabs), int))]
    own = np.argsort(list(model.topic_label_dict))[:, None] * N_CLASS_TOPICS
    own = (own + np.arange(N_CLASS_TOPICS)).ravel()
    return np.vstack([topics[own], topics[len(own) :]])


def held_out(split: corpora.Split, fitted: topyro.DiscLDA, topics: np.ndarray) -> float:
    """log p(w | y) for each token of the held-out documents."""
    fit = topyro.Fit(topics=topics, doc_topic_prior=fitted.doc_topic_prior_)
    evidence = infer(fitted.model_, fit, check_counts(split.X_test)).evidence
    own = split.y_test[:, None] == fitted.classes_
    return evidence[own].sum(dtype=float) / split.X_test.sum()


def compare(split: corpora.Split, n_seeds: int = 5) -> pd.DataFrame:
    """One row for each seed, and one column for each sampler."""
    rows = []
    for seed in range(n_seeds):
        row = {}
        for sweep in ("tokens", "documents") if scan_is_fast() else ("documents",):
            fitted = topyro_fit(split, sweep, seed)
            row[sweep] = held_out(split, fitted, fitted.components_)
        rows.append(row | {"tomotopy": held_out(split, fitted, tomotopy_topics(split, seed))})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    name = sys.argv[1] if len(sys.argv) > 1 else "religion"
    table = compare(corpora.load(name, validation=True), *map(int, sys.argv[2:]))
    print(table.agg(["mean", "std", "min", "max"]).round(4).to_string())
