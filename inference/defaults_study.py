"""The plain constructors against sublinear tf-idf with a linear SVM.

    python inference/defaults_study.py [--validation] [--seeds N] [full] [cut] [unlabelled]

Settings are chosen with --validation, which never reads a test part.
"""

import argparse

import corpora
import numpy as np
import pandas as pd
from measuring import print_table, tfidf_svm
from scipy import sparse
from sklearn.metrics import f1_score

import topyro
from topyro import diagnostics

MODELS = {"LogisticLDA": topyro.LogisticLDA, "DiscLDA": topyro.DiscLDA}


def quality(model, split):
    return {
        "topics": len(model.components_),
        "NPMI": float(np.mean(diagnostics.coherence(model, split.X_train))),
        "diversity": diagnostics.diversity(model),
        "perplexity": diagnostics.perplexity(model, split.X_test),
    }


def default_fit(name, split, seed):
    model = MODELS[name](random_state=seed).fit(split.X_train, split.y_train)
    probabilities = model.predict_proba(split.X_test)
    predicted = model.classes_[probabilities.argmax(axis=1)]
    return {
        "accuracy": np.mean(predicted == split.y_test),
        "macro-F1": f1_score(split.y_test, predicted, average="macro"),
        "ECE": diagnostics.calibration_error(split.y_test, probabilities, model.classes_),
    } | quality(model, split)


def full(load, seeds):
    rows = []
    for corpus in corpora.STEMMED:
        split = load(corpus)
        svm = tfidf_svm().fit(split.X_train, split.y_train).score(split.X_test, split.y_test)
        for name in MODELS:
            runs = pd.DataFrame([default_fit(name, split, seed) for seed in seeds])
            first, mean = runs.to_dict("records")[0], runs.mean()
            lda = topyro.LDA(first["topics"], random_state=0).fit(split.X_train)
            plain = quality(lda, split)
            rows.append(
                {"corpus": corpus, "model": name, "topics": first["topics"], "SVM": svm}
                | mean[["accuracy", "macro-F1", "ECE"]].to_dict()
                | {"NPMI - LDA's": mean["NPMI"] - plain["NPMI"]}
                | {f"{key} / LDA's": mean[key] / plain[key] for key in ("diversity", "perplexity")}
            )
            print_table("So far", rows[-1:])
    print_table(f"Defaults, mean of {len(seeds)} seeds", rows)


def without_rare_words(X_train, y_train, X_test, y_test):
    kept = np.flatnonzero((X_train > 0).sum(axis=0).A1 >= 2)
    return corpora.Split(X_train[:, kept], y_train, X_test[:, kept], y_test, kept)


def few_documents(split, rng, size=300):
    rows = rng.permutation(len(split.y_train))[:size]
    return without_rare_words(split.X_train[rows], split.y_train[rows], split.X_test, split.y_test)


def few_tokens(split, rng, size=15):
    def shorten(X):
        kept = [rng.permutation(np.repeat(row.indices, row.data))[:size] for row in X]
        rows = np.repeat(np.arange(len(kept)), [len(words) for words in kept])
        return sparse.csr_matrix((np.ones(len(rows)), (rows, np.concatenate(kept))), X.shape)

    return without_rare_words(
        shorten(split.X_train), split.y_train, shorten(split.X_test), split.y_test
    )


def cut(load, seeds):
    rows = []
    for corpus, reduce in (("r8", few_documents), ("webkb", few_documents), ("20ng", few_tokens)):
        scores = []
        for seed in seeds:
            split = reduce(load(corpus), np.random.default_rng(seed))
            models = {"SVM": tfidf_svm()} | {
                k: kind(random_state=seed) for k, kind in MODELS.items()
            }
            scores.append({k: m.fit(*split[:2]).score(*split[2:4]) for k, m in models.items()})
        rows.append(
            {"corpus": corpus, "cut": reduce.__name__} | pd.DataFrame(scores).mean().to_dict()
        )
    print_table(f"300 documents, or 15 tokens a document, mean of {len(seeds)} seeds", rows)


def unlabelled(load, seeds):
    split, scores = load("20ng"), []
    X, y, test = split.X_train, split.y_train, split[2:4]
    for seed in seeds:
        known = np.random.default_rng(seed).permutation(len(y)) < 0.05 * len(y)
        row = {"SVM": tfidf_svm().fit(X[known], y[known]).score(*test)}
        for name, kind in MODELS.items():
            row[name] = kind(random_state=seed).fit(X[known], y[known]).score(*test)
            with_rest = kind(random_state=seed).fit(X, np.where(known, y.astype(object), None))
            row[f"{name} with the rest"] = with_rest.score(*test)
        scores.append(row)
    print_table(
        f"5% of 20NG's labels, mean of {len(seeds)} seeds", [pd.DataFrame(scores).mean().to_dict()]
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (full, cut, unlabelled)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](lambda name: corpora.load(name, options.validation), range(options.seeds))
