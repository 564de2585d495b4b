"""Are topyro's findings true? One part for each claim in docs/findings.md.

    python inference/findings_study.py [PART ...] [--runs N]

null       coin-flip labels give no finding
signal     real labels do, and intervals cover
planted    a difference of .12 in one of six simulated topics is found, at its size
survey     the treatment of a survey experiment is found
length     nor do classes or dates that differ only in the length of the documents
templates  nor do form letters and templates
copies     copies do not inflate the reported accuracy
joint      a factor or a spline that is noise gives no finding, and a real one does
stability  topics come back
stm        the regression agrees with stm's on its own proportions

A corpus keeps its vocabulary and its number of topics in all runs, so it compiles once.
"""

import argparse
import gzip
import json
import os
import warnings
import zlib
from pathlib import Path

import corpora
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

from topyro import LDA, DiscLDA, LogisticLDA, PredictionConstrained, TextModel, interpret
from topyro.diagnostics import match_topics
from topyro.evaluation.signal import no_signal

N_DOCUMENTS = 1500
# The corpora of `length` and `templates`, whose fits share one shape.
SMALL, N_NEW, N_WORDS, N_TOPICS, LONGEST = 1000, 200, 2000, 24, 90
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
        "no signal": no_signal(model.result_.sample) is not None,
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
    return {
        "found": has_finding(interpret.effects(model)),
        "no signal": no_signal(model.result_.sample) is not None,
    }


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


def joint_case(name, rng, lift, n=600):
    """Skewed shares of 20 topics, of which `lift` raises the first with a column `x`."""
    groups = np.arange(n) % {"3 levels, 12 groups": 12, "spline, 6 groups": 6}.get(name, n)
    x = {
        "5 levels": np.arange(n) % 5,
        "20 levels": np.arange(n) % 20,
        "levels of 400 to 6": np.repeat(range(5), [400, 140, 40, 14, 6]),
        "3 levels, 12 groups": groups % 3,
        "a dispersed tenth": np.repeat(range(4), [180, 180, 180, 60]),
        "spline, skewed column": rng.lognormal(size=n),
    }.get(name, rng.random(n))
    alpha = np.full((n, 20), 0.1)
    if name == "a dispersed tenth":
        alpha[:] = np.where(x == 3, 1 / 6, 1)[:, None]
    elif "groups" in name:
        alpha *= 20 * rng.dirichlet(np.full(20, 10), n)[groups]
    is_spline = name.startswith("spline")
    alpha[:, 0] *= 1 + lift * (np.sin(np.pi * x.argsort().argsort() / n) if is_spline else x % 2)
    shares, term = rng.gamma(alpha), "bs(x, df=5)" if is_spline else "C(x)"
    shares /= shares.sum(axis=1, keepdims=True)
    table = interpret.effects(shares, data={"x": x}, formula=term, groups=groups)
    return table[table["term"] == term]


def joint(runs):
    rng, runs = np.random.default_rng(0), runs or 400
    factors = "5 levels", "20 levels", "levels of 400 to 6", "3 levels, 12 groups"
    splines = "spline", "spline, skewed column", "spline, 6 groups"
    for name in (*factors, *splines, "a dispersed tenth"):
        null = [joint_case(name, rng, 0) for _ in range(runs)]
        real = [joint_case(name, rng, 3)[:1] for _ in range(runs // 8)]
        yield {
            "case": name,
            "p < .05": (pd.concat(null)["p_value"] < 0.05).mean(),
            "discovery": np.mean(list(map(has_finding, null))),
            "power": np.mean(list(map(has_finding, real))),
        }


def blog_posts():
    """Each long post of poliblog5k as its tokens, among the commonest words."""
    texts = corpora.read_table("poliblog5k")["text"]
    X = CountVectorizer(analyzer=str.split, max_features=N_WORDS).fit_transform(texts)
    posts = [row.indices.repeat(row.data) for row in X if row.sum() >= LONGEST]
    return lambda rng, n: [posts[row] for row in rng.choice(len(posts), n, replace=False)]


def simulated(rng, n):
    """Documents of six topics, as their tokens."""
    topics = rng.dirichlet(np.full(N_WORDS, 0.03), 6)
    counts = rng.multinomial(LONGEST, rng.dirichlet(np.full(6, 0.3), n) @ topics)
    return [np.arange(N_WORDS).repeat(row) for row in counts]


def counted(documents):
    rows = np.arange(len(documents)).repeat(list(map(len, documents)))
    entries = np.ones(len(rows)), (rows, np.concatenate(documents))
    return sparse.csr_array(entries, shape=(len(documents), N_WORDS))


def thinned(documents, lengths, rng):
    pairs = zip(documents, lengths, strict=True)
    return counted([rng.permutation(tokens)[: round(n)] for tokens, n in pairs])


def has_finding(table):
    return (table["p_adjusted"] < 0.05).any()


def length_run(estimator, source, ratio, share, rng):
    """Also on new documents, where the proportions of `transform` can be set beside the shares."""
    short = rng.random(SMALL + N_NEW) < share
    X = thinned(source(rng, len(short)), LONGEST / np.where(short, ratio, 1), rng)
    model, new, labels = estimator.fit(X[:SMALL], short[:SMALL]), X[SMALL:], short[SMALL:]
    return {
        "finding": has_finding(interpret.effects(model)),
        "in new documents": has_finding(interpret.effects(model, new, labels)),
        "by transform": has_finding(interpret.effects(model.transform(new), data=labels)),
    }


def trend_run(estimator, source, ratio, rng):
    frame = {"day": rng.uniform(0, 365, SMALL)}
    X = thinned(
        source(rng, SMALL), np.interp(frame["day"], [0, 365], [LONGEST / ratio, LONGEST]), rng
    )
    model = estimator.fit(X)
    return {
        "finding": has_finding(interpret.effects(model, X, frame, "day")),
        "by transform": has_finding(interpret.effects(model.transform(X), None, frame, "day")),
    }


def count_runs(estimator, runs, run, *arguments):
    """The number of fits in which each thing happened."""
    rngs = np.random.default_rng(zlib.crc32(repr(arguments[1:]).encode())).spawn(runs or 20)
    found = [run(seeded(estimator, i), *arguments, rng) for i, rng in enumerate(rngs)]
    return {"fits": len(found), **pd.DataFrame(found).sum()}


def length(runs):
    for text, source in {"real": blog_posts(), "simulated": simulated}.items():
        for ratio in (1.3, 2, 6):
            case = {"text": text, "ratio": ratio}
            for name, share in {"even classes": 0.5, "a short tenth": 0.1}.items():
                found = count_runs(LogisticLDA(N_TOPICS), runs, length_run, source, ratio, share)
                yield case | {"case": name} | found
            yield (
                case | {"case": "trend"} | count_runs(LDA(N_TOPICS), runs, trend_run, source, ratio)
            )


def template_run(estimator, source, n_templates, n_free, rng):
    """Templates of 32 words, each with a coin flip as its label."""
    texts = source(rng, n_templates)
    family = np.arange(SMALL) % n_templates
    words = np.array([rng.permutation(tokens)[:32] for tokens in texts])[family]
    free = rng.permuted(np.tile(np.arange(32) < n_free, (SMALL, 1)), axis=1)
    words[free] = rng.integers(N_WORDS, size=free.sum())
    model = estimator.fit(counted(words), rng.permutation(np.arange(n_templates) % 2)[family])
    return {
        "finding": has_finding(interpret.effects(model)),
        "families": (SMALL - model.settings_["n_copies"]) / n_templates,
    }


def templates(runs):
    for text, source in {"real": blog_posts(), "simulated": simulated}.items():
        for name, sizes in {"6 form letters": (6, 1), "40 templates": (40, 8)}.items():
            found = count_runs(LogisticLDA(N_TOPICS), runs, template_run, source, *sizes)
            yield (
                {"text": text, "case": name}
                | found
                | {"families": found["families"] / found["fits"]}
            )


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
    return {
        "reported": model.settings_["held_out_accuracy"],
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


def planted_run(seed, length, difference):
    rng, labels = np.random.default_rng(seed), np.arange(800) % 2
    topics, means = rng.dirichlet(np.full(300, 0.05), 6), np.full((2, 6), 1 / 6)
    means[1] += difference * np.array([1, -0.2, -0.2, -0.2, -0.2, -0.2])
    shares = np.array([rng.dirichlet(1.8 * means[label]) for label in labels])
    model = LogisticLDA(random_state=seed).fit(rng.multinomial(length, shares @ topics), labels)
    table = interpret.effects(model).query("term == 1")
    row = table.iloc[(np.sqrt(model.components_) @ np.sqrt(topics[0])).argmax()]
    return {
        "found": row["p_adjusted"] < 0.05,
        "any finding": has_finding(table),
        "estimate": row["estimate"],
        "covered": row["low"] <= difference <= row["high"],
        "evidence": row["n_documents"] / len(labels),
    }


def planted(runs):
    for length, difference in ((15, 0.12), (150, 0.12), (15, 0.0)):
        found = [planted_run(seed, length, difference) for seed in range(runs or 40)]
        yield {"tokens": length, "difference": difference, **pd.DataFrame(found).mean()}


def survey(runs):
    frame = corpora.read_table("gadarian")
    for kind in (LDA, LogisticLDA):
        found = []
        for seed in range(runs or 10):
            model = TextModel(kind(random_state=seed)).fit(frame["text"], frame["treatment"])
            table = interpret.effects(model, frame["text"], frame, "treatment")
            found.append(table.query("role == 'theme'").nsmallest(1, "p_adjusted").iloc[0])
        found = pd.DataFrame(found)
        yield {
            "model": kind.__name__,
            "found": (found["p_adjusted"] < 0.05).mean(),
            **found[["estimate", "p_adjusted", "n_documents"]].median(),
            "words": found["words"].mode()[0],
        }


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


PARTS = {
    part.__name__: part
    for part in (null, signal, planted, survey, length, templates, copies, joint, stability, stm)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=PARTS)
    parser.add_argument("--runs", type=int, help="For each case. By default 2 to 20 fits.")
    arguments = parser.parse_args()
    # Warnings of no signal, and documents left out are what is being counted.
    warnings.simplefilter("ignore", UserWarning)
    for part in arguments.parts or PARTS:
        table = pd.DataFrame(PARTS[part](arguments.runs))
        print(f"\n{part}\n{table.round(3).to_string(index=False, na_rep='')}", flush=True)
