"""Whether the default's probabilities hold where labels are few.

    python inference/calibration_study.py --fits 10

Each fit takes a random few of the training texts, and is scored on 1,000 test texts. "5 a class"
has no other texts, and "5 a class, 500 more" has that many without labels.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from corpora import split_texts
from measuring import print_table

import topyro

MODELS = {"LogisticLDA": topyro.LogisticLDA, "DiscLDA": topyro.DiscLDA}


def draw(case, labels, rng):
    """Rows to fit on, and their labels."""
    order = rng.permutation(len(labels))
    if case == "100 documents":
        return order[:100], labels[order[:100]]
    known = pd.Series(order).groupby(labels[order]).head(5).to_numpy()
    more = order[~np.isin(order, known)][: 500 * ("more" in case)]
    return np.append(known, more), np.append(labels[known].astype(object), [None] * len(more))


def run(kind, case, split, seed):
    texts, labels, test_texts, test_labels = split
    rng = np.random.default_rng(seed)
    rows, known = draw(case, labels, rng)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = topyro.TextModel(kind(random_state=seed)).fit([texts[i] for i in rows], known)
    test = rng.permutation(len(test_labels))[:1000]
    chances = model.predict_proba([test_texts[i] for i in test])
    right, sure = model.classes_[chances.argmax(axis=1)] == test_labels[test], chances.max(axis=1)
    return {
        "accuracy": right.mean(),
        "confidence": sure.mean(),
        "gap in one fit": abs(sure.mean() - right.mean()),
        "over 99% and wrong": np.mean((sure > 0.99) & ~right),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--corpora", nargs="+", default=["r8", "webkb"])
    parser.add_argument(
        "--cases", nargs="+", default=["100 documents", "5 a class", "5 a class, 500 more"]
    )
    parser.add_argument("--fits", type=int, default=10)
    parser.add_argument("--validation", action="store_true", help="leave the test parts unread")
    options, table = parser.parse_args(), []
    for name in options.corpora:
        split = split_texts(name, options.validation)
        for case in options.cases:
            for model, kind in MODELS.items():
                runs = pd.DataFrame(run(kind, case, split, seed) for seed in range(options.fits))
                table.append({"corpus": name, "case": case, "model": model, **runs.mean()})
                print(pd.Series(table[-1]).to_json(double_precision=3), flush=True)
    print_table(f"Mean of {options.fits} fits", table)
