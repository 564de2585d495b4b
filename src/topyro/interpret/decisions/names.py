"""Naming, merging and hiding topics."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from topyro.exceptions import warn
from topyro.interpret.fitted import TINY, AnyModel, Fitted, unwrap
from topyro.interpret.words import shown_words
from topyro.text.topic_names import LONGEST_NAME, TopicNames, checked_name

Named = TypeVar("Named", bound=AnyModel)
Topics = int | Sequence[int]


def name_topics(
    model: Named,
    names: Mapping[Any, str] | pd.DataFrame | None = None,
    *,
    merge: Iterable[Sequence[int]] = (),
    hide: Topics = (),
    show: Topics = (),
    clear: bool = False,
) -> Named:
    """Name, merge or hide topics, in `model` itself, and return it. Predictions do not change.

    Topics that have the same name are shown as one. A topic that is not mentioned stays as it is.

    Args:
        model: A fitted model. `save` and pickle keep its names.
        names: Such as `{0: "Billing", (3, 7): "Delivery"}`, where "" takes a name away. Or a
            table with the column `topic`, and `name` or `hidden` or both.
        merge: Lists of topics. Each list takes the name that one of them has, or else its words.
        hide: Topics to leave out of what is shown.
        show: Hidden topics to show again.
        clear: Whether first to forget every name, and to show every topic.
    """
    fitted = unwrap(model)
    old = TopicNames(("",) * fitted.n_topics) if clear else fitted.names
    new, hidden = list(old.names), set(old.hidden)
    if isinstance(names, pd.DataFrame):
        names, hiding = _from_table(fitted, names)
        hidden = hidden - hiding.keys() | {topic for topic in hiding if hiding[topic]}
    elif not isinstance(names, Mapping | None):
        raise TypeError("names is a dict from topics' numbers to names, or a DataFrame.")
    given: dict[int, str] = {}
    for topics, name in (names or {}).items():
        for topic in _numbers(fitted, topics):
            new[topic] = checked_name(name)
            if given.setdefault(topic, new[topic]) != new[topic]:
                raise ValueError(f"Topic {topic} is given two names.")
    for topics in merge:
        _merge(fitted, new, _numbers(fitted, topics))
    hide, show = _numbers(fitted, hide), _numbers(fitted, show)
    if both := set(hide) & set(show):
        raise ValueError(f"Topic {min(both)} is both to be hidden and to be shown.")
    found = TopicNames(tuple(new), tuple(hidden.union(hide).difference(show)))
    if not found.shown:
        raise ValueError("That would hide every topic. Leave at least one to show.")
    fitted.estimator.topic_names_ = found
    if not found:
        del fitted.estimator.topic_names_
    return model


def _numbers(fitted: Fitted, topics: Any) -> list[int]:
    topics = list(topics) if isinstance(topics, Iterable) else [topics]
    return fitted.topic_numbers(topics).tolist() if topics else []


def _merge(fitted: Fitted, names: list[str], topics: list[int]) -> None:
    if len(set(topics)) < 2:
        raise ValueError(f"To merge takes two topics or more, such as [[3, 7]]; got {topics}.")
    taken = list(dict.fromkeys(filter(None, (names[topic] for topic in topics))))
    if len(taken) > 1:
        raise ValueError(
            f"The topics to merge are named {taken[0]!r} and {taken[1]!r}. Give them one name."
        )
    name = taken[0] if taken else shown_words(fitted, [topics], 3)[0][:LONGEST_NAME]
    for topic in topics:
        names[topic] = name


def _from_table(fitted: Fitted, table: pd.DataFrame) -> tuple[dict[int, str], dict[int, bool]]:
    if "topic" not in table or not ("name" in table or "hidden" in table):
        raise ValueError("A table of names needs the column 'topic', and 'name' or 'hidden'.")
    topics = _numbers(fitted, table["topic"])
    if (twice := table["topic"][table["topic"].duplicated()]).size:
        raise ValueError(f"Topic {twice.iloc[0]} has two rows in the table of names.")
    cells = table.astype(object).where(table.notna(), "").set_axis(topics)
    # A row of `topic_table` may stand for several topics.
    lines = {line[0]: line for line in fitted.names.shown} if "merged" in table else {}
    names = {
        topic: str(name)
        for first, name in cells.get("name", {}).items()
        for topic in lines.get(first, [first])
    }
    hiding = dict(cells.get("hidden", {}).items())
    if odd := [cell for cell in hiding.values() if cell not in ("", True, False)]:
        raise ValueError(f"The column 'hidden' holds True or False, not {odd[0]!r}.")
    if "words" in table:
        _warn_of_other_words(fitted, cells["words"])
    return names, hiding


def _warn_of_other_words(fitted: Fitted, lists: pd.Series) -> None:
    """A refit numbers its topics anew, so an older table would misname them."""
    columns = {word: column for column, word in enumerate(fitted.words)}
    agree = []
    for topic, words in lists[lists != ""].items():
        known = [columns[word] for word in str(words).split(", ") if word in columns]
        fit = np.log(np.maximum(fitted.result.topics[:, known], TINY)).sum(axis=1)
        agree.append(bool(known) and fit.argmax() == topic)
    if sum(agree) < len(agree) / 2:
        warn(
            f"In {agree.count(False)} of {len(agree)} rows the table's words are not those of the "
            "topic with that number. Check that the table was made from this model."
        )
