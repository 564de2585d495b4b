"""Whether the topics are the themes that people marked, beside NMF and tomotopy.

    python inference/themes_study.py [PART ...]

match     NMI between the marked theme and a document's largest topic
aspects   the match with the aspects that are marked in restaurant reviews
number    the number of topics that is chosen, where it is known
reading   the topics of two small corpora, to be read, and how much of the text they cover

Each figure is the mean of three seeds. A seed also draws the sample of documents.
few_labels_study.py measures few labels and codebooks.
"""

import sys
import warnings

import corpora
import numpy as np
from measuring import print_table
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score

from topyro import LDA, LogisticLDA, SupervisedLDA, TextModel, TopyroWarning, interpret

SEEDS = range(3)
MOST_DOCUMENTS = 4000


def marked(name):
    """Texts and the theme of each."""
    if name == "raw":
        return corpora.read_texts(name, "train")
    table = corpora.read_table(name if name == "congress" else f"{name}-train")
    return table["text"].tolist(), table["label"].to_numpy()


def without_stop_words():
    return TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True)


def our_shares(texts, n_topics, seed):
    return TextModel(LDA(n_topics, random_state=seed)).fit_transform(texts)


def nmf_shares(texts, n_topics, seed):
    return NMF(n_topics, random_state=seed).fit_transform(without_stop_words().fit_transform(texts))


def tomotopy_shares(texts, n_topics, seed):
    import tomotopy

    vectoriser, model = without_stop_words().fit(texts), tomotopy.LDAModel(k=n_topics, seed=seed)
    cut, known = vectoriser.build_analyzer(), vectoriser.vocabulary_
    for text in texts:
        model.add_doc([word for word in cut(text) if word in known] or ["(empty)"])
    model.train(300, workers=1)
    return np.array([document.get_topic_dist() for document in model.docs])


ENTRANTS = {"topyro": our_shares, "NMF": nmf_shares, "tomotopy": tomotopy_shares}


def match():
    for name in ("stackoverflow", "congress", "agnews", "raw"):
        texts, labels = marked(name)
        scores = {entrant: [] for entrant in ENTRANTS}
        for seed in SEEDS:
            rows = np.random.default_rng(seed).permutation(len(texts))[:MOST_DOCUMENTS]
            for entrant, fit in ENTRANTS.items():
                shares = fit([texts[row] for row in rows], len(set(labels)), seed)
                scores[entrant].append(
                    normalized_mutual_info_score(labels[rows], shares.argmax(axis=1))
                )
        yield {"corpus": name} | {entrant: np.mean(found) for entrant, found in scores.items()}


def aspect_match(shares, marks):
    """The mean over the aspects of the highest correlation with a topic's share."""
    has = np.array([[aspect in each for each in marks] for aspect in sorted(set().union(*marks))])
    return np.corrcoef(has, shares.T)[: len(has), len(has) :].max(axis=1).mean()


def aspects():
    table = corpora.read_table("cebab")

    def supervised(texts, n_topics, seed):
        model = TextModel(SupervisedLDA(n_topics, random_state=seed))
        return model.fit_transform(texts, table["stars"])

    for name, fit in ({"topyro, with the stars": supervised} | ENTRANTS).items():
        shares = [fit(table["text"].tolist(), 24, seed) for seed in SEEDS]
        yield {"": name, "match": np.mean([aspect_match(s, table["aspects"]) for s in shares])}


def simulated(n_topics, length, seed, n_documents=2000):
    """Counts, the topics, and one of three classes that the proportions make more likely."""
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(50 * n_topics, 0.05), n_topics)
    shares = rng.dirichlet(np.full(n_topics, 1.8 / n_topics), n_documents)
    logits = 3 * shares @ rng.normal(size=(n_topics, 3)) + rng.gumbel(size=(n_documents, 3))
    return rng.multinomial(length, shares @ topics), topics, logits.argmax(axis=1)


def number():
    for n_topics in (5, 12, 30):
        for length in (15, 100):
            row = {"topics": n_topics, "tokens": length}
            for kind in (LDA, LogisticLDA):
                pieces = []
                for seed in SEEDS:
                    counts, topics, labels = simulated(n_topics, length, seed)
                    found = kind(random_state=seed).fit(counts, labels).components_
                    closest = (np.sqrt(found) @ np.sqrt(topics).T).argmax(axis=1)
                    pieces.append(np.bincount(closest, minlength=n_topics))
                row[kind.__name__] = np.sum(pieces) / len(SEEDS)
                row[f"{kind.__name__}, in pieces"] = np.mean(np.greater(pieces, 1))
            yield row


def reading():
    for name, kind, column in (
        ("gadarian", LDA, "treatment"),
        ("gadarian", LogisticLDA, "treatment"),
        ("cebab", LDA, "stars"),
        ("cebab", SupervisedLDA, "stars"),
    ):
        data, covered = corpora.read_table(name), []
        for seed in reversed(SEEDS):
            model = TextModel(kind(random_state=seed)).fit(data["text"], data[column])
            table = interpret.topic_table(model, documents=data["text"])
            shown = table[table["role"] == "theme"]
            terms = model.vocabulary_
            is_content = ~np.isin(terms, model.function_words_) & [" " not in t for t in terms]
            tokens = model.estimator_.result_.word_counts[is_content].sum(axis=0)
            covered.append(tokens[shown["topic"]].sum() / tokens.sum())
        title = f"{kind.__name__}() on {name}"
        print_table(title, table[["role", "support", "words", "passage"]].to_dict("records"))
        yield {"": title, "topics": len(table), "shown": len(shown), "covered": np.mean(covered)}


PARTS = {part.__name__: part for part in (match, aspects, number, reading)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", TopyroWarning)
    for name in sys.argv[1:] or PARTS:
        print_table(name, list(PARTS[name]()))
