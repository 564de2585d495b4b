"""Whether `interpret.topic_correlations` finds planted links at their size, and no others.

    python inference/correlations_study.py [CASE ...] [--runs N] [--model lda|correlated|logistic]

A run is one new corpus and one default fit with the true number of topics. A pair is "found" where
its adjusted p-value is below 0.05. Each case is run with no link, and the log-normal ones also with
two: a correlation of 0.6, and one of -0.5. Where there are sides, one uses two topics much more,
and the side is given as a covariate. The labels of `logistic` are coin flips.
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from measuring import print_table
from scipy import sparse

from topyro import LDA, LogisticLDA, LogisticNormal, TopyroWarning, interpret
from topyro.diagnostics import match_topics

PLANTED = {(0, 1): 0.6, (2, 3): -0.5}
MODELS = {
    "lda": LDA,
    "correlated": lambda n_topics: LDA(n_topics, prevalence=LogisticNormal()),
    "logistic": LogisticLDA,
}


class Case(NamedTuple):
    """`alphas` are the ends of a Dirichlet's, and without them the amounts are log-normal."""

    n_topics: int
    lengths: tuple[int, ...]
    alphas: tuple[float, float] | None = None
    has_sides: bool = False
    n_documents: int = 1500


CASES = {
    "dirichlet-few-long": Case(5, (200,), (0.1, 1.0)),
    "dirichlet-few-short": Case(6, (12,), (0.1, 0.6)),
    "dirichlet-many": Case(20, (100,), (0.05, 0.3)),
    "dirichlet-mixed": Case(8, (5, 20, 300), (0.2, 1.5)),
    "dirichlet-sides": Case(6, (80,), (0.15, 0.6), True),
    "normal-few-long": Case(6, (200,)),
    "normal-few-short": Case(6, (15,)),
    "normal-many": Case(20, (150,)),
    "normal-mixed": Case(8, (5, 20, 300)),
    "normal-sides": Case(8, (80,), None, True),
}


def corpus(rng, case, planted):
    """Counts, the true topics, and each document's side."""
    k, n = case.n_topics, case.n_documents
    topics = 0.9 * rng.dirichlet(np.full(50 * k, 0.3 / k), k) + 0.1 / (50 * k)
    side = rng.integers(2, size=n)
    moved = np.exp(case.has_sides * 1.5 * np.outer(side - 0.5, np.arange(k) >= k - 2))
    if case.alphas:
        amounts = rng.gamma(np.geomspace(*case.alphas, k) * moved) + 1e-200
    else:
        related = np.eye(k)
        for (i, j), value in planted.items():
            related[i, j] = related[j, i] = value
        logs = rng.multivariate_normal(np.zeros(k), related, n) * rng.uniform(1, 2, k)
        amounts = np.exp(logs + rng.normal(0, 0.3, k)) * moved
    theta = amounts / amounts.sum(axis=1, keepdims=True)
    counts = rng.multinomial(rng.choice(case.lengths, n), theta @ topics)
    return sparse.csr_array(counts), topics, pd.DataFrame({"side": side == 1})


def run(rng, case, planted, make):
    """The table under the true topics' numbers, with each pair's `truth`."""
    counts, topics, sides = corpus(rng, case, planted)
    model = make(case.n_topics).fit(counts, rng.integers(2, size=case.n_documents))
    table = interpret.topic_correlations(model, counts, sides if case.has_sides else None)
    true = np.argsort(match_topics(topics, model))
    pairs = np.sort(true[table[["topic", "other"]]], axis=1)
    table["truth"] = [planted.get(tuple(pair), 0) for pair in pairs]
    table["covers"] = table["truth"].between(table["low"], table["high"])
    return table.assign(found=table["p_adjusted"] < 0.05)


def summary(name, planted, n_runs, make):
    rng = np.random.default_rng(list(CASES).index(name))
    tables = [run(rng, CASES[name], planted, make) for _ in range(n_runs)]
    n_false = sum(each.loc[each["truth"] == 0, "found"].any() for each in tables)
    pairs = pd.concat(tables)
    row = {"case": name, "fits with a false pair": f"{n_false} of {n_runs}"}
    row["unrelated covered"] = pairs.loc[pairs["truth"] == 0, "covers"].mean()
    for value in planted.values():
        own = pairs[pairs["truth"] == value]
        row[f"mean for {value}"] = own["estimate"].mean()
        row[f"found, covered at {value}"] = f"{own['found'].sum()}, {own['covers'].sum()}"
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--model", choices=list(MODELS), default="lda")
    given = parser.parse_args()
    warnings.simplefilter("ignore", TopyroWarning)
    options = given.runs, MODELS[given.model]
    print_table("No link", [summary(name, {}, *options) for name in given.cases])
    normal = [name for name in given.cases if not CASES[name].alphas]
    print_table("Two links", [summary(name, PLANTED, *options) for name in normal])
