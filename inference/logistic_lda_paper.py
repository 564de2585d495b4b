"""Guo et al. (2009): Table 2, the curve over the number of topics, and the t-SNE figure.

python inference/logistic_lda_paper.py [table] [peers] [curve] [maps]
"""

import sys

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
from topyro.kernels.variational.mean_field import mean_assignment

N_TOPICS = {"20ng": 80, "webkb": 40, "r8": 40, "r52": 80}
# sLDA's cost grows with the classes, so it gets fewer sweeps, and the corpora with few classes.
SLDA_SWEEPS, DMR_SWEEPS = 30, 100


def precisions(split, predicted):
    return [
        precision_score(split.y_test, predicted, average=a, zero_division=0)
        for a in ("micro", "macro")
    ]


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


def estimators(n_topics):
    return {
        "LDA + SVM": make_pipeline(topyro.LDA(n_topics, random_state=0), SVC()),
        "LogisticLDA as published": topyro.LogisticLDA.as_published(n_topics, random_state=0),
    }


def print_precisions(predictions, names=("webkb", "r8", "20ng", "r52")):
    """A row for each corpus as it is ready, from `predictions(split, n_topics)`."""
    for corpus in names:
        split, row = corpora.load(corpus), {"corpus": corpus}
        for name, predicted in predictions(split, N_TOPICS[corpus]).items():
            row[name] = "{:.3f} / {:.3f}".format(*precisions(split, predicted))
        print_table("Micro / macro precision", [row])


def table():
    def predictions(split, n_topics):
        models = {"naive Bayes": MultinomialNB(), "SVM": tfidf_svm()} | estimators(n_topics)
        return {name: m.fit(*split[:2]).predict(split.X_test) for name, m in models.items()}

    print_precisions(predictions)


def peers():
    print_precisions(
        lambda split, n_topics: {
            "sLDA": slda_predictions(split, n_topics, SLDA_SWEEPS)[0],
            "DMR": dmr_predictions(split, n_topics),
        },
        names=("webkb", "r8"),
    )


def curve(sizes=(10, 20, 40, 80, 120)):
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    for ax, corpus in zip(figure.subplots(1, 3), ("20ng", "webkb", "r8"), strict=True):
        split, scores = corpora.load(corpus), {}
        for n_topics in sizes:
            for name, model in estimators(n_topics).items():
                predicted = model.fit(*split[:2]).predict(split.X_test)
                scores.setdefault(name, []).append(precisions(split, predicted)[1])
        for name, values in scores.items():
            ax.plot(sizes, values, marker="o", label=name)
        ax.set(title=corpus, xlabel="topics", ylabel="macro precision")
    ax.legend()
    figure.savefig(IMAGES / "logistic_lda_curve.png", dpi=80)


def maps(n_topics=85):
    split = corpora.load("20ng")
    plain = topyro.LDA(n_topics, random_state=0).fit(split.X_train)
    model = topyro.LogisticLDA.as_published(n_topics, random_state=0).fit(*split[:2])
    # The paper draws the training set as the E-step left it, having seen the labels.
    run = Pass(Threads(), topyro.Corpus.from_counts(*split[:2]), model.result_.n_steps)
    seen = run(model.components_.T, model.doc_topic_prior_, model.model_.labels(model.head_params_))
    panels = {
        "LDA, training set": (plain.transform(split.X_train), split.y_train),
        "LogisticLDA, training set": (mean_assignment(seen.topic_counts), split.y_train),
        "LogisticLDA, test set": (model.transform(split.X_test), split.y_test),
    }
    save_maps("logistic_lda_maps.png", panels)


if __name__ == "__main__":
    for part in (table, peers, curve, maps):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
