"""Whether each topic comes back when the model is fitted again to a part of its documents."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from topyro.corpus.duplicates import linked_groups
from topyro.corpus.splitting import hold_out
from topyro.diagnostics.alignment import closest_rows
from topyro.interpret.fitted import AnyModel, Fitted, Vocabulary, largest, unwrap
from topyro.models.options import check_number, check_whole

_SIZES = ("n_components", "n_class_topics", "n_shared_topics")
_STAYS_IN = 0.8


def stability(
    model: AnyModel,
    documents: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    covariates: Any = None,
    n_refits: int = 5,
    share: float = 0.9,
    n_words: int = 10,
    seed: int = 0,
    vocabulary: Vocabulary = None,
) -> pd.DataFrame:
    """Refit on subsamples with other seeds, and match each refit's topics to the model's.

    Args:
        model: A fitted model. The refits keep its vocabulary, sizes and method.
        documents: The training documents.
        labels: Their labels or other targets. Plain LDA takes none.
        groups: As in `fit`. A subsample takes or leaves each group and its copies whole.
        covariates: As in `fit`.
        n_refits: The number of refits.
        share: The share of the documents that each one gets.
        n_words: How many of a topic's most probable words are compared.
        seed: Seeds the subsamples and the refits.
        vocabulary: The word of each column, for a model that does not know them.

    Returns:
        One row for each topic: `topic`, `stability` (the mean share of its top words that its
        match has too), `lowest` (that share in the worst refit), `stable_words` (those found in at
        least four refits in five) and `words`.
    """
    check_whole("n_refits", n_refits)
    check_whole("n_words", n_words)
    check_number("share", share, high=1.0)
    fitted = unwrap(model, vocabulary)
    supervised = fitted.estimator.model_.n_classes > 0
    if supervised != (labels is not None):
        needs = "needs the documents' labels" if supervised else "takes no labels"
        raise ValueError(f"The stability of a {fitted.name} {needs}.")
    counts, _ = fitted.read(documents)
    strata = fitted.estimator._read_corpus(counts, labels, None, None)[0].strata
    linked, rng = linked_groups(counts, groups), np.random.default_rng(seed)
    best = _top_words(fitted.result.topics, n_words)
    kept = np.zeros((n_refits, *best.shape), bool)
    for found in kept:
        rows = np.flatnonzero(~hold_out(rng, strata + 1, 1 - share, groups=linked))
        refit = template(fitted).set_params(random_state=int(rng.integers(2**31)))
        options: dict[str, Any] = (
            {} if groups is None or not supervised else {"groups": linked[rows]}
        )
        options["vocabulary"] = fitted.estimator.vocabulary_
        if covariates is not None:
            options["covariates"] = _safe_indexing(covariates, rows)
        with warnings.catch_warnings():
            # The model's own fit gave these already.
            warnings.simplefilter("ignore", UserWarning)
            refit.fit(counts[rows], _safe_indexing(labels, rows) if supervised else None, **options)
        matched = closest_rows(fitted.result.topics, refit.components_)
        theirs = _top_words(refit.components_[matched], n_words)
        found[:] = (best[:, :, None] == theirs[:, None]).any(axis=2)
    words, stays = fitted.words[best], kept.mean(axis=0) >= _STAYS_IN
    table = pd.DataFrame(
        {
            "topic": np.arange(fitted.n_topics),
            "stability": kept.mean(axis=(0, 2)),
            "lowest": kept.mean(axis=2).min(axis=0),
            "stable_words": [", ".join(row[mask]) for row, mask in zip(words, stays, strict=True)],
            "words": list(map(", ".join, words)),
        }
    )
    return fitted.with_names(table)


def _top_words(topics: np.ndarray, n: int) -> np.ndarray:
    return np.array([largest(topic, n) for topic in topics])


def template(fitted: Fitted) -> Any:
    """The estimator with the sizes that it chose, so that a refit compiles nothing."""
    estimator = fitted.estimator
    given, chosen, model = estimator.get_params(deep=False), estimator.settings_, estimator.model_
    sizes = {name: chosen[name] for name in _SIZES if name in given}
    if fitted.is_disc and model.assignment.shape != model.blocks.shape:
        sizes = {}
    # Refits that all started from one earlier model would agree, and would know its labels.
    sizes |= {"init": None} if "init" in given else {}
    return clone(estimator).set_params(inference=estimator.inference_, checkpoint=None, **sizes)
