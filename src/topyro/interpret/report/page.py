"""Putting the report together and writing it."""

import base64
import hashlib
import os
import warnings
from importlib.resources import files
from pathlib import Path
from typing import Any

from topyro.diagnostics import diversity
from topyro.interpret.evaluation import HeldOut, stored_held_out
from topyro.interpret.fitted import AnyModel, Vocabulary, unwrap
from topyro.interpret.report import summary
from topyro.interpret.report.columns import Column, date_column, group_column, label_notes
from topyro.interpret.report.content import page_data
from topyro.interpret.report.given import Given, Sources
from topyro.interpret.report.targets import target_of
from topyro.interpret.report.tested import choose_tested, score_of
from topyro.interpret.templates import render
from topyro.io.atomic import replacing
from topyro.models.options import check_choice
from topyro.version import __version__

_SCRIPTS = (
    *("elements", "address", "tables", "effects", "charts", "search", "documents", "classes"),
    *("topics", "comparisons", "map", "mistakes", "print", "start"),
)
_STYLES = ("page", "parts", "print")


def write_report(
    model: AnyModel,
    documents: Any,
    labels: Any = None,
    path: str | os.PathLike[str] = "topyro-report.html",
    *,
    held_out: HeldOut | None = None,
    title: str | None = None,
    sources: Sources = None,
    vocabulary: Vocabulary = None,
    dates: Any = None,
    by: Any = None,
    groups: Any = None,
    unseen: bool = False,
) -> Path:
    """Write one HTML file that shows what the model found, and return its path.

    The file needs no network. It quotes up to a few thousand of the documents, so share it only
    with those who may read them.

    Args:
        model: A fitted model.
        documents: Texts for a `TextModel`, or counts. They may be the training documents.
        labels: The class, number or tags of each document, if known. A label that is none of the
            classes gets a warning.
        path: Where to write. An older file stays whole until the new one is complete.
        held_out: What `evaluate` returned. By default the model's `held_out_`, or else a score on
            the documents that the fit set aside, or on those of `documents` that are new to it.
        title: The page's heading.
        sources: Each document's row number or name, such as `Documents.sources`. By default the
            page numbers the documents from 0.
        vocabulary: The word of each column, for a model that does not know them.
        dates: Each document's date, or a number such as its year. The page shows how topics move.
        by: Each document's group, such as its region. The page shows how the groups differ.
        groups: Each document's author, customer or the like, as in `effects`. The intervals for
            `dates` and `by` allow for documents of one author being alike.
        unseen: Vouch that a model with no record of its training documents saw none of these.
    """
    fitted = unwrap(model, vocabulary)
    target, held_out = target_of(fitted), held_out or stored_held_out(model)
    check_choice("unseen", unseen, (True, False))
    if held_out is not None and not (target and target.suits(held_out)):
        raise ValueError("held_out is for other classes. Compute it with evaluate(model, ...).")
    if groups is not None and dates is None and by is None:
        raise ValueError(
            "groups says which documents share an author, and serves only dates or by. "
            "To compare groups, give them as by."
        )
    # Opened first, so that a path that cannot be written fails before the work.
    with replacing(path) as stream:
        counts, texts = fitted.read(documents)
        n = counts.shape[0]
        dates = None if dates is None else date_column(dates, n)
        by = None if by is None else group_column(by, n)
        notes = [column.texts for column in (dates, by) if column]
        if target is None and labels is not None:
            notes.append(label_notes(labels, n))
        given = Given(
            model=model,
            fitted=fitted,
            target=target,
            counts=counts,
            texts=texts,
            labels=None if target is None or labels is None else target.read(labels, n),
            notes=notes,
            sources=sources,
            groups=groups,
            vouched=unseen,
        )
        stream.write(_page(given, held_out, title, dates, by).encode(errors="replace"))
    return Path(path)


def _page(
    given: Given, held_out: Any, title: str | None, dates: Column | None, by: Column | None
) -> str:
    fitted, target = given.fitted, given.target
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        tested = target and choose_tested(given, target)
        data = page_data(given, tested, held_out, dates, by)
    score = target and score_of(given, target, tested, held_out)
    # The reader of the page is seldom the one who saw the terminal.
    cautions = [str(each.message) for each in caught if each.category is UserWarning]
    if given.labels is not None and given.labels.mismatch:
        cautions.append(given.labels.mismatch)
    for caution in (cautions := list(dict.fromkeys(cautions))):
        warnings.warn(caution, stacklevel=3)
    if not fitted.result.converged:
        cautions.append(
            "The fit stopped before it had settled. A longer one may find other topics."
        )
    found, settings = summary.findings(data), fitted.estimator.settings_
    script = "\n".join(['"use strict";', *(_asset("scripts", f"{name}.js") for name in _SCRIPTS)])
    return render(
        "report/assets/page.html",
        title=title or (target.title if target else "What the documents are about"),
        fitted=fitted,
        target=target,
        n_given=len(given),
        has_groups=given.groups is not None,
        has_texts=given.texts is not None,
        verdict=summary.verdict_of(fitted, target, score),
        score=score,
        found=found,
        not_found=summary.not_found(data, target, found),
        largest=[] if target and data["effects"] else summary.largest_topics(data),
        warnings=cautions,
        diversity=diversity(fitted.result.topics),
        aside=fitted.result.sample,
        validation=[settings.get(f"validation_{name}") for name in ("accuracy", "loss")],
        version=__version__,
        data=data,
        style="\n".join(_asset("styles", f"{name}.css") for name in _STYLES),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(*parts: str) -> str:
    return files(__package__).joinpath("assets", *parts).read_text(encoding="utf-8")
