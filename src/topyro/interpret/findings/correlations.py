"""Which topics go together in a document."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from topyro.corpus.columns import as_frame
from topyro.corpus.duplicates import find_duplicates
from topyro.corpus.labels import check_weights
from topyro.evaluation.correlations import FEWEST_TOPICS, correlations
from topyro.evaluation.regression import FEWEST_UNITS, Estimates
from topyro.evaluation.shares import ShareReader
from topyro.exceptions import CovariateWarning, spelled, warn
from topyro.interpret.findings.drivers import mixing_between
from topyro.interpret.findings.effects import described
from topyro.interpret.findings.evidence import Evidence, reader_of
from topyro.interpret.findings.tables import as_table, listed, numbered
from topyro.interpret.fitted import AnyModel, Fitted, Vocabulary, unwrap
from topyro.models.options import check_whole

MOST_TOPICS = 300


def topic_correlations(
    model: AnyModel,
    documents: Any,
    covariates: Any = None,
    formula: str | None = None,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    n_words: int = 8,
    vocabulary: Vocabulary = None,
) -> pd.DataFrame:
    """How topics go together in a document, with one row for each pair, the highest first.

    A document has an amount of each topic, and its shares are those amounts over their sum. The
    estimate is the correlation of two topics' log amounts, which are the logits of
    `LogisticNormal`. Shares fix those only up to a common shift, so it assumes that most pairs are
    unrelated. Summing to 1 then gives no finding, and short documents do not shrink it.

    Args:
        model: A fitted model with four topics or more, under any prior on its proportions.
        documents: Texts or counts. No label is tested, so the training documents count too.
        covariates: A DataFrame of columns to hold fixed, with a row for each document. Of a model
            that was fitted with covariates, those are read, and of any other all.
        formula: Of any of those columns, as in `effects`. By default each enters as it is.
        groups: Each document's author or the like. Errors allow for these, and for copies.
        sample_weight: Each document's weight in the estimates.
        n_words: The number of words that name a topic.
        vocabulary: The word of each column, for a model that does not know them.

    Returns:
        Columns `topic`, `other`, `estimate`, `low` and `high` (a 95% interval), `p_value`,
        `p_adjusted`, `q_value`, `n_documents` and `words`, as in `effects`. What describes `topic`
        is there for `other` too, such as `other_words`. Topics of one name count as their sum,
        under a negative number.
    """
    check_whole("n_words", n_words)
    fitted = unwrap(model, vocabulary)
    lines = numbered(fitted.n_topics, fitted.names.merges)
    lines = {number: line for number, line in lines.items() if line in fitted.names.tested}
    _check_number(len(lines))
    reader, counts = reader_of(fitted), fitted.read_words(documents)[0]
    evidence = _evidence(reader, counts, groups, sample_weight)
    evidence, design = _held_fixed(fitted, evidence, covariates, formula, counts.shape[0])
    if (n_units := len(np.unique(evidence.clusters))) < FEWEST_UNITS:
        raise ValueError(
            f"Correlations need {FEWEST_UNITS} independent documents or groups; got {n_units}."
        )
    evidence.warn_of_few_clusters()

    loadings = np.column_stack([reader.loadings[:, line].sum(axis=1) for line in lines.values()])
    unmixed = loadings @ mixing_between(fitted, evidence, list(lines.values()))
    counts = counts[evidence.rows][:, reader.columns]
    given = design, evidence.weights, evidence.clusters
    # Topics as fitted flatten a link, and the mixing that undoes this is known only roughly.
    found = correlations(counts, unmixed, *given)
    found = found.confirmed_by(correlations(counts, loadings, *given))
    first, second = np.triu_indices(len(lines), 1)
    estimate, low, high, p_value = (each[None, first, second] for each in found)
    table = as_table(Estimates(estimate, 0 * low, 1 + 0 * low, p_value), [""], len(design))
    table = table.drop(columns=["topic", "term"])
    table = table.assign(low=low[0], high=high[0], **evidence.about(groups))

    topics = described(pd.DataFrame({"topic": list(lines)}), fitted, evidence, n_words)
    if min(lines) < 0:
        topics["merged"] = list(map(listed, lines.values()))
    others = topics.add_prefix("other_").rename(columns={"other_topic": "other"})
    ours, theirs = (
        t.iloc[k].reset_index(drop=True) for t, k in ((topics, first), (others, second))
    )
    table = pd.concat([ours.pop("topic"), theirs.pop("other"), table, ours, theirs], axis=1)
    return table.sort_values("estimate", ascending=False, kind="stable", ignore_index=True)


def shown_pairs(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of which neither topic is hidden."""
    return table[~(table["hidden"] | table["other_hidden"])] if "hidden" in table else table


def sides(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What describes each row's `topic`, and under the same names what describes its `other`."""
    other = table.filter(like="other").rename(columns=lambda name: name[6:] or "topic")
    return table[other.columns], other


def _check_number(n_topics: int) -> None:
    if n_topics < FEWEST_TOPICS:
        raise ValueError(
            f"Correlations need {FEWEST_TOPICS} topics or more, and this model has {n_topics}. "
            "With fewer, shares that sum to 1 cannot show whether any two go together."
        )
    if n_topics > MOST_TOPICS:
        raise ValueError(
            f"{n_topics:,} topics are past the limit of {MOST_TOPICS} for correlations. Merge some."
        )
    if n_topics == FEWEST_TOPICS:
        warn(
            "Among four topics, shares cannot tell a link between two from one between the other "
            "two, so both pairs get half of it. Fit five topics or more."
        )


def _evidence(
    reader: ShareReader, counts: sparse.csr_array, groups: Any, sample_weight: Any
) -> Evidence:
    n, lengths = counts.shape[0], reader.lengths(counts)
    clusters, weights = find_duplicates(counts).joined(groups), check_weights(sample_weight, n)
    noise = lengths, reader.token_covariance
    found = Evidence(np.arange(n), reader(counts), weights, clusters, np.zeros(n, bool), *noise)
    found = found.take(weights > 0)
    return found.without(found.lengths < 2, "hold fewer than two of the model's words")


def _held_fixed(
    fitted: Fitted, evidence: Evidence, covariates: Any, formula: str | None, n: int
) -> tuple[Evidence, np.ndarray]:
    """The documents that have all the covariates, and the design of those."""
    from topyro.interpret.findings.design import build_design

    own = fitted.estimator
    names = list(own.covariates_.names) if own.model_.n_covariates else []
    if covariates is None:
        if formula is not None:
            raise ValueError("The formula names columns of covariates, so give that DataFrame too.")
        if names:
            warn(
                f"The model's covariates are not held fixed, so topics that follow {names} alike "
                f"go together. Give {spelled('covariates=', '--adjust')} to hold them fixed.",
                CovariateWarning,
            )
        return evidence, np.ones((len(evidence.rows), 1))
    frame = as_frame(covariates).rename(columns=str)
    if frame.columns.empty:
        raise ValueError("covariates has no columns. Leave it out.")
    formula = formula or " + ".join(f"`{name}`" for name in names or frame)
    design = build_design(evidence, frame, n, formula)
    return design.evidence, design.matrix
