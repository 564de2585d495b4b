"""How topics' shares differ between classes, or with any other columns."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from topyro.corpus.labels import UNLABELLED
from topyro.evaluation.sample import cautions, unknown_accuracy
from topyro.evaluation.signal import length_message
from topyro.exceptions import FewGroupsWarning, LengthWarning, spelled, warn
from topyro.interpret.findings.evidence import (
    Evidence,
    from_documents,
    from_proportions,
    from_sample,
    measured_words,
)
from topyro.interpret.findings.levels import without_wording
from topyro.interpret.findings.tables import Merges, by_class, by_term, numbered
from topyro.interpret.fitted import Fitted, Vocabulary, unwrap
from topyro.models.options import check_choice, check_whole
from topyro.targets.classes import positions
from topyro.targets.tags import are_tags

_MOST_CLASSES = 1000


def effects(
    model: Any,
    documents: Any = None,
    data: Any = None,
    formula: str | None = None,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    unseen: bool = False,
    n_draws: int | None = None,
    n_words: int = 8,
    vocabulary: Vocabulary = None,
) -> pd.DataFrame:
    """Differences in each topic's share of a document, with one row for each topic and term.

    `effects(model)` compares each class with the rest, on the documents that the fit set aside.
    For a numeric target it gives the slope for one unit. A model's shares are linear in a
    document's word frequencies, unlike those of `transform`, so length makes no difference.

    Args:
        model: A fitted model, or an array of proportions, documents x topics, from any source.
            Draws of them, as from `sample_proportions`, add their spread to the intervals.
        documents: Texts or counts. Those whose labels shaped the topics are left out.
        data: A DataFrame with a row for each document. Without a formula, their labels. If it
            holds the model's `content`, each level is read in its own words.
        formula: Such as `"party * bs(day, df=5)"`. It runs as Python code, so trust its author.
        groups: Each document's author, blog or the like. Errors allow for these, and for copies.
        sample_weight: Each document's weight in the estimates.
        unseen: Vouch that a model with no record of its training documents saw none of these.
        n_draws: For a model with a posterior: read the documents at this many draws, and add their
            spread to the intervals. None takes the topics and the proportions as given.
        n_words: The number of words that name a topic.
        vocabulary: The word of each column, for a model that does not know them.

    Returns:
        Columns `topic`, `term`, `estimate`, `low` and `high` (a 95% interval), `p_value`,
        `p_adjusted` (Holm-Sidak), `q_value` (Benjamini-Hochberg), `n_documents` and `words` (of the
        topic as it was measured). A table by class adds `share`, `share_elsewhere` and
        `n_in_class`, and one by a formula `comparison`, the term in plain words. What too few
        documents bear on has NaN for its interval and p-values. Where the fit measured the topics'
        support, `role` says "theme" or "leftover", as in `topic_table`. With `groups`, `n_groups`
        counts the independent ones.

        Further rows come last. A spline, or a factor of three levels or more, has one joint test
        for each topic, with no estimate; its coefficients name it in `part_of`. Topics of one name
        are tested as their sum, under a negative number, and `merged` lists them. Their own rows
        then have no adjusted p-value.
    """
    check_whole("n_words", n_words)
    if n_draws is not None:
        check_whole("n_draws, unless it is None,", n_draws, 2)
    fitted = unwrap(model, vocabulary) if isinstance(model, BaseEstimator) else None
    merges = [] if fitted is None else fitted.names.merges
    if fitted is not None and documents is None:
        others = (data, formula, groups, sample_weight, unseen or None, n_draws)
        if any(given is not None for given in others):
            raise ValueError(
                "n_draws, data, formula, groups, sample_weight and unseen describe documents. "
                "Pass those too: effects(model, documents, data, formula)."
            )
        evidence, table = stored_effects(fitted)
        for caution in cautions(fitted.result):
            warn(str(caution), type(caution))
    else:
        if data is None:
            raise ValueError("Give the documents' labels as data, or a DataFrame and a formula.")
        evidence, n = gather(model, documents, groups, sample_weight, unseen, vocabulary, n_draws)
        if fitted is not None:
            evidence = without_wording(fitted, documents, evidence, data)
        if formula is None:
            evidence, table = _by_label(fitted, evidence, data, n, merges)
        else:
            from topyro.interpret.findings.design import build_design

            design = build_design(evidence, data, n, formula)
            evidence = design.evidence
            evidence.warn_of_few_clusters()
            table = by_term(evidence, design.matrix, design.terms[1:], merges, design.blocks)
            table["comparison"] = table["term"].map(design.comparisons)
    warn_of_untested(table)
    table = table.assign(**evidence.about(groups))
    if fitted is None:
        return table.assign(words="")
    table = table.sort_values("topic", key=lambda k: k < 0, kind="stable", ignore_index=True)
    return described(table, fitted, evidence, n_words)


def warn_of_untested(table: pd.DataFrame) -> None:
    """Name the terms that have no p-value."""
    if untested := list(table.loc[table["p_value"].isna(), "term"].unique()):
        names = ", ".join(repr(str(term)) for term in untested[:5])
        more = f" and {len(untested) - 5:,} more" if untested[5:] else ""
        warn(f"Too few independent documents to test {names}{more}.", FewGroupsWarning)


def described(
    table: pd.DataFrame, fitted: Fitted, evidence: Evidence, n_words: int
) -> pd.DataFrame:
    """`table` with the words, role and name of each number in its column `topic`."""
    lines, names = numbered(fitted.n_topics, fitted.names.merges), fitted.names.names
    words = measured_words(fitted, evidence, list(lines.values()), n_words)
    table["words"] = table["topic"].map(dict(zip(lines, map(", ".join, words), strict=True)))
    if fitted.result.is_theme is not None:
        table["role"] = fitted.roles[[lines[k][0] for k in table["topic"]]]
    if fitted.names.hidden:
        # Their tests were made, and so count in the adjustment.
        table["hidden"] = table["topic"].isin(fitted.names.hidden)
    if fitted.names:
        titles = {k: names[line[0]] for k, line in lines.items()}
        # Parts may move in opposite ways, so only the whole bears the bare name.
        for k, name in enumerate(names):
            if name and names.count(name) > 1 and [k] not in fitted.names.shown:
                titles[k] = f"{name} (part {names[: k + 1].count(name)})"
        table.insert(1, "name", table["topic"].map(titles))
    return table


def gather(
    model: Any,
    documents: Any,
    groups: Any,
    weights: Any,
    unseen: bool,
    vocabulary: Vocabulary,
    n_draws: int | None = None,
) -> tuple[Evidence, int]:
    """The evidence in a model's `documents` or in proportions, and the number of rows given."""
    check_choice("unseen", unseen, (True, False))
    if isinstance(model, BaseEstimator):
        fitted = unwrap(model, vocabulary)
        return from_documents(fitted, documents, groups, weights, unseen, n_draws)
    if documents is not None or vocabulary is not None or n_draws is not None:
        raise ValueError(
            "Proportions need no documents, vocabulary or n_draws. Name the other arguments: "
            "effects(proportions, data=frame, formula=...)."
        )
    return from_proportions(model, groups, weights)


def stored_effects(fitted: Fitted) -> tuple[Evidence, pd.DataFrame]:
    """The documents that the fit set aside, and the effects of the target in them."""
    if not fitted.estimator.model_.n_classes:
        advice = spelled("Use effects(model, documents, data, formula)", "Give DATA and --formula")
        raise ValueError(f"Plain LDA has no classes. {advice}.")
    if message := unknown_accuracy(fitted.result):
        advice = spelled("effects(model, documents, labels)", "DATA")
        raise ValueError(f"{message} They can serve as evidence too: give {advice}.")
    if (sample := fitted.result.sample) is None:
        raise ValueError(
            "This model set no documents aside, and on its training documents any label would "
            "seem to have an effect. Fit it with the default method, on enough documents and "
            f"groups, or pass new ones{spelled(': effects(model, documents, labels)', ' as DATA')}."
        )
    evidence, merges = from_sample(sample), fitted.names.merges
    if len(fitted.classes):
        return evidence, by_class(evidence, sample.members, fitted.classes.tolist(), merges)
    return evidence, _slopes(evidence, fitted.target.stored(sample.targets), merges)


def _slopes(evidence: Evidence, targets: np.ndarray, merges: Merges) -> pd.DataFrame:
    matrix = np.column_stack([np.ones(len(targets)), targets])
    matrix[:, 1:] -= matrix[:, 1:].mean(axis=0)
    unitless = matrix / np.abs(matrix).max(axis=0, initial=np.finfo(float).tiny)
    if len(matrix) <= matrix.shape[1] + 1 or np.linalg.matrix_rank(unitless) < matrix.shape[1]:
        raise ValueError(f"The targets of {len(matrix)} unseen documents vary too little.")
    evidence.warn_of_few_clusters()
    names = ["target"] if targets.ndim == 1 else [f"target[{i}]" for i in range(targets.shape[1])]
    return by_term(evidence, matrix, names, merges)


def _by_label(
    fitted: Fitted | None, evidence: Evidence, labels: Any, n: int, merges: Merges
) -> tuple[Evidence, pd.DataFrame]:
    if fitted is not None and fitted.target.several and are_tags(labels):
        _, tags, known, *_ = fitted.target.read(labels, n).required().warned()
        evidence = evidence.without(~known[evidence.rows], "have no label")
        return evidence, _by_members(evidence, tags[evidence.rows], fitted.classes.tolist(), merges)
    values = np.asarray(labels, dtype=object)
    if values.shape != (n,):
        raise ValueError(
            f"data has shape {values.shape}. Give a label for each of the {n} documents, or a "
            "DataFrame and a formula."
        )
    missing = pd.isna(values)
    classes: list[Any] = []
    if fitted is not None and len(fitted.classes):
        numbers = positions(values, fitted.classes, fitted.estimator.unlabelled)
        missing = numbers == UNLABELLED
        classes = fitted.classes.tolist() if (numbers[~missing] >= 0).all() else []
    evidence = evidence.without(missing[evidence.rows], "have no label")
    if fitted is not None and fitted.target and not fitted.target.has_classes:
        return evidence, _slopes(evidence, values[evidence.rows].astype(float), merges)
    if not classes:
        numbers, found = pd.factorize(values, sort=True)
        classes = found.tolist()
    if not 2 <= len(classes) <= _MOST_CLASSES:
        raise ValueError(
            f"The labels have {len(classes):,} different values, and a table by class takes from "
            f"2 to {_MOST_CLASSES:,}. For a measurement, use a formula."
        )
    members = numbers[evidence.rows, None] == np.arange(len(classes))
    return evidence, _by_members(evidence, members, classes, merges)


def _by_members(
    evidence: Evidence, members: np.ndarray, classes: list[Any], merges: Merges
) -> pd.DataFrame:
    evidence.warn_of_few_clusters()
    given = evidence.outcomes(), members, evidence.weights, evidence.clusters
    if message := length_message(evidence.lengths, *given):
        warn(message, LengthWarning)
    return by_class(evidence, members, classes, merges)
