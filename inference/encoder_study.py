"""What a pretrained encoder adds, beside k-means, BERTopic and linear models on its vectors.

    python inference/encoder_study.py [PART ...]

The parts are aspects, themes, accuracy, few, codebook, noise, chinese, flips and cost.
Vectors are kept in the folder of --vectors, so each text is encoded once over all runs. With
--validation, a quarter of the training part stands in for the test part. BERTopic is measured
where it is installed.
"""

import argparse
import importlib.util
import pickle
import time
import warnings
import zlib
from functools import cache
from pathlib import Path

import corpora
import numpy as np
import pandas as pd
from few_labels_study import CODEBOOKS
from measuring import isolated, print_table
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import topyro
from topyro import LDA, LogisticLDA, SupervisedLDA, TextModel, diagnostics, interpret
from topyro.text.encoders import TextEncoder

THEMED = ("stackoverflow", "congress", "agnews")
LABELLED = ("trec", "stackoverflow", "mr", "sst5", "congress", "agnews")
MOST_TEXTS = 4000


class Kept:
    """A pretrained encoder whose vectors stay in a file."""

    def __init__(self, name, folder):
        self.encoder, self.path = TextEncoder(name), Path(folder) / f"{name}.pickle"
        self.known = pickle.loads(self.path.read_bytes()) if self.path.exists() else {}

    def encode(self, texts):
        if new := [text for text in dict.fromkeys(texts) if text not in self.known]:
            self.known.update(zip(new, map(bytes, self.encoder(new).astype("f2")), strict=True))
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.is_changed = True
        return np.array([np.frombuffer(self.known[text], "f2") for text in texts], "f4")

    def keep(self):
        if vars(self).pop("is_changed", False):
            self.path.write_bytes(pickle.dumps(self.known))


def noise_vectors(texts):
    seeds = (zlib.crc32(text.encode()) for text in texts)
    return np.array([np.random.default_rng(seed).standard_normal(384, "f4") for seed in seeds])


@cache
def load(name, validation):
    """The training texts and labels, and the test texts and labels."""
    if name == "congress":
        tables = train_test_split(corpora.read_table(name), test_size=0.3, random_state=0)
        if validation:
            tables = train_test_split(tables[0], test_size=0.25, random_state=0)
    else:
        tables = corpora.split_table(name, validation)
    return [table[key].map(str).to_numpy(object) for table in tables for key in ("text", "label")]


def sample(name, seed):
    table = corpora.read_table(name if name == "congress" else f"{name}-train")
    table = table.sample(min(len(table), MOST_TEXTS), random_state=seed)
    return table["text"].tolist(), table["label"].to_numpy(object)


def score(seed, data, encoder, **options):
    texts, labels, test_texts, truth = data
    model = TextModel(LogisticLDA(random_state=seed), encoder=encoder)
    labels = None if labels is None else list(labels)
    return np.mean(model.fit(texts, labels, **options).predict(test_texts) == truth)


def baselines(data, encoder, **words):
    """Each is the best of its settings on the test texts, which flatters it."""
    texts, labels, test_texts, truth = data
    labels, truth = labels.astype(str), truth.astype(str)
    vectors, test_vectors = (normalize(encoder.encode(list(each))) for each in (texts, test_texts))
    found = {"SVM": 0, "regression on vectors": 0, "SVM on both": 0}

    def note(name, model, train, test):
        found[name] = max(found[name], model.fit(train, labels).score(test, truth))

    for longest in (1, 2):
        tf_idf = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, longest), **words)
        X, test = tf_idf.fit_transform(texts), tf_idf.transform(test_texts)
        note("SVM", LinearSVC(), X, test)
    both = (sparse.hstack(each, "csr") for each in ([X, vectors], [test, test_vectors]))
    note("SVM on both", LinearSVC(), *both)
    for C in (1, 10):
        note("regression on vectors", LogisticRegression(C=C, max_iter=300), vectors, test_vectors)
    return found


def aspects(name, seed, encoder, validation):
    """The match of SupervisedLDA(24)'s topics with the aspects that people marked."""
    table, found = corpora.read_table(name), {}
    marks = table["aspects"].str.join("|").str.get_dummies().to_numpy(float)
    for column, each in (("words", None), ("with the encoder", encoder)):
        model = TextModel(SupervisedLDA(24, random_state=seed), encoder=each)
        shares = model.fit(table["text"], table["stars"]).transform(table["text"])
        correlations = np.corrcoef(marks.T, shares.T)[: marks.shape[1], marks.shape[1] :]
        found[column] = np.nanmax(correlations, axis=1).mean()
    if seed == 0:
        topics = interpret.topic_table(model, documents=table["text"], n_words=4)
        print_table("Its topics", topics[["topic", "words", "passage"]].to_dict("records"))
    return found


def themes(name, seed, encoder, validation):
    """NMI of the largest topic with the label, and the coherence of the top words."""
    texts, labels = sample(name, seed)
    size, vectors = len(set(labels)), encoder.encode(texts)
    groups, found = {"k-means": KMeans(size, n_init=10, random_state=seed).fit_predict(vectors)}, {}
    if importlib.util.find_spec("bertopic"):
        from bertopic import BERTopic

        peer = BERTopic(nr_topics=size + 1)
        first, _ = peer.fit_transform(texts, vectors)
        if -1 in first:
            first = peer.reduce_outliers(texts, first, strategy="embeddings", embeddings=vectors)
        groups["BERTopic"] = first
    for column, each in (("words", None), ("with the encoder", encoder)):
        model = TextModel(LDA(size, random_state=seed), encoder=each).fit(texts)
        groups[column] = model.transform(texts).argmax(axis=1)
        found[f"coherence, {column}"] = diagnostics.coherence(model, texts).mean()
    return {k: normalized_mutual_info_score(labels, v) for k, v in groups.items()} | found


def accuracy(name, seed, encoder, validation):
    """The accuracy of LogisticLDA()."""
    data = load(name, validation)
    found = baselines(data, encoder, token_pattern=r"(?u)\b\w+\b")
    return found | {"with the encoder": score(seed, data, encoder)}


def few(name, seed, encoder, validation):
    """With 8 labels a class, and the other texts unlabelled."""
    texts, labels, test_texts, truth = load(name, validation)
    rows = np.random.default_rng(seed).permutation(len(texts))[:MOST_TEXTS]
    texts, labels = texts[rows], pd.Series(labels[rows])
    known = (labels.groupby(labels).cumcount() < 8).to_numpy()
    vectors, test = encoder.encode(list(texts[known])), encoder.encode(list(test_texts))
    peers = (LogisticRegression(C=C).fit(vectors, labels[known].astype(str)) for C in (1, 10, 100))
    found = {"regression on vectors": max(peer.score(test, truth.astype(str)) for peer in peers)}
    data = texts, np.where(known, labels, None), test_texts, truth
    return found | {"with the encoder": score(seed, data, encoder)}


def codebook(name, seed, encoder, validation):
    """With a line for each class, and no label."""
    texts, _, *test = load(name, validation)
    data = np.random.default_rng(seed).permutation(texts)[:MOST_TEXTS], None, *test
    each = {"words": None, "with the encoder": encoder}
    return {k: score(seed, data, v, codebook=CODEBOOKS[name]) for k, v in each.items()}


def noise(name, seed, encoder, validation):
    """With an encoder that returns noise."""
    data = load(name, validation)
    return {"words": score(seed, data, None), "with noise": score(seed, data, noise_vectors)}


def chinese(name, seed, encoder, validation):
    """With the multilingual encoder."""
    data = load(name, validation)
    return {"words": score(seed, data, None), "with the encoder": score(seed, data, encoder)}


def flips(name, seed, encoder, validation):
    """The share of fits with a finding, on coin flips and on classes of 1 text and of 5 joined."""
    rng, found = np.random.default_rng(seed), {}
    texts, labels = rng.permutation(load(name, validation)[0]), rng.integers(2, size=1000)
    for column, longest in (("coin flips", 1), ("lengths", 5)):
        ends = np.cumsum(np.where(labels, longest, 1))
        documents = ["\n\n".join(each) for each in np.split(texts[: ends[-1]], ends[:-1])]
        model = TextModel(LogisticLDA(random_state=seed), encoder=encoder).fit(documents, labels)
        found[column] = (interpret.effects(model)["p_adjusted"] < 0.05).any()
    return found


def fit_many(texts, labels, known):
    """The processor's seconds for a fit to 100,000 pairs of texts of one class."""
    rng, by_class = np.random.default_rng(0), pd.Series(texts).groupby(labels)
    pairs = [rng.choice(each, (100_000 // len(by_class), 2)) for _, each in by_class]
    documents = ["\n\n".join(pair) for each in pairs for pair in each]
    y = np.repeat(np.arange(len(pairs)), len(pairs[0]))
    encoder = known and (
        lambda some: [np.frombuffer(known.get(t, b"\1" * 768), "f2") for t in some]
    )
    began = time.process_time()
    TextModel(LogisticLDA(random_state=0), encoder=encoder).fit(documents, y)
    return {"seconds": time.process_time() - began}


def cost(name, seed, encoder, validation):
    """A fit to 100,000 short texts in a new process, with their vectors at hand."""
    (texts, labels), found = load(name, validation)[:2], {}
    TextModel(LDA(2), encoder=encoder).fit(texts)
    for column, known in (("words", None), ("with the encoder", encoder.known)):
        measured = isolated(fit_many, texts, labels, known)
        found |= {f"{key}, {column}": measured[key] for key in ("seconds", "peak GB")}
    return found


PARTS = {
    aspects: ("cebab",),
    themes: THEMED,
    accuracy: LABELLED,
    few: THEMED,
    codebook: ("stackoverflow", "agnews"),
    noise: ("trec", "mr", "congress"),
    chinese: ("chnsenticorp",),
    flips: ("stackoverflow",),
    cost: ("stackoverflow",),
}

if __name__ == "__main__":
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--corpora", nargs="+")
    parser.add_argument("--vectors", default="results/vectors")
    given = parser.parse_args()
    warnings.simplefilter("ignore", topyro.TopyroWarning)
    for part in map(parts.get, given.parts):
        kept, rows = Kept("multilingual" if part is chinese else "english", given.vectors), []
        for name in given.corpora or PARTS[part]:
            found = [part(name, seed, kept, given.validation) for seed in range(given.seeds)]
            rows.append({"corpus": name} | pd.DataFrame(found).mean().to_dict())
            kept.keep()
        print_table(f"{part.__doc__} Mean of {given.seeds} seeds", rows)
