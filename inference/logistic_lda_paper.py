"""Guo et al. (2009): Table 2, the curve over the number of topics, and the t-SNE figure.

python inference/logistic_lda_paper.py [table] [choices] [curve] [maps]
    [--corpora r8 ...] [--methods LogisticLDA ...] [--sizes 10 20 ...]
"""

import argparse
from dataclasses import replace
from functools import cache, partial
from itertools import product

import corpora
import numpy as np
from matplotlib.figure import Figure
from measuring import IMAGES, print_table, save_maps, slda_predictions, tfidf_svm, token_lists
from sklearn.metrics import precision_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import topyro
from topyro.inference.passes import Pass
from topyro.inference.runtime.workers import Threads
from topyro.kernels.variational.mean_field import DirichletPrior, mean_assignment

SIZES = (10, 20, 40, 60, 80, 120)
# sLDA's cost grows with the classes, so it gets fewer sweeps.
SLDA_SWEEPS, DMR_SWEEPS = 30, 100
load = cache(corpora.load)


def precisions(split, predicted):
    return tuple(
        precision_score(split.y_test, predicted, average=a, zero_division=0)
        for a in ("micro", "macro")
    )


def shown(scores):
    return "{:.3f} / {:.3f}".format(*scores)


def dmr_predictions(split, n_topics):
    """The class whose prior, as DMR learned it, makes the document most likely."""
    import tomotopy

    model = tomotopy.DMRModel(k=n_topics, seed=0)
    for words, label in zip(token_lists(split.X_train), split.y_train, strict=True):
        if words:
            model.add_doc(words, metadata=str(label))
    model.train(DMR_SWEEPS, workers=2)
    classes, sizes = np.unique(split.y_train, return_counts=True)
    priors = np.array([model.get_topic_prior(str(label)) for label in classes])
    topics = np.full((n_topics, split.X_train.shape[1]), 1e-9)
    topics[:, np.array(list(model.used_vocabs), int)] = [
        model.get_topic_word_dist(k) for k in range(n_topics)
    ]
    mixtures = priors / priors.sum(axis=1, keepdims=True) @ topics
    return classes[np.argmax(split.X_test @ np.log(mixtures).T + np.log(sizes), axis=1)]


def predictions(model, split):
    return model.fit(*split[:2]).predict(split.X_test)


def published(split, n_topics, **settings):
    return predictions(topyro.LogisticLDA.as_published(n_topics, random_state=0, **settings), split)


def lda_and_svm(split, n_topics):
    return predictions(make_pipeline(topyro.LDA(n_topics, random_state=0), SVC()), split)


METHODS = {
    "LogisticLDA": published,
    "LDA+SVM": lda_and_svm,
    "sLDA": lambda split, n_topics: slda_predictions(split, n_topics, SLDA_SWEEPS)[0],
    "DMR": dmr_predictions,
}


@cache
def score(corpus, method, n_topics, validation=False):
    split = load(corpus, validation)
    return precisions(split, METHODS[method](split, n_topics))


def best_sizes(score_at, sizes):
    """The test scores at the size with the best micro precision on test, and on validation."""
    row = {}
    for part, validation in (("test", False), ("validation", True)):
        scores = {size: score_at(size, validation) for size in sizes}
        best = max(scores, key=lambda size: scores[size][0])
        row[f"chosen on {part}"] = f"{shown(score_at(best, False))} ({best})"
        row[f"micro on {part}"] = ", ".join(f"{n}: {found[0]:.3f}" for n, found in scores.items())
    return row


def table(names, methods, sizes):
    for corpus in names:
        split = load(corpus)
        rows = [
            {"method": name, "chosen on test": shown(precisions(split, predictions(model, split)))}
            for name, model in (("naive Bayes", MultinomialNB()), ("SVM", tfidf_svm()))
        ]
        # With fewer topics than classes, some classes have none of their own.
        enough = [size for size in sizes if size >= len(np.unique(split.y_train))]
        for method in methods:
            rows.append({"method": method} | best_sizes(partial(score, corpus, method), enough))
        print_table(f"{corpus}: micro / macro precision (topics)", rows)


def choices(names, sizes):
    """What the paper leaves open, changed one at a time, on validation data."""
    method = topyro.LogisticLDA.as_published().inference
    variants = {
        "as_published": {},
        "smoothing 0.01": {"topic_word_prior": 0.01},
        "smoothing 0.5": {"topic_word_prior": 0.5},
        "stop after 5 passes": {"inference": replace(method, max_iter=5, tol=0)},
        "start at random": {"inference": replace(method, start="random")},
        "start from NMF in each class": {"inference": replace(method, seeding="nmf")},
        "alpha starts at 1": {"doc_topic_prior": 1.0},
    }
    for corpus, n_topics in product(names, sizes):
        split = load(corpus, True)
        rows = [
            {"choice": name, "precision": shown(precisions(split, published(split, n_topics, **s)))}
            for name, s in variants.items()
        ]
        print_table(f"{corpus} with {n_topics} topics, validation", rows)


def curve(sizes):
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    for ax, corpus in zip(figure.subplots(1, 3), ("20ng", "webkb", "r8"), strict=True):
        for method in ("LDA+SVM", "LogisticLDA"):
            values = [score(corpus, method, n_topics, False)[1] for n_topics in sizes]
            ax.plot(sizes, values, marker="o", label=method)
        ax.set(title=corpus, xlabel="topics", ylabel="macro precision")
    ax.legend()
    figure.savefig(IMAGES / "logistic_lda_curve.png", dpi=80)


def maps(n_topics=85):
    split = corpora.load("20ng")
    plain = topyro.LDA(n_topics, random_state=0).fit(split.X_train)
    model = topyro.LogisticLDA.as_published(n_topics, random_state=0).fit(*split[:2])
    # The paper draws the training set as the E-step left it, having seen the labels.
    run = Pass(Threads(), topyro.Corpus.from_counts(*split[:2]), model.result_.n_steps)
    seen = run(
        model.components_.T,
        DirichletPrior(model.doc_topic_prior_),
        model.model_.labels(model.head_params_),
        model.model_.assignment.initial_map,
    )
    panels = {
        "LDA, training set": (plain.transform(split.X_train), split.y_train),
        "LogisticLDA, training set": (mean_assignment(seen.topic_counts), split.y_train),
        "LogisticLDA, test set": (model.transform(split.X_test), split.y_test),
    }
    save_maps("logistic_lda_maps.png", panels)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["table", "curve", "maps"])
    parser.add_argument("--corpora", nargs="+", choices=corpora.STEMMED, default=corpora.STEMMED)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    given = parser.parse_args()
    parts = {
        "table": partial(table, given.corpora, given.methods, given.sizes),
        "choices": partial(choices, given.corpora, given.sizes),
        "curve": partial(curve, given.sizes),
        "maps": maps,
    }
    if unknown := set(given.parts) - parts.keys():
        parser.error(f"the parts are {', '.join(parts)}, not {unknown.pop()}")
    for name in given.parts:
        parts[name]()


if __name__ == "__main__":
    main()
