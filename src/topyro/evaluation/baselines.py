"""The linear models that a user would have run, with their own tokenising."""

import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from topyro.text.cutting import has_unspaced
from topyro.text.documents import Document
from topyro.text.terms import TermCounter, Terms

# The share of the letters, in scripts without spaces, past which characters are tried too.
_UNSPACED_SHARE = 0.1
_SAMPLED_DOCUMENTS, _SAMPLED_CHARACTERS = 200, 200
# From this many documents, the last digits of the SVM would cost more than the whole fit. It stops
# at liblinear's own tolerance. A cap on its passes would cost it points where labels are noisy.
_LARGE, _TOLERANCE = 20_000, 0.1


class Training(NamedTuple):
    """What a baseline learns from, and the documents that it is scored on: counts, or texts.

    With `blocks`, each test document's number, it also learns from the blocks before that one.
    """

    documents: Any
    targets: Any
    test: Any
    blocks: np.ndarray | None = None

    def predictions(self, predict: Callable[[Any, Any, Any], list[Any]], truth: Any) -> list[Any]:
        """What `predict` says of the test documents, whose targets are `truth`."""
        if self.blocks is None:
            return predict(self.documents, self.targets, self.test)
        found, truth = [], truth.toarray() if sparse.issparse(truth) else truth
        first, test = self.documents, self.test
        if not sparse.issparse(test):
            first, test = (np.fromiter(each, object, len(each)) for each in (first, test))
        join = sparse.vstack if sparse.issparse(test) else np.concatenate
        for block in np.unique(self.blocks):
            earlier = self.blocks < block
            targets = np.concatenate([self.targets, truth[earlier]])
            found.append(predict(join([first, test[earlier]]), targets, test[self.blocks == block]))
        places = np.argsort(np.argsort(self.blocks, kind="stable"))
        return [np.concatenate(parts)[places] for parts in zip(*found, strict=False)]


class Baseline(NamedTuple):
    """What a model is compared with: a linear model on tf-idf, and a guess that reads no words.

    Attributes:
        name: The linear model's.
        predict: From a `Training` to that model's predictions, for each way to cut the texts.
        guess_name: The guess's.
        guess: From the training targets to the one value that is always predicted.
        guess_words: What the report calls that value.
    """

    name: str
    predict: Callable[[Any, Any, Any], list[Any]]
    guess_name: str
    guess: Callable[[Any], Any]
    guess_words: str


def svm_predictions(train: Any, labels: Any, test: Any) -> list[np.ndarray]:
    """Of a linear SVM, or for a matrix of labels of one for each column."""
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import LinearSVC

    svm = LinearSVC(random_state=0)
    if labels.shape[0] >= _LARGE:
        svm.set_params(dual=True, tol=_TOLERANCE)
    return _predictions(OneVsRestClassifier(svm) if labels.ndim > 1 else svm, train, labels, test)


def ridge_predictions(train: Any, targets: np.ndarray, test: Any) -> list[np.ndarray]:
    """Of ridge regression, kept within the training targets as a model's are."""
    from sklearn.linear_model import Ridge

    found = _predictions(Ridge(), train, targets, test)
    return [each.clip(np.min(targets), np.max(targets)) for each in found]


def _predictions(learner: Any, train: Any, targets: Any, test: Any) -> list[np.ndarray]:
    """What `learner` predicts from sublinear tf-idf: of counts, or of texts cut in each way.

    Words are as for `TfidfVectorizer(token_pattern=r"\\b\\w+\\b")`, or the tokens of a document
    that is a list. Where many letters are of a script without spaces, characters are tried too.
    """
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.pipeline import make_pipeline

    model, found = make_pipeline(TfidfTransformer(sublinear_tf=True), learner), []
    for known, new in [[train, test]] if sparse.issparse(train) else _features([*train], [*test]):
        with warnings.catch_warnings():
            # The user did not ask for this model, and has no option with which to answer a warning.
            warnings.simplefilter("ignore", UserWarning)
            model.fit(_with_short_indices(known), targets)
        found.append(model.predict(_with_short_indices(new)))
    return found


def _features(train: list[Document], test: list[Document]) -> Iterator[list[sparse.csr_array]]:
    """Training and test counts, without and with bigrams, of the terms seen in training."""
    for cut in [_words, _characters] if _is_unspaced(train) else [_words]:
        terms = _terms(train + test, cut)
        words, pairs = (_seen(each, len(train)) for each in (terms.word_counts, terms.pair_counts))
        # On long documents the bigrams' SVM needs the memory.
        del terms
        yield words
        pairs = [sparse.hstack(both, format="csr") for both in zip(words, pairs, strict=True)]
        yield pairs


def _seen(counts: sparse.csr_array, n_train: int) -> list[sparse.csr_array]:
    seen = np.flatnonzero(counts[:n_train].sum(axis=0))
    # Texts of emoji alone have no such terms, and an empty column stands for them.
    counts = counts[:, seen] if seen.size else sparse.csr_array((counts.shape[0], 1))
    return [counts[:n_train], counts[n_train:]]


def _terms(documents: list[Document], cut: Callable[[str], list[str]]) -> Terms:
    """As `CountVectorizer` counts, which needs a string and a dict entry for every bigram."""
    counter = TermCounter(lambda token: [(" ", token)])
    for document in documents:
        if isinstance(document, str):
            counter.add_chunks(cut(document.lower()))
        else:
            counter.add_chunks(map(str.lower, document))
    return counter.terms()


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _characters(text: str) -> list[str]:
    return list(re.sub(r"\s\s+", " ", text))


def _is_unspaced(documents: list[Document]) -> bool:
    sample = documents[:: 1 + len(documents) // _SAMPLED_DOCUMENTS]
    text = "".join(each[:_SAMPLED_CHARACTERS] for each in sample if isinstance(each, str))
    return sum(map(has_unspaced, text)) > _UNSPACED_SHARE * sum(map(str.isalpha, text))


def _with_short_indices(counts: sparse.csr_array) -> sparse.csr_array:
    """liblinear takes only 32-bit indices."""
    indices = sparse.safely_cast_index_arrays(counts, np.int32)
    return sparse.csr_array((counts.data, *indices), shape=counts.shape)
