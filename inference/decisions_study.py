"""Whether `review` finds changed labels, and whether a wanted precision is kept.

    python inference/decisions_study.py --seeds 3

`review` gets the training part with 3% of its labels changed to another class at random, and is
scored by the share of those among its first as many rows. Its baseline ranks the rows by their
labels' probabilities under five-fold logistic regression on tf-idf. The precision is that of the
decided test documents, for a model that was fitted on the unchanged training part.
"Uncorrected" is the lowest threshold that passes its own test, on the same fits. The last table has
no corpus: calibrated probabilities between .8 and .9, of which no threshold reaches .9.
"""

import argparse
import warnings

import numpy as np
from corpora import split_texts
from measuring import print_table
from scipy.special import betaincinv, softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from topyro import LogisticLDA, TextModel, interpret
from topyro.evaluation.precision import LEVEL, Candidates

CHANGED_SHARE, WANTED = 0.03, 0.95


def with_changes(labels, share, seed):
    """The labels with `share` of them changed to another class, and the rows of those."""
    rng, (classes, numbers) = np.random.default_rng(seed), np.unique(labels, return_inverse=True)
    rows = rng.choice(len(labels), round(share * len(labels)), replace=False)
    numbers[rows] = (numbers[rows] + rng.integers(1, len(classes), len(rows))) % len(classes)
    return classes[numbers], rows


def baseline_order(texts, labels):
    features = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\b\w+\b").fit_transform(texts)
    with warnings.catch_warnings():
        # Newer scikit-learn renames C, and older has no other name for it.
        warnings.simplefilter("ignore", FutureWarning)
        baseline = LogisticRegression(C=10, max_iter=1000)
        found = cross_val_predict(baseline, features, labels, method="predict_proba")
    return np.argsort(found[np.arange(len(labels)), np.unique(labels, return_inverse=True)[1]])


def uncorrected_threshold(confidence, right, wanted):
    order, n = np.argsort(-confidence), np.arange(1, len(right) + 1)
    hits = right[order].cumsum()
    passing = np.nan_to_num(betaincinv(hits, n - hits + 1, LEVEL)) >= wanted
    return confidence[order][passing].min(initial=np.inf)


def false_promises(n, n_runs=2000):
    """The share of runs in which each rule vouches for a precision that is out of reach."""
    rng, runs = np.random.default_rng(0), []
    for confidence in rng.uniform(0.8, 0.9, (n_runs, n)):
        right = rng.random(n) < confidence
        ours = Candidates.of(confidence, right, np.ones(n), np.arange(n)).lowest_vouched(0.9)
        runs.append([ours is not None, uncorrected_threshold(confidence, right, 0.9) < np.inf])
    ours, uncorrected = np.mean(runs, axis=0)
    return {"documents": n, "vouched": ours, "uncorrected": uncorrected}


def review_figures(model, texts, labels, seed, share=CHANGED_SHARE):
    """For a `model` of the training part, of which `review` takes only the settings."""
    noisy, changed = with_changes(labels, share, seed)
    ours = interpret.review(model, texts, noisy, n_words=0, seed=seed)["document"].to_numpy()
    return {
        "review finds": np.isin(ours[: len(changed)], changed).mean(),
        "baseline finds": np.isin(baseline_order(texts, noisy)[: len(changed)], changed).mean(),
    }


def precision_figures(model, test_texts, test_labels):
    threshold, sample = (
        interpret.precision_threshold(model, WANTED),
        model.estimator_.result_.sample,
    )
    table = interpret.prediction_table(model, test_texts, precision=threshold)
    decided, aside = table.query("decided"), softmax(sample.logits.astype(float), axis=1)
    other = uncorrected_threshold(aside.max(axis=1), aside.argmax(axis=1) == sample.targets, WANTED)
    return {
        "precision": (decided["prediction"] == test_labels[decided.index]).mean(),
        "decided": len(decided) / len(test_texts),
        "expected": threshold.share,
        "decided, uncorrected": (table["probability"] >= other).mean(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--corpora", nargs="+", default=["stackoverflow", "r8"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--validation", action="store_true", help="leave the test parts unread")
    parser.add_argument("--no-review", action="store_true", help="measure only the threshold")
    options, rows = parser.parse_args(), []
    for name in options.corpora:
        split, runs = split_texts(name, options.validation), []
        for seed in range(options.seeds):
            model = TextModel(LogisticLDA(random_state=seed)).fit(*split[:2])
            runs.append(precision_figures(model, *split[2:]))
            if not options.no_review:
                runs[-1] |= review_figures(model, *split[:2], seed)
            print(name, seed, runs[-1], flush=True)
        rows.append({"corpus": name} | {key: np.mean([r[key] for r in runs]) for key in runs[0]})
    print_table(f"Mean of {options.seeds}", rows)
    print_table("False promises", [false_promises(n) for n in (100, 400, 2000)])
