"""Accuracy with a few labels a class, or with a codebook, beside naive Bayes EM.

    python inference/few_labels_study.py [--validation] [--seeds N] [--corpora NAME ...]
        [--models NAME ...] [--labels N] [few] [codebook] [alone]

Each fit has at most 3,000 random training texts, and is scored on the whole test part. The
codebooks are model-written, and were fixed before any result was seen.
"""

import argparse
import warnings
from functools import cache

import corpora
import numpy as np
import pandas as pd
from measuring import print_table
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer

import topyro

N_TEXTS = 3000
MODELS = {"LogisticLDA": topyro.LogisticLDA, "DiscLDA": topyro.DiscLDA}
CODEBOOKS = {
    "stackoverflow": {
        "wordpress": "WordPress blogs, posts, themes and plugins",
        "oracle": "The Oracle database and PL/SQL",
        "svn": "Version control with Subversion (SVN)",
        "apache": "The Apache web server, htaccess and rewrite rules",
        "excel": "Excel spreadsheets, cells and VBA macros",
        "matlab": "MATLAB matrices and plots",
        "visual-studio": "The Visual Studio IDE, its projects and solutions",
        "cocoa": "Cocoa and Objective-C programming",
        "osx": "The Mac OS X operating system",
        "bash": "Bash shell scripts and commands",
        "spring": "The Spring framework for Java and its beans",
        "hibernate": "Hibernate mappings, entities and HQL",
        "scala": "The Scala language",
        "sharepoint": "SharePoint sites, lists and web parts",
        "ajax": "AJAX requests from JavaScript",
        "qt": "The Qt toolkit and its widgets",
        "drupal": "Drupal modules, nodes and views",
        "linq": "LINQ queries",
        "haskell": "The Haskell language",
        "magento": "Magento shops and products",
    },
    "agnews": {
        "world": "World news: governments, elections, wars and diplomacy",
        "sports": "Sports: games, teams, players, coaches and championships",
        "business": "Business: companies, profits, markets, prices and the economy",
        "science": "Science and technology: computers, software, the internet, space and research",
    },
    "six newsgroups": {
        "comp.graphics": "Computer graphics: images, rendering, 3D models and image file formats",
        "misc.forsale": "Offers an item for sale, with its price, condition and shipping",
        "rec.sport.baseball": "Baseball: teams, players, pitching, hitting and games",
        "sci.med": "Medicine: diseases, doctors, patients, treatments and diet",
        "sci.space": "Space flight and astronomy: NASA, launches, orbits, the moon and planets",
        "talk.politics.guns": "Gun control: firearms, weapons laws and the right to bear arms",
    },
    "six others": {
        "comp.sys.mac.hardware": (
            "Apple Macintosh computers and their hardware: drives, memory and monitors"
        ),
        "rec.autos": "Cars: models, engines, dealers and driving",
        "rec.sport.hockey": "Ice hockey: NHL teams, players, goals and playoffs",
        "sci.crypt": "Cryptography: encryption, keys, privacy and government wiretaps",
        "soc.religion.christian": "Christian faith: God, Jesus, the Bible and the church",
        "talk.politics.mideast": "Politics of the Middle East: Israel, Arabs, Turkey and Armenia",
    },
}


@cache
def load(name, validation=False):
    """The training texts and labels, and the test texts and labels."""
    if name == "agnews":
        tables = corpora.split_table(name, validation)
        return [table[column].to_numpy() for table in tables for column in ("text", "label")]
    is_six = name.startswith("six")
    parts = corpora.split_texts("raw" if is_six else name, validation)
    found = []
    for texts, labels in (parts[:2], parts[2:]):
        kept = np.isin(labels, list(CODEBOOKS[name]) if is_six else labels)
        found += [np.array(texts, object)[kept], labels[kept]]
    return found


def draw(name, seed, n_each, validation=False):
    """As `load`, with a sample of the training texts, of which `n_each` a class have a label."""
    texts, labels, *test = load(name, validation)
    rows = np.random.default_rng(seed).permutation(len(texts))[:N_TEXTS]
    labels = pd.Series(labels[rows], dtype=object)
    return texts[rows], np.where(labels.groupby(labels).cumcount() < n_each, labels, None), *test


def naive_bayes_em(texts, labels, test_texts, test_labels):
    """The accuracy of ten rounds on tf-idf with the classes' totals held equal.

    It is the best over stop lists and smoothing, chosen on the test texts, which flatters it.
    """
    known, scores = pd.notna(labels), []
    classes, numbers = np.unique(labels[known], return_inverse=True)
    for stop_words in (None, "english"):
        vectoriser = TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words=stop_words)
        X, test = vectoriser.fit_transform(texts), vectoriser.transform(test_texts)
        for smoothing in (0.01, 0.03, 0.1, 0.3, 1):
            members = np.zeros((len(texts), len(classes)))
            members[known, numbers] = 1
            for _ in range(11):
                counts = X.T @ members + smoothing
                weights = np.log(counts / counts.sum(axis=0))
                shares = softmax(X[~known] @ weights, axis=1)
                members[~known] = shares * (len(shares) / len(classes) / shares.sum(axis=0))
            scores.append(np.mean(classes[(test @ weights).argmax(axis=1)] == test_labels))
    return max(scores)


def measure(model, seed, texts, labels, test_texts, test_labels, **options):
    """The accuracy of one of `MODELS`, and the mean probability of its predictions."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", topyro.TopyroWarning)
        fitted = topyro.TextModel(MODELS[model](random_state=seed)).fit(texts, labels, **options)
    shares = fitted.predict_proba(test_texts)
    right = fitted.classes_[shares.argmax(axis=1)] == test_labels
    return {model: right.mean(), f"{model}'s confidence": shares.max(axis=1).mean()}


def few(name, seed, model="LogisticLDA", n_each=8, validation=False):
    """With a few labels, and the other texts unlabelled."""
    data = draw(name, seed, n_each, validation)
    return {"naive Bayes EM": naive_bayes_em(*data)} | measure(model, seed, *data)


def alone(name, seed, model="LogisticLDA", n_each=8, validation=False):
    """With the same labels, and no other texts."""
    texts, labels, *test = draw(name, seed, n_each, validation)
    return measure(model, seed, texts[pd.notna(labels)], labels[pd.notna(labels)], *test)


def codebook(name, seed, model="LogisticLDA", n_each=0, validation=False):
    """With a line for each class, and no label."""
    texts, _, *test = draw(name, seed, 0, validation)
    return measure(model, seed, texts, None, *test, codebook=CODEBOOKS[name])


def study(part, names=tuple(CODEBOOKS), n_seeds=3, models=tuple(MODELS), **options):
    """A row for each corpus, with the means over the seeds of what `part` measures."""
    rows = []
    for name in names:
        found = [part(name, seed, model, **options) for model in models for seed in range(n_seeds)]
        rows.append({"corpus": name} | pd.DataFrame(found).mean().to_dict())
    return rows


if __name__ == "__main__":
    parts = {part.__name__: part for part in (few, codebook, alone)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--corpora", nargs="+", default=list(CODEBOOKS))
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=list(MODELS))
    parser.add_argument("--labels", type=int, default=8, help="for each class")
    given = parser.parse_args()
    for part in given.parts:
        names = [name for name in given.corpora if part != "codebook" or name in CODEBOOKS]
        options = {"n_each": given.labels, "validation": given.validation}
        rows = study(parts[part], names, given.seeds, given.models, **options)
        print_table(f"{parts[part].__doc__} Mean of {given.seeds} seeds", rows)
