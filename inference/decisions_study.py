"""Whether `review` finds changed labels, and whether a wanted precision is kept.

    python inference/decisions_study.py --seeds 3

`review` gets the training part with 3% of its labels changed to another class at random, and is
scored by the share of those among its first as many rows. Its rival ranks the rows by their
labels' probabilities under five-fold logistic regression on tf-idf. The precision is that of the
decided test documents, for a model that was fitted on the unchanged training part.
"""

import argparse
import warnings

import numpy as np
from corpora import split_texts
from measuring import print_table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from topyro import LogisticLDA, TextModel, interpret

CHANGED_SHARE, WANTED = 0.03, 0.95


def with_changes(labels, share, seed):
    """The labels with `share` of them changed to another class, and the rows of those."""
    rng, (classes, numbers) = np.random.default_rng(seed), np.unique(labels, return_inverse=True)
    rows = rng.choice(len(labels), round(share * len(labels)), replace=False)
    numbers[rows] = (numbers[rows] + rng.integers(1, len(classes), len(rows))) % len(classes)
    return classes[numbers], rows


def rival_order(texts, labels):
    features = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\b\w+\b").fit_transform(texts)
    with warnings.catch_warnings():
        # Newer scikit-learn renames C, and older has no other name for it.
        warnings.simplefilter("ignore", FutureWarning)
        rival = LogisticRegression(C=10, max_iter=1000)
        found = cross_val_predict(rival, features, labels, method="predict_proba")
    return np.argsort(found[np.arange(len(labels)), np.unique(labels, return_inverse=True)[1]])


def measure(model, texts, labels, test_texts, test_labels, seed, share=CHANGED_SHARE):
    """The figures for a `model` of the training part. `review` takes only its settings."""
    noisy, changed = with_changes(labels, share, seed)
    ours = interpret.review(model, texts, noisy, n_words=0, seed=seed)["document"].to_numpy()
    threshold = interpret.precision_threshold(model, WANTED)
    decided = interpret.prediction_table(model, test_texts, precision=threshold).query("decided")
    return {
        "review finds": np.isin(ours[: len(changed)], changed).mean(),
        "rival finds": np.isin(rival_order(texts, noisy)[: len(changed)], changed).mean(),
        "precision": (decided["prediction"] == test_labels[decided.index]).mean(),
        "decided": len(decided) / len(test_texts),
        "expected": threshold.share,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--corpora", nargs="+", default=["stackoverflow", "r8"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--validation", action="store_true", help="leave the test parts unread")
    options, rows = parser.parse_args(), []
    for name in options.corpora:
        split, runs = split_texts(name, options.validation), []
        for seed in range(options.seeds):
            model = TextModel(LogisticLDA(random_state=seed)).fit(*split[:2])
            runs.append(measure(model, *split, seed))
            print(name, seed, runs[-1], flush=True)
        rows.append({"corpus": name} | {key: np.mean([r[key] for r in runs]) for key in runs[0]})
    print_table(f"Mean of {options.seeds}", rows)
