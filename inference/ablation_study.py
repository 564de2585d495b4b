"""What each part of the default method earns, and how much its main constants matter.

    python inference/ablation_study.py [CORPUS ...]

One thing changes at a time, on validation splits. No test part is read.
"""

import sys
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from unittest.mock import patch

import corpora
import numpy as np
from measuring import print_table
from sklearn.metrics import log_loss

import topyro
from topyro.inference.prediction_constrained import cross_fitting, method, stages
from topyro.models.parts.outcome import BayesRule, Outcome


def with_every_fold_in(*args):
    start = cross_fitting.cross_fit(*args)
    # The last fold is empty or set aside, so the table without it has all the others' counts.
    return replace(
        start, without_fold=np.repeat(start.without_fold[-1:], len(start.without_fold), 0)
    )


@contextmanager
def completion_weight(factor):
    def changed(part):
        weight = factor * part.tuning.completion_weight
        return patch.object(part, "tuning", part.tuning._replace(completion_weight=weight))

    with changed(Outcome), changed(BayesRule):
        yield


def no_last_round(self, found):
    return found.params, []


# Each is the method's options, and a change to the code for what no option reaches.
VARIANTS = {
    "the default": ({}, nullcontext()),
    "no word weights": ({"weigh_words": False}, nullcontext()),
    "no dropout": ({"dropout": 0.0}, nullcontext()),
    "no folds": ({}, patch.object(method, "cross_fit", with_every_fold_in)),
    "no topic stage": ({"max_topic_rounds": 0}, nullcontext()),
    "no last round": ({}, patch.object(stages.Stages, "on_all_documents", no_last_round)),
    "rounds half as long": ({"round_size": 25}, nullcontext()),
    "a third of the completion weight": ({}, completion_weight(1 / 3)),
    "three times the limit on the word loss": ({}, patch.object(stages, "MAX_WORD_LOSS", 0.09)),
}


def scores(kind, options, split):
    model = kind(inference=topyro.PredictionConstrained(**options), random_state=0).fit(*split[:2])
    loss = log_loss(split.y_test, model.predict_proba(split.X_test), labels=model.classes_)
    return f"{model.score(split.X_test, split.y_test):.3f} ({loss:.2f})"


if __name__ == "__main__":
    splits = {name: corpora.load(name, validation=True) for name in sys.argv[1:] or ("webkb", "r8")}
    rows = []
    for name, (options, change) in VARIANTS.items():
        with change:
            found = {
                f"{corpus}, {kind.__name__}": scores(kind, options, split)
                for corpus, split in splits.items()
                for kind in (topyro.LogisticLDA, topyro.DiscLDA)
            }
        rows.append({"": name} | found)
    print_table("Validation accuracy (log loss)", rows)
