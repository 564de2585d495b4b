"""Putting the report together and writing it."""

import base64
import hashlib
import os
import warnings
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from topyro.diagnostics import diversity
from topyro.evaluation.scores import HeldOut
from topyro.exceptions import warn
from topyro.interpret.evaluation import stored_held_out
from topyro.interpret.findings.levels import content_of
from topyro.interpret.fitted import AnyModel, Fitted, Vocabulary, unwrap
from topyro.interpret.report import summary
from topyro.interpret.report.columns import Column, date_column, group_column, label_notes
from topyro.interpret.report.content import page_data
from topyro.interpret.report.given import Given, Sources, checked_covariates
from topyro.interpret.report.records import Record
from topyro.interpret.report.scores import Score, scores_of
from topyro.interpret.report.tested import choose_leading, choose_tested
from topyro.interpret.templates import render
from topyro.io.atomic import replacing
from topyro.models.options import check_choice
from topyro.text.masking import masked
from topyro.version import __version__

_SCRIPTS = (
    *("elements", "address", "expanding", "tables", "effects", "charts", "search", "documents"),
    *("classes", "topics", "comparisons", "wording", "correlations", "map", "mistakes", "print"),
    "start",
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
    covariates: Any = None,
    unseen: bool = False,
    quotations: bool = True,
    mask: bool = True,
) -> Path:
    """Write one HTML file that shows what the model found, and return its path.

    The file needs no network. It quotes up to a few thousand of the documents, so share it only
    with those who may read them, or write it with `quotations=False`.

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
            `dates`, `by`, wording and correlations allow for documents of one author being alike.
        covariates: For a model that was fitted with covariates, those of `documents`. With its
            `content` among them, the page shows how the wording of each topic differs.
        unseen: Vouch that a model with no record of its training documents saw none of these.
        quotations: Whether the page holds the documents' words. Without them, it gives each
            document's row, label, prediction and topics.
        mask: Whether e-mail addresses and long numbers are shown as "[email]" and "[number]".
    """
    fitted = unwrap(model, vocabulary)
    target = replace(fitted.target, column=_column_name(model, labels)) or None
    stored = stored_held_out(model)
    for name, flag in {"unseen": unseen, "quotations": quotations, "mask": mask}.items():
        check_choice(name, flag, (True, False))
    if mask:
        # A model of counts, or one that was fitted without masks, has them among its words.
        fitted = replace(fitted, words=np.array(list(map(masked, fitted.words)), object))
    if (known := held_out or stored) and not (target and target.suits(known)):
        raise ValueError(
            "held_out is for other classes or another target. Compute it with evaluate(model, ...)."
        )
    if groups is not None and dates is None and by is None and not has_own_tests(fitted):
        raise ValueError(
            "groups says which documents share an author, and serves only dates or by. "
            "To compare groups, give them as by."
        )
    # Opened first, so that a path that cannot be written fails before the work.
    with replacing(path) as stream, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        counts, texts = fitted.read(documents)
        n = counts.shape[0]
        dates = None if dates is None else date_column(dates, n)
        by = None if by is None else group_column(by, n)
        by = _with_masked_groups(by) if by and mask else by
        notes = [column.texts for column in (dates, by) if column]
        if target is None and labels is not None:
            notes.append(label_notes(labels, n))
        given = Given(
            model=model,
            fitted=fitted,
            target=target,
            counts=counts,
            texts=texts,
            labels=None if target is None or labels is None else target.read(labels, n).warned(),
            notes=notes,
            sources=sources,
            groups=groups,
            covariates=checked_covariates(fitted, covariates, n),
            vouched=unseen,
            quotations=quotations,
            mask=mask,
        )
        tested = choose_tested(given, target) if target else None
        leading, held_out = choose_leading(given, tested, held_out, stored)
        data = page_data(given, tested, leading, held_out, dates, by)
        scores = scores_of(given, target, leading, held_out) if target else []
        # The reader of the page is seldom the one who saw the terminal.
        cautions = {
            str(each.message): each.category
            for each in caught
            if issubclass(each.category, UserWarning)
        }
        page = _page(given, data, scores, list(cautions), title)
        stream.write(page.encode(errors="replace"))
    for caution, category in cautions.items():
        warn(caution, category)
    return Path(path)


def has_own_tests(fitted: Fitted) -> bool:
    """Whether the report tests wording or correlations, which need no `dates` or `by`."""
    return content_of(fitted) is not None or fitted.estimator.model_.proportions.correlates


def _with_masked_groups(by: Column) -> Column:
    """A group that an address or a number names is told from the others by its place."""
    levels = enumerate(by.values.cat.categories, start=1)
    names = [name if masked(name) == name else f"{masked(name)} {place}" for place, name in levels]
    return by._replace(values=by.values.cat.rename_categories(names))


def _column_name(model: AnyModel, labels: Any) -> str | None:
    """What the user calls the target."""
    name = getattr(labels, "name", None) or getattr(model, "columns_", {}).get("label")
    return name if isinstance(name, str) else None


def _page(
    given: Given, data: Record, scores: list[Score], cautions: list[str], title: str | None
) -> str:
    fitted, target, score = given.fitted, given.target, scores[0] if scores else None
    if not fitted.result.converged:
        cautions.append(
            "The fit stopped before it had settled. A longer one may find other topics."
        )
    themes, settings = summary.themes(data), fitted.estimator.settings_
    script = "\n".join(['"use strict";', *(_asset("scripts", f"{name}.js") for name in _SCRIPTS)])
    return render(
        "report/assets/page.html",
        title=title or (target.title if target else "What the documents are about"),
        fitted=fitted,
        target=target,
        n_given=len(given),
        has_groups=given.groups is not None,
        has_texts=given.texts is not None,
        headline=summary.headline(
            fitted, target, score, bool((data["effects"] or {}).get("found"))
        ),
        score=score,
        other_scores=scores[1:],
        stored=stored_held_out(given.model),
        covariates=vars(fitted.estimator).get("covariates_"),
        themes=themes,
        not_found=summary.not_found(data, target, themes),
        warnings=list(map(given.shown, cautions)),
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
