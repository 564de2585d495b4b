"""Are topyro's findings true? One part for each claim in docs/findings.md.

    python inference/findings_study.py [PART ...] [--runs N]

null       coin-flip labels give no finding
signal     real labels do, and intervals cover
copies     copies do not inflate the reported accuracy
stability  topics come back
stm        the regression agrees with stm's on its own proportions

A corpus keeps its vocabulary and its number of topics in all runs, so it compiles once.
"""

import argparse
import gzip
import json
import os
import warnings
from pathlib import Path

import corpora
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from topyro import DiscLDA, LogisticLDA, PredictionConstrained, interpret
from topyro.cli.holding_out import linked_rows, stratified_split
from topyro.diagnostics import match_topics
from topyro.evaluation.signal import no_signal

N_DOCUMENTS = 1500
COINS = {"r8": [0.5, 0.5], "webkb": [0.9, 0.1], "20ng": [0.2] * 5}


def small_models(n_classes):
    """The default method, with 30 topics."""
    per_class = 20 // n_classes
    return [LogisticLDA(30), DiscLDA(per_class, 10, inference=PredictionConstrained())]


def seeded(estimator, seed):
    return clone(estimator).set_params(random_state=seed)


def subsample(split, rng):
    rows = rng.choice(len(split.y_train), N_DOCUMENTS, replace=False)
    return split.X_train[rows], split.y_train[rows]


def errors(table, name):
    """Whether a table of true zeros has a discovery, and the share of intervals that miss 0."""
    tested = table.dropna(subset="low")
    return {
        f"{name} discovery": (tested["p_adjusted"] < 0.05).any(),
        f"{name} misses": ((tested["low"] > 0) | (tested["high"] < 0)).mean(),
    }


def null_run(estimator, X, real_labels, chances, rng):
    coin = rng.choice(len(chances), X.shape[0], p=chances)
    model = estimator.fit(X, coin)
    common = real_labels == pd.Series(real_labels).mode()[0]
    # A shuffle costs no fit, so several steady the rates.
    shuffled = (
        errors(interpret.effects(model, X, {"x": rng.permutation(common)}, "x"), "shuffled")
        for _ in range(5)
    )
    return {
        "owned": interpret.topic_table(model)["class"].notna().sum(),
        "verdict": no_signal(model.result_.sample) is not None,
        **errors(interpret.effects(model), "class"),
        **errors(interpret.effects(model, X, {"x": coin.astype(str)}, "x"), "copy"),
        **pd.DataFrame(shuffled).mean(),
    }


def null(runs):
    for name, chances in COINS.items():
        split = corpora.load(name)
        for estimator in small_models(len(chances)):
            rng = np.random.default_rng(0)
            found = [
                null_run(seeded(estimator, run), *subsample(split, rng), chances, rng)
                for run in range(runs or 20)
            ]
            yield {"corpus": name, "model": type(estimator).__name__, **pd.DataFrame(found).mean()}


def weak_run(estimator, X, in_class, rng):
    labels = np.where(rng.random(len(in_class)) < np.where(in_class, 0.85, 0.4), "a", "b")
    model = estimator.fit(X, labels)
    found = (interpret.effects(model)["p_adjusted"] < 0.05).any()
    return {"found": found, "verdict": no_signal(model.result_.sample) is not None}


def coverage(share_in_class, runs, n_documents=300):
    """Of intervals for known differences between two skewed Dirichlet distributions."""
    rng, alpha = np.random.default_rng(0), np.full((2, 20), 0.1)
    alpha[1, :3] = 1.0, 0.4, 0.03
    truth, covered = np.diff(alpha / alpha.sum(axis=1, keepdims=True), axis=0)[0], []
    for _ in range(runs):
        labels = (rng.random(n_documents) < share_in_class).astype(int)
        shares = rng.gamma(alpha[labels])
        table = interpret.effects(shares / shares.sum(axis=1, keepdims=True), data=labels)
        table = table[table["term"] == 1]
        covered.append((table["low"] <= truth) & (truth <= table["high"]))
    return {"coverage": np.mean(covered), "worst topic": np.mean(covered, axis=0).min()}


def signal(runs):
    split = corpora.load("r8")
    sizes = pd.Series(split.y_train).value_counts()
    for estimator in (LogisticLDA(), DiscLDA()):
        model = seeded(estimator, 0).fit(split.X_train, split.y_train)
        lacking = set(sizes.index[sizes >= 100]) - set(interpret.topic_table(model)["class"])
        yield {"case": f"R8, {type(model).__name__}", "owns nothing": sorted(lacking)}
    for estimator in small_models(2):
        rng, found = np.random.default_rng(0), []
        for run in range(runs or 10):
            X, labels = subsample(split, rng)
            found.append(weak_run(seeded(estimator, run), X, labels == "acq", rng))
        yield {"case": f"weak label, {type(estimator).__name__}", **pd.DataFrame(found).mean()}
    for share in (0.5, 0.1):
        yield {"case": f"simulated, {share:.0%} in the class", **coverage(share, 200)}


def tripled(X, rng):
    """Each document three times. In the last copy one word is dropped and another added."""
    edited, rows = sparse.csr_array(X, copy=True), np.flatnonzero(np.diff(X.indptr))
    edited.data[rng.integers(X.indptr[rows], X.indptr[rows + 1])] -= 1
    added = np.ones(len(rows), int), (rows, rng.integers(X.shape[1], size=len(rows)))
    return sparse.vstack([X, X, edited + sparse.csr_array(added, shape=X.shape)], format="csr")


def copies_run(estimator, X, y, X_test, y_test, rng):
    plain = clone(estimator).fit(X, y)
    X, y = tripled(X, rng), np.tile(y, 3)
    model = clone(estimator).fit(X, y)
    train, test = stratified_split(y, 0.2, int(rng.integers(2**31)), linked_rows(X))
    return {
        "command line": clone(estimator).fit(X[train], y[train]).score(X[test], y[test]),
        "settings_": model.settings_["held_out_accuracy"],
        "test": model.score(X_test, y_test),
        "test without copies": plain.score(X_test, y_test),
        "copies found": model.settings_["n_copies"] / (2 * len(y) / 3),
    }


def copies(runs):
    split = corpora.load("webkb")
    for estimator in small_models(4):
        rng = np.random.default_rng(0)
        found = [copies_run(seeded(estimator, run), *split[:4], rng) for run in range(runs or 2)]
        yield {"model": type(estimator).__name__, **pd.DataFrame(found).mean()}


def shared_words(first, second, X, y, rng):
    """The median number of top-10 words that matched topics of two fits share."""
    for estimator in (first, second):
        rows = np.sort(rng.choice(len(y), int(0.9 * len(y)), replace=False))
        estimator.fit(X[rows], y[rows])
    topics = first.components_, second.components_[match_topics(first, second)]
    tops = (np.argsort(-each, axis=1)[:, :10] for each in topics)
    return np.median([len(np.intersect1d(a, b)) for a, b in zip(*tops, strict=True)])


def stability(runs):
    for name in ("r8", "webkb"):
        X, y = corpora.load(name)[:2]
        disc = DiscLDA(40 // len(set(y)), 10, inference=PredictionConstrained())
        for estimator in (LogisticLDA(60), disc):
            rng = np.random.default_rng(0)
            found = [
                shared_words(seeded(estimator, 2 * run), seeded(estimator, 2 * run + 1), X, y, rng)
                for run in range(runs or 2)
            ]
            yield {"corpus": name, "model": type(estimator).__name__, "shared": np.mean(found)}


def stm(runs):
    folder = Path(os.environ["TOPYRO_CORPORA"])
    with gzip.open(folder / "gadarian-stm-fit.json.gz") as stream:
        theta = json.load(stream)["theta"]
    frame = pd.read_json(folder / "gadarian.jsonl.gz", lines=True)
    table = interpret.effects(theta, data=frame, formula="treatment")
    yield from table.drop(columns="words").to_dict("records")


PARTS = {part.__name__: part for part in (null, signal, copies, stability, stm)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument("--runs", type=int, help="By default 20, 10, 2 and 2, in the parts' order.")
    arguments = parser.parse_args()
    # Verdicts and documents left out are what is being counted.
    warnings.simplefilter("ignore", UserWarning)
    for part in arguments.parts or PARTS:
        table = pd.DataFrame(PARTS[part](arguments.runs))
        print(f"\n{part}\n{table.round(3).to_string(index=False, na_rep='')}", flush=True)
