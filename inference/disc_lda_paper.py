"""Lacoste-Julien et al. (2008): section 4.1 with Table 1 and the maps, then Tables 2 and 3.

python inference/disc_lda_paper.py [newsgroups] [religion] [pairs]
"""

import sys

import corpora
import numpy as np
import pandas as pd
from measuring import print_table, save_maps
from sklearn.svm import LinearSVC

import topyro


def error(model, split):
    return 1 - model.score(split.X_test, split.y_test)


def features(model, split):
    return model.transform(split.X_train), model.transform(split.X_test)


def svm_error(train, test, split):
    return 1 - LinearSVC().fit(train, split.y_train).score(test, split.y_test)


def popular_words(model, split, topics, n=10):
    tokens = model.result_.class_topics.sum(axis=0)[topics] @ model.components_[topics]
    return ", ".join(split.vocabulary[np.argsort(-tokens)[:n]])


def groups(model):
    """The topics of each class, and then the shared ones."""
    owners = ["shared" if owner is None else owner for owner in model.topic_classes_]
    return {name: np.flatnonzero(np.array(owners) == name) for name in [*model.classes_, "shared"]}


def newsgroups():
    split = corpora.load("raw")
    published = topyro.DiscLDA.as_published(5, 10, random_state=0).fit(*split[:2])
    plain = topyro.DiscLDA(5, 10, random_state=0).fit(*split[:2])
    lda = topyro.LDA(110, random_state=0).fit(split.X_train)
    ours, theirs = features(published, split), features(lda, split)
    errors = {
        "as published": error(published, split),
        "DiscLDA(5, 10)": error(plain, split),
        "as published + SVM": svm_error(*ours, split),
        "LDA + SVM": svm_error(*theirs, split),
    }
    print_table("Error on 20 Newsgroups", [errors])
    words = [
        {"class": k, "words": popular_words(published, split, t)}
        for k, t in groups(published).items()
    ]
    print_table("Table 1", words)
    save_maps(
        "disc_lda_maps.png", {"DiscLDA": (ours[1], split.y_test), "LDA": (theirs[1], split.y_test)}
    )


def religion(n_seeds=5):
    split, runs = corpora.load("religion"), []
    for seed in range(n_seeds):
        fixed = topyro.DiscLDA.as_published(20, 20, random_state=seed).fit(*split[:2])
        learned = topyro.DiscLDA.as_published(
            20, 20, topic_transform=topyro.LearnedTransform(), random_state=seed
        ).fit(*split[:2])
        lda = topyro.LDA(60, random_state=seed).fit(split.X_train)
        moved = np.abs(learned.transform_matrix_ - learned.model_.assignment.initial_map.dense())
        runs.append(
            {
                "learned T": error(learned, split),
                "fixed T": error(fixed, split),
                "LDA + SVM": svm_error(*features(lda, split), split),
                "learned T + SVM": svm_error(*features(learned, split), split),
                "mass moved in a column of T": moved.sum(axis=1).mean() / 2,
                "shared topics": float(len(groups(learned)["shared"])),
            }
        )
        print_table(f"Seed {seed}", runs[-1:])
    print_table(f"Table 2: error, mean of {n_seeds} seeds", [pd.DataFrame(runs).mean().to_dict()])
    words = [
        {"group": name, "words": popular_words(learned, split, [topic])}
        for name, topics in groups(learned).items()
        for topic in topics[:3]
    ]
    print_table("Table 3", words)


def pairs(n_seeds=5):
    """A learned T under the default method, beside the fixed blocks."""
    for name in corpora.PAIRS:
        split, runs = corpora.load(name), []
        for seed in range(n_seeds):
            fixed, learned = (
                topyro.DiscLDA(20, 20, topic_transform=transform, random_state=seed).fit(*split[:2])
                for transform in (None, topyro.LearnedTransform())
            )
            runs.append(
                {
                    "fixed T": error(fixed, split),
                    "learned T": error(learned, split),
                    "moved": learned.settings_["transform_moved"],
                    "shared topics": float(len(groups(learned)["shared"])),
                }
            )
        staged = topyro.DiscLDA(20, 20, inference=topyro.PredictionConstrained(), random_state=0)
        control = {"fixed T, all stages, seed 0": error(staged.fit(*split[:2]), split)}
        print_table(
            f"{name}: error, mean of {n_seeds} seeds",
            [pd.DataFrame(runs).mean().to_dict() | control],
        )


if __name__ == "__main__":
    for part in (newsgroups, religion, pairs):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
