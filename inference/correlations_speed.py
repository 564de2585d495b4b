"""Correlated topics on poliblog5k, against tomotopy's CTModel and topica's STM.

    python inference/correlations_speed.py [--topics K] [--seconds S] [--iterations N]

All fit the same four fifths of the posts, without covariates, on every core. Each reads half of
each other post, and is scored on the other half. As a peer's own reading may be the weaker part,
the second perplexity gives every model's topics the same one. CTModel samples until it matches
topyro by either, or for S seconds. topyro's time includes compiling, in a new process.
"""

import argparse
import warnings

import corpora
import numpy as np
from measuring import isolated, print_table, timed, token_lists
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from topyro import LDA, LogisticNormal, diagnostics
from topyro.diagnostics.completion import completion_perplexity

OWN, COMMON = "perplexity", "with one reading for all"


def split():
    """The training counts, and the seen and the hidden halves of the other posts."""
    X = CountVectorizer(analyzer=str.split).fit_transform(corpora.read_table("poliblog5k")["text"])
    held = np.random.default_rng(0).random(X.shape[0]) < 0.2
    X = X[:, X[~held].sum(axis=0).A1 > 0]
    seen, hidden = diagnostics.split_documents(X[held])
    return X[~held], sparse.csr_matrix(seen, dtype=int), hidden


def scores(proportions, topics, seen, hidden):
    """The common reading is EM on the proportions, with half a token added to each topic."""
    counts, shares = seen.toarray(), np.ones((seen.shape[0], len(topics)))
    for _ in range(50):
        shares = 0.5 + shares * (counts / (shares @ topics) @ topics.T)
    shares /= shares.sum(axis=1, keepdims=True)
    found = (completion_perplexity(each, topics, hidden) for each in (proportions, shares))
    return dict(zip((OWN, COMMON), found, strict=True))


def in_column_order(topics, words):
    return np.asarray(topics, float)[:, np.argsort(list(map(int, words)))]


def ours(n_topics):
    train, seen, hidden = split()
    model = LDA(n_topics, prevalence=LogisticNormal(), random_state=0)
    seconds = timed(model.fit, train)[1]
    topics = model.components_ / model.components_.sum(axis=1, keepdims=True)
    return {"model": "topyro", "s": seconds} | scores(model.transform(seen), topics, seen, hidden)


def ct_model(n_topics, goal, most_seconds):
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    train, seen, hidden = split()
    model, spent = tomotopy.CTModel(k=n_topics, eta=0.05, seed=0), 0.0
    for words in token_lists(train):
        model.add_doc(words)
    while True:
        spent += timed(model.train, 25)[1]
        topics = [model.get_topic_word_dist(k) for k in range(n_topics)]
        proportions = np.array(model.infer(list(map(model.make_doc, token_lists(seen))))[0])
        found = scores(proportions, in_column_order(topics, model.used_vocabs), seen, hidden)
        if spent > most_seconds or any(found[name] <= goal[name] for name in found):
            return {"model": f"tomotopy CTModel, {model.global_step} sweeps", "s": spent} | found


def stm(n_topics, most_iterations):
    import topica

    train, seen, hidden = split()
    model, documents = topica.STM(n_topics), token_lists(train)
    # It asks for a covariate, and a constant one moves nothing.
    constant = np.zeros((len(documents), 1))
    seconds = timed(lambda: model.fit(documents, constant, iters=most_iterations))[1]
    topics = in_column_order(model.topic_word, model.vocabulary)
    found = scores(np.asarray(model.transform(token_lists(seen))), topics, seen, hidden)
    return {"model": f"topica STM, {len(model.bound_history)} iterations", "s": seconds} | found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--iterations", type=int, default=75, help="the most for topica")
    given = parser.parse_args()
    own = isolated(ours, given.topics)
    peers = ct_model(given.topics, own, given.seconds), stm(given.topics, given.iterations)
    rows = [row | {"times topyro's": row["s"] / own["s"]} for row in (own, *peers)]
    print_table(f"poliblog5k, {given.topics} topics", rows)
