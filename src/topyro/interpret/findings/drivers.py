"""Which topics move an outcome when the others are held fixed."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from topyro.corpus.columns import as_frame
from topyro.evaluation.regression import FEWEST_UNITS, Estimates
from topyro.evaluation.sample import cautions, unknown_accuracy
from topyro.evaluation.signal import are_mirrored
from topyro.evaluation.slopes import mixing_of, trade_offs, within_documents
from topyro.exceptions import spelled, warn
from topyro.interpret.findings.effects import described, gather, warn_of_untested
from topyro.interpret.findings.evidence import Evidence, from_sample, measured_topics, reader_of
from topyro.interpret.findings.outcomes import read_outcome
from topyro.interpret.findings.tables import as_table, listed, numbered
from topyro.interpret.fitted import TINY, Fitted, Vocabulary, unwrap
from topyro.models.options import check_whole
from topyro.targets.base import PROBABILITY, STEPS, Outcomes

NO_CAUSE = "This shows what goes with the outcome, and not what causes it."
# Displays give the change for this much of a document, which is within what documents differ by.
TEN_POINTS = 0.1
# Proportions that fall this far short of 1 are of some topics only.
_ROUNDING = 0.01


def drivers(
    model: Any,
    documents: Any = None,
    outcome: Any = None,
    adjust: Any = None,
    formula: str | None = None,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    unseen: bool = False,
    n_words: int = 8,
    vocabulary: Vocabulary = None,
) -> pd.DataFrame:
    """How an outcome moves with each topic's share, when the other topics are held fixed.

    Shares sum to 1, so a topic is traded against all the others, in proportion. The estimate is
    the slope for the whole of a document: ten points more of the topic go with a tenth of it. It
    allows for the noise in a short document's shares. It shows no cause.

    `drivers(model)` takes the model's own target, in the documents that the fit kept as evidence.

    Args:
        model: A fitted model, or an array of proportions, documents x topics, taken as given.
        documents: Texts or counts. Those whose labels shaped the topics are left out.
        outcome: One for each document. The model's own classes are read as in the fit. Otherwise
            numbers are a number, an ordered Categorical is in steps, lists are tags, and anything
            else is a class.
        adjust: A DataFrame of further columns to hold fixed, with a row for each document.
        formula: Of those columns, as in `effects`. By default each enters as it is.
        groups: Each document's author or the like. Errors allow for these, and for copies.
        sample_weight: Each document's weight in the estimates.
        unseen: Vouch that a model with no record of its training documents saw none of these.
        n_words: The number of words that name a topic.
        vocabulary: The word of each column, for a model that does not know them.

    Returns:
        A row for each topic and `term`, which is a class, a tag or "target", with the columns of
        `effects`. The `unit` is "probability" for a class or a tag, "steps" for ordered classes,
        and "units" for a number. Topics of one name have one row, under a negative number.
    """
    check_whole("n_words", n_words)
    fitted = unwrap(model, vocabulary) if isinstance(model, BaseEstimator) else None
    if fitted is not None and documents is None:
        given = (outcome, adjust, formula, groups, sample_weight, unseen or None)
        if any(each is not None for each in given):
            raise ValueError(
                "outcome, adjust, formula, groups, sample_weight and unseen describe documents. "
                "Pass those too: drivers(model, documents, outcome, adjust)."
            )
        evidence, outcomes = _stored(fitted)
        others = np.ones((len(evidence.rows), 1))
    else:
        if outcome is None:
            raise ValueError("Give each document's outcome: drivers(model, documents, outcome).")
        evidence, n = gather(model, documents, groups, sample_weight, unseen, vocabulary)
        if evidence.proportions.ndim > 2:
            raise ValueError("drivers takes documents x topics. For draws, give their mean.")
        outcomes, known = read_outcome(fitted.target if fitted else None, outcome, n)
        evidence = evidence.without(~known[evidence.rows], "have no outcome")
        evidence, others = _adjusted(evidence, adjust, formula, n)
        outcomes = outcomes._replace(values=outcomes.values[evidence.rows])
    evidence.warn_of_few_clusters()
    if fitted is None:
        lines = numbered(evidence.proportions.shape[1], [])
        table = _table(evidence, outcomes, others, _within(evidence), lines)
        return table.assign(**evidence.about(groups), words="")
    table = fitted_drivers(fitted, evidence, outcomes, others)
    return described(table.assign(**evidence.about(groups)), fitted, evidence, n_words)


def fitted_drivers(
    fitted: Fitted, evidence: Evidence, outcomes: Outcomes, others: np.ndarray
) -> pd.DataFrame:
    """The table without its words."""
    within = _within_given(fitted, evidence)
    lines = numbered(fitted.n_topics, fitted.names.merges)
    lines = {number: line for number, line in lines.items() if line in fitted.names.tested}
    mixing = mixing_between(fitted, evidence, list(lines.values()))
    return _table(evidence, outcomes, others, within, lines, mixing)


def measure(rows: pd.DataFrame) -> str:
    """In plain words, what the rows of one term measure."""
    term, unit = rows["term"].iloc[0], rows["unit"].iloc[0]
    if unit == PROBABILITY:
        return f"the probability of {term}"
    return f"the {term}, in steps" if unit == STEPS else f"the {term}"


def _stored(fitted: Fitted) -> tuple[Evidence, Outcomes]:
    advice = spelled("drivers(model, documents, outcome)", "DATA and --label")
    if not fitted.target:
        raise ValueError(f"Plain LDA has no outcome of its own. Give one: {advice}.")
    if message := unknown_accuracy(fitted.result):
        raise ValueError(f"{message} They can serve as evidence too: {advice}.")
    if (sample := fitted.result.sample) is None:
        raise ValueError(
            "This model kept no documents as evidence, and on its training documents topics would "
            f"seem to move any label. Fit it with the default method, or give new ones: {advice}."
        )
    for caution in cautions(fitted.result):
        warn(str(caution), type(caution))
    return from_sample(sample), fitted.target.outcomes(fitted.target.stored(sample.targets))


def _adjusted(
    evidence: Evidence, adjust: Any, formula: str | None, n: int
) -> tuple[Evidence, np.ndarray]:
    """The documents that have all the further columns, and the design of those."""
    from topyro.interpret.findings.design import build_design, with_reader

    if adjust is None and formula is not None:
        raise ValueError("The formula names columns of adjust, so give that DataFrame too.")
    if adjust is None:
        return evidence, with_reader(np.ones((len(evidence.rows), 1)), evidence)
    if isinstance(adjust, str):
        raise TypeError("adjust is a DataFrame, with a row for each document, and not a name.")
    frame = as_frame(adjust).rename(columns=str)
    if frame.columns.empty:
        raise ValueError("adjust has no columns. Leave it out.")
    design = build_design(evidence, frame, n, formula or " + ".join(f"`{c}`" for c in frame))
    return design.evidence, design.matrix


def _within(evidence: Evidence) -> np.ndarray:
    given = evidence.weights, evidence.lengths, evidence.token_covariance
    return within_documents(evidence.proportions, *given)


def _within_given(fitted: Fitted, evidence: Evidence) -> np.ndarray:
    """That of the stored documents is known only for them all, and that of new ones exactly."""
    noisiness, within = evidence.weights / evidence.lengths, np.zeros((fitted.n_topics,) * 2)
    part = noisiness[evidence.stored].sum() / noisiness.sum()
    if fitted.result.sample is not None and evidence.stored.any():
        within += part * _within(from_sample(fitted.result.sample))
    if evidence.read is not None and not evidence.stored.all():
        new = evidence.take(~evidence.stored)
        covariance = evidence.read.covariance_in(new.rows, new.weights)
        within += (1 - part) * _within(new._replace(token_covariance=covariance))
    return within


def mixing_between(fitted: Fitted, evidence: Evidence, lines: list[list[int]]) -> np.ndarray:
    """`mixing_of` these lists of topics, among the words that shares are read from."""
    words, shares = reader_of(fitted).columns, fitted.topic_shares.clip(TINY)
    read = shares * fitted.result.topics[:, words].sum(axis=1).clip(TINY)
    sizes, totals = np.array([(read[line].sum(), shares[line].sum()) for line in lines]).T
    if evidence.read is not None and evidence.read.own.any():
        # The passes of cross-fitting have given some of the words back already.
        topics = np.array([read[line] @ evidence.read.topics[line] for line in lines])
    else:
        topics = measured_topics(fitted, evidence, lines)[:, words] * totals[:, None]
    return mixing_of(topics / sizes[:, None], sizes)


def _table(
    evidence: Evidence,
    outcomes: Outcomes,
    others: np.ndarray,
    within: np.ndarray,
    lines: dict[int, list[int]],
    mixing: np.ndarray | None = None,
) -> pd.DataFrame:
    """A row for each term and each of `lines`, the topics that a number stands for."""
    sums = np.column_stack([np.isin(range(len(within)), line) for line in lines.values()]) * 1.0
    shares, within = evidence.proportions @ sums, sums.T @ within @ sums
    if (rest := 1 - shares.sum(axis=1)).max() > _ROUNDING and mixing is None:
        shares, within = np.column_stack([shares, rest]), np.pad(within, (0, 1))
    if shares.shape[1] < 2:
        raise ValueError("A topic is traded against the others, so drivers needs two or more.")
    values, clusters = outcomes.values.astype(float), evidence.clusters
    if not np.ptp(values, axis=0).any():
        raise ValueError(f"The outcome is the same in all the {len(values):,} usable documents.")
    given = others, evidence.weights.astype(float), clusters, evidence.lengths, within, mixing
    with np.errstate(invalid="ignore"):
        tests, *ends = trade_offs(values - values.mean(axis=0), shares, *given)
    # Too few documents differ from the commonest value: for a class, those inside or outside it.
    rare = [len(np.unique(clusters[each != np.median(each)])) < FEWEST_UNITS for each in values.T]
    estimate, *doubted = (each[:, : len(lines)] for each in (*tests, *ends))
    *test, low, high = np.where(np.array(rare)[:, None], np.nan, doubted)
    mirrored = outcomes.unit == PROBABILITY and are_mirrored(outcomes.values)
    table = as_table(Estimates(estimate, *test), outcomes.terms, len(values), mirrored)
    numbers = np.tile(list(lines), len(outcomes.terms))
    table = table.assign(topic=numbers, low=low.ravel(), high=high.ravel(), unit=outcomes.unit)
    if min(lines) < 0:
        table["merged"] = [listed(lines[number]) for number in numbers]
    warn_of_untested(table)
    return table
