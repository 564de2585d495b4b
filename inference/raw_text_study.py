"""From raw text: accuracy beside the SVM that a user would run, and how readable the topics are.

    python inference/raw_text_study.py accuracy --seeds 3
    python inference/raw_text_study.py words --corpora raw

`accuracy` fits `TextModel` with no argument but the seed. `words` sets the default tokeniser
against `Tokeniser()`: the share of function words among the shown words, their coherence, and the
time and memory of a fit in a new process. It switches the package's English list off.
"""

import argparse
import time
from itertools import product
from unittest.mock import patch

import numpy as np
from corpora import SHORT_TEXTS, split_texts
from measuring import isolated, print_table
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from topyro import DiscLDA, LogisticLDA, PhraseTokeniser, TextModel, Tokeniser, interpret
from topyro.diagnostics import coherence
from topyro.evaluation.baselines import svm_predictions

MODELS = {"LogisticLDA": LogisticLDA, "DiscLDA": DiscLDA}
TOKENISERS = {"Tokeniser": Tokeniser, "PhraseTokeniser": PhraseTokeniser}
N_SHOWN = 10


def model_accuracy(name, model, seed, options):
    texts, labels, test_texts, test_labels = split_texts(name, options.validation)
    fitted = TextModel(MODELS[model](random_state=seed)).fit(texts, labels)
    if options.topics and not seed:
        largest = interpret.topic_table(fitted).nlargest(options.topics, "share")
        print_table(f"{name}, {model}", largest.to_dict("records"))
    return fitted.score(test_texts, test_labels)


def accuracy(options):
    rows = []
    for name in options.corpora:
        *given, truth = split_texts(name, options.validation)
        row = {"corpus": name, "SVM": max(np.mean(p == truth) for p in svm_predictions(*given))}
        for model in options.models:
            scores = [model_accuracy(name, model, seed, options) for seed in range(options.seeds)]
            row |= {model: np.mean(scores), f"{model} - SVM": np.mean(scores) - row["SVM"]}
        print(row, flush=True)
        rows.append(row)
    means = {key: np.mean([row[key] for row in rows]) for key in rows[0] if key != "corpus"}
    part = "Validation" if options.validation else "Test"
    print_table(f"{part} accuracy, mean of {options.seeds}", [*rows, {"corpus": "mean"} | means])


def has_function_word(term):
    """scikit-learn's list, and the contractions of its words."""
    return any(
        word.partition("'")[0] in ENGLISH_STOP_WORDS or word.endswith("n't")
        for word in term.split()
    )


def shown_coherence(shown, counts, vocabulary):
    """`coherence` of topics whose top words are the shown ones."""
    columns = {word: column for column, word in enumerate(vocabulary)}
    topics = np.zeros((shown["topic"].max() + 1, len(vocabulary)))
    topics[shown["topic"], shown["word"].map(columns)] = 1
    return coherence(topics / topics.sum(axis=1, keepdims=True), counts, N_SHOWN).mean()


@patch("topyro.text.function_words.english_stop_words", frozenset)
def readability(name, model, tokeniser, seed, validation):
    texts, labels, _, _ = split_texts(name, validation)
    began, began_cpu = time.perf_counter(), time.process_time()
    fitted = TextModel(MODELS[model](random_state=seed), TOKENISERS[tokeniser]()).fit(texts, labels)
    row = {"s": time.perf_counter() - began, "CPU s": time.process_time() - began_cpu}
    counts = fitted.count(texts)
    for by in ("probability", "relevance"):
        shown = interpret.top_words(fitted, N_SHOWN, by)
        row[f"function words, {by}"] = shown["word"].map(has_function_word).mean()
        row[f"coherence, {by}"] = shown_coherence(shown, counts, fitted.vocabulary_)
    return row


def words(options):
    rows = []
    for name, model, tokeniser in product(options.corpora, options.models, TOKENISERS):
        runs = [
            isolated(readability, name, model, tokeniser, seed, options.validation)
            for seed in range(options.seeds)
        ]
        means = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
        rows.append({"corpus": name, "model": model, "tokeniser": tokeniser} | means)
    print_table(f"The top {N_SHOWN} words of each topic, mean of {options.seeds}", rows)


if __name__ == "__main__":
    corpora, parts = [*SHORT_TEXTS, "raw"], {"accuracy": accuracy, "words": words}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--corpora", nargs="+", choices=corpora, default=corpora)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--validation", action="store_true", help="leave the test parts unread")
    parser.add_argument("--topics", type=int, default=10, help="how many `accuracy` prints")
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
