"""Whole default fits against tomotopy and topica, on the same data and two cores.

    python inference/fit_speed.py [--rounds N] [PART ...]

The parts are logistic, disc, themes, classes and tags. Run it on an idle Linux machine, once under
each Python. Each fit runs in a process of its own, first with an empty cache and then with the one
that this filled. The peers' times leave out making token lists.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from operator import itemgetter

import corpora
import jax
import numpy as np
from measuring import isolated, print_table, slda_predictions, tfidf_svm, timed, token_lists
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score, normalized_mutual_info_score

import topyro


def our_fit(split, model):
    predicted, seconds = timed(lambda: model.fit(*split[:2]).predict(split.X_test))
    return {"seconds": seconds, "accuracy": np.mean(predicted == split.y_test)}


def topica_fit(split, n_sweeps):
    import topica

    train, test = token_lists(split.X_train), token_lists(split.X_test)
    began = time.perf_counter()
    model = topica.DiscLDA(5, 10, alpha=1.0, beta=0.05, iters=n_sweeps, infer_sweeps=5)
    model.fit(train, split.y_train.tolist(), progress=False)
    predicted = np.array(model.predict(test))
    return {"seconds": time.perf_counter() - began, "accuracy": np.mean(predicted == split.y_test)}


def slda_fit(split, n_sweeps):
    predicted, seconds = slda_predictions(split, 40, n_sweeps)
    return {"seconds": seconds, "accuracy": np.mean(predicted == split.y_test)}


def our_themes(split, model):
    shares, seconds = timed(model.fit_transform, split.X_train)
    return {
        "seconds": seconds,
        "NMI": normalized_mutual_info_score(split.y_train, shares.argmax(1)),
    }


def tomotopy_themes(split, n_sweeps):
    import tomotopy

    documents, began = token_lists(split.X_train), time.perf_counter()
    model = tomotopy.LDAModel(k=20, seed=0)
    for words in documents:
        model.add_doc(words or ["(empty)"])
    model.train(n_sweeps, workers=2)
    largest = [np.argmax(document.get_topic_dist()) for document in model.docs]
    seconds = time.perf_counter() - began
    return {"seconds": seconds, "NMI": normalized_mutual_info_score(split.y_train, largest)}


def contest(title, split, peers, models, n_rounds, ours=our_fit):
    """The runs of median time. All take turns, as a shared host's speed drifts."""
    runs = defaultdict(list)
    for _ in range(n_rounds):
        for name, (run, n_sweeps) in peers.items():
            runs[name].append(isolated(run, split, n_sweeps))
        for name, model in models.items():
            with tempfile.TemporaryDirectory() as cache:
                for state in ("empty cache", "full cache"):
                    runs[f"{name}, {state}"].append(isolated(ours, split, model, cache=cache))
    rows = [
        {"": name} | sorted(each, key=itemgetter("seconds"))[n_rounds // 2]
        for name, each in runs.items()
    ]
    ratios = [row | {"speed over the first": rows[0]["seconds"] / row["seconds"]} for row in rows]
    print_table(f"{title}, median of {n_rounds}", ratios)


def logistic(n_rounds):
    models = {"LogisticLDA()": topyro.LogisticLDA(random_state=0)}
    contest("R8", corpora.load("r8"), {"tomotopy sLDA": (slda_fit, 100)}, models, n_rounds)


def disc(n_rounds):
    models = {
        "DiscLDA()": topyro.DiscLDA(random_state=0),
        "DiscLDA(5, 10)": topyro.DiscLDA(5, 10, random_state=0),
    }
    contest("Raw 20NG", corpora.load("raw"), {"topica": (topica_fit, 30)}, models, n_rounds)


def themes(n_rounds):
    texts, tags = corpora.read_texts("stackoverflow", "train")
    titles = CountVectorizer(stop_words="english", min_df=2).fit_transform(texts)
    splits = {
        "Stack Overflow": corpora.Split(titles, tags, *[None] * 3),
        "Raw 20NG": corpora.load("raw"),
    }
    for title, split in splits.items():
        models = {"LDA(20)": topyro.LDA(20, random_state=0)}
        contest(title, split, {"tomotopy": (tomotopy_themes, 300)}, models, n_rounds, our_themes)


def short_rows(classes, length, n_train):
    """Four words in ten are among the two that each of a row's `classes` has. 1,000 are common."""
    rng, shape = np.random.default_rng(0), (len(classes), length)
    own = 1000 + 2 * rng.choice(classes, length, axis=1) + rng.integers(2, size=shape)
    words = np.where(rng.random(shape) < 0.4, own, (1000 * rng.random(shape) ** 3).astype(int))
    rows = np.arange(len(classes)).repeat(length)
    counts = sparse.csr_matrix((np.ones(words.size), (rows, words.ravel())))
    return counts[:n_train], counts[n_train:]


def classes(n_rounds, n_train=5000):
    rows = []
    for n_classes in (50, 500):
        labels = np.arange(n_train + 2000) % n_classes
        train, test = short_rows(labels[:, None], 12, n_train)
        split = corpora.Split(train, labels[:n_train], test, labels[n_train:], None)
        runs = [
            isolated(our_fit, split, topyro.LogisticLDA(random_state=0)) for _ in range(n_rounds)
        ]
        run = sorted(runs, key=itemgetter("seconds"))[n_rounds // 2]
        svm = tfidf_svm().fit(*split[:2]).score(*split[2:4])
        rows.append({"classes": n_classes} | run | {"SVM": svm})
    ratios = [row | {"times the first": row["seconds"] / rows[0]["seconds"]} for row in rows]
    print_table(f"LogisticLDA() on {n_train:,} short rows, with an empty cache", ratios)


def tagged_fit(n_tags, n_train=5000):
    given = np.random.default_rng(1).integers(n_tags, size=(n_train + 1000, 3))
    table = (given[..., None] == np.arange(n_tags)).any(axis=1).astype(np.int8)
    (train, test), model = short_rows(given, 30, n_train), topyro.LogisticLDA(random_state=0)
    predicted, seconds = timed(lambda: model.fit(train, table[:n_train]).predict(test))
    return {"seconds": seconds, "micro F1": f1_score(table[n_train:], predicted, average="micro")}


def tags(_):
    print_table("2,000 tags, three on each of 5,000 rows", [isolated(tagged_fit, 2000)])


PARTS = {part.__name__: part for part in (logistic, disc, themes, classes, tags)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(f"JAX {jax.__version__} on {jax.default_backend()}")
    for name in arguments.parts:
        PARTS[name](arguments.rounds)
