"""The words that each level of a factor prefers within a topic."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from topyro.evaluation.regression import LEVEL
from topyro.evaluation.wording import FEWEST_TOKENS, Wording
from topyro.exceptions import FewGroupsWarning, spelled, warn
from topyro.interpret.findings.effects import described
from topyro.interpret.findings.evidence import from_documents
from topyro.interpret.findings.levels import Levels, column_in, content_of, wording_in
from topyro.interpret.findings.tables import false_discovery_rates, holm, listed, numbered
from topyro.interpret.fitted import AnyModel, Fitted, Vocabulary, unwrap
from topyro.models.options import check_choice, check_whole
from topyro.models.parts.content import MOST_LEVELS

_WORDS_OF_A_TOPIC = 8


def wording(
    model: AnyModel,
    documents: Any,
    data: Any,
    column: str | None = None,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    unseen: bool = False,
    n_words: int | None = 10,
    vocabulary: Vocabulary = None,
) -> pd.DataFrame:
    """The words that each level of a factor uses more than the others do, within each topic.

    The documents are read through topics that the factor did not shape, and how much a level
    writes about each topic makes no difference. Only single words are tested, and in a topic only
    those that it has about 20 times or more.

    Args:
        model: A fitted model.
        documents: Texts or counts. Those whose labels shaped the topics are left out.
        data: A DataFrame with a row for each document, or just their levels.
        column: That of the factor. By default it is the model's `content`.
        groups: Each document's author, blog or the like. Errors allow for these, and for copies.
        sample_weight: Each document's weight in the estimates.
        unseen: Vouch that a model with no record of its training documents saw none of these.
        n_words: A topic and level has a row for each word with a `q_value` or a `p_adjusted` below
            0.05, and for the next clearest up to this many. None gives every word that it prefers.
        vocabulary: The word of each column, for a model that does not know them.

    Returns:
        Columns `topic`, `level`, `word`, `estimate`, `low` and `high` (a 95% interval), `p_value`,
        `p_adjusted` (Holm-Sidak) and `q_value` (Benjamini-Hochberg), both over all `n_tests`, and
        `n_documents`. The estimate is `share`, the word's probability in the level's version of the
        topic, less `share_elsewhere`. `words` names the topic. Topics of one name are tested as
        one, under a negative number.
    """
    check_choice("unseen", unseen, (True, False))
    if n_words is not None:
        check_whole("n_words, unless it is None,", n_words)
    fitted = unwrap(model, vocabulary)
    counts = fitted.read_words(documents)[0]
    levels = _levels(data, content_of(fitted) if column is None else str(column), counts.shape[0])
    evidence, _ = from_documents(fitted, counts, groups, sample_weight, unseen)
    # The fits that first read them kept their shares, and not their words.
    cure = f"give new ones, or fit {spelled('plain LDA', 'with --model lda')}"
    evidence = evidence.without(
        evidence.stored, f"are training documents, whose labels shaped the topics; {cure}"
    )
    evidence = evidence.without(levels.codes[evidence.rows] < 0, "have no level")
    evidence.warn_of_few_clusters()
    lines = numbered(fitted.n_topics, fitted.names.merges)
    lines = {number: line for number, line in lines.items() if line in fitted.names.tested}
    found = wording_in(fitted, counts, evidence, levels, list(lines.values()))
    _warn_of_untested(found, levels)
    table = _table(fitted, found, levels, list(lines))
    table = table.assign(n_documents=len(evidence.rows), **evidence.about(groups))
    if min(lines) < 0:
        table["merged"] = [listed(lines[number]) for number in table["topic"]]
    if n_words is not None:
        is_found = table[["p_adjusted", "q_value"]].min(axis=1) < LEVEL
        ranks = table.groupby(["topic", "level"], sort=False).cumcount()
        table = table[is_found | (ranks < n_words)].reset_index(drop=True)
    return described(table, fitted, evidence, _WORDS_OF_A_TOPIC)


def _levels(data: Any, column: str | None, n: int) -> Levels:
    if (values := column_in(data, column)) is None:
        if column is not None:
            raise ValueError(f"data lacks the column {column!r}.")
        advice = spelled('wording(model, documents, data, "party")', "give --by")
        raise ValueError(f"The model was fitted without content, so name the factor: {advice}.")
    if len(values) != n:
        raise ValueError(f"data has {len(values):,} rows, but there are {n:,} documents.")
    levels = Levels.of(values)
    if not 2 <= len(levels.names) <= MOST_LEVELS:
        raise ValueError(
            f"wording takes a factor of 2 to {MOST_LEVELS} levels, and this one has "
            f"{len(levels.names):,}. Merge rare levels, or cut a number into a few ranges."
        )
    return levels


def _warn_of_untested(found: Wording, levels: Levels) -> None:
    untested = np.isnan(found.p_value).all(axis=(1, 2))
    if not len(found.words):
        warn(
            f"No word could be tested. One needs {FEWEST_TOKENS} tokens in a topic, and "
            f"{FEWEST_TOKENS // 2} independent documents or groups.",
            FewGroupsWarning,
        )
    elif names := [repr(str(levels.names[level])) for level in np.flatnonzero(untested)]:
        warn(f"Too few independent documents to test {', '.join(names)}.", FewGroupsWarning)


def _table(fitted: Fitted, found: Wording, levels: Levels, numbers: list[int]) -> pd.DataFrame:
    """A row for each word that a level uses more, the clearest first in each topic and level."""
    made = ~np.isnan(found.p_value)
    mirrored = len(levels.names) == 2
    estimate = found.inside - found.outside
    margin = found.error * scipy.special.ndtri(1 - LEVEL / 2)
    level, line, word = cells = np.nonzero(made & (estimate > 0))
    columns = {
        "estimate": estimate,
        "low": estimate - margin,
        "high": estimate + margin,
        "p_value": found.p_value,
        "p_adjusted": holm(found.p_value, mirrored),
        "q_value": false_discovery_rates(found.p_value, mirrored),
        "share": found.inside,
        "share_elsewhere": found.outside,
    }
    table = pd.DataFrame(
        {
            "topic": np.array(numbers)[line],
            "level": np.array(levels.names, object)[level],
            "word": fitted.words[found.words[word]],
            **{name: values[cells] for name, values in columns.items()},
            "n_tests": int(made.sum()) // (1 + mirrored),
        }
    )
    return table.iloc[np.lexsort((found.p_value[cells], level, line))].reset_index(drop=True)
