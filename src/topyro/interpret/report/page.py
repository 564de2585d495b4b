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
from topyro.interpret.fitted import AnyModel, Fitted, Vocabulary, unwrap
from topyro.interpret.report.content import page_data
from topyro.interpret.report.sample import Sample, Sources, draw_sample
from topyro.interpret.templates import render
from topyro.interpret.unknown_labels import describe_unknown_labels
from topyro.io.atomic import replacing
from topyro.version import __version__

_SCRIPTS = ("elements", "documents", "classes", "topics", "map", "diagnostics", "start")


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
) -> Path:
    """Write one HTML file that shows what the model found, and return its path.

    The file needs no network. It quotes the start of up to a few thousand of the documents, so
    share it only with those who may read them.

    Args:
        model: A fitted model.
        documents: Texts for a `TextModel`, or counts. Of more than 4,000, a sample is read.
        labels: One for each document, if known. Any that is none of the classes gets a warning.
        path: Where to write. An older file stays whole until the new one is complete.
        held_out: What `evaluate` returned. By default the model's `held_out_`, if it has one.
            Accuracy on `documents` is never shown as held-out, as the model may have seen them.
        title: The page's heading.
        sources: Each document's row number or name, such as `Documents.sources`. By default the
            page numbers the documents from 0.
        vocabulary: The word of each column, for a model that does not know them.
    """
    fitted = unwrap(model, vocabulary)
    held_out = held_out or stored_held_out(model)
    if held_out is not None and list(held_out.classes) != list(fitted.classes.astype(str)):
        raise ValueError("held_out is for other classes. Compute it with evaluate(model, ...).")
    # Opened first, so that a path that cannot be written fails before the work.
    with replacing(path) as stream:
        sample = draw_sample(fitted, documents, labels, sources)
        if mismatch := describe_unknown_labels(fitted, labels):
            warnings.warn(mismatch, stacklevel=2)
        stream.write(_page(fitted, sample, held_out, title, mismatch).encode(errors="replace"))
    return Path(path)


def _page(
    fitted: Fitted,
    sample: Sample,
    held_out: HeldOut | None,
    title: str | None,
    mismatch: str | None,
) -> str:
    given = sample.agreement()
    settings = dict(fitted.estimator.settings_)
    accuracy, loss = (settings.pop(f"validation_{name}", None) for name in ("accuracy", "loss"))
    settings = {name: value for name, value in settings.items() if "held_out" not in name}
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
    return render(
        "report/assets/page.html",
        title=title or ("What sets the classes apart" if len(fitted.classes) else "Topics"),
        fitted=fitted,
        sample=sample,
        held_out=held_out,
        given=given,
        scores=held_out or given,
        diversity=diversity(fitted.result.topics),
        mismatch=mismatch,
        aside=fitted.result.sample,
        validation=None if accuracy is None else {"accuracy": accuracy, "loss": _shown(loss)},
        settings={name: _shown(value) for name, value in settings.items()},
        version=__version__,
        data=page_data(fitted, sample, held_out or given),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _shown(setting: Any) -> str:
    text = f"{setting:.4g}" if isinstance(setting, float) else str(setting)
    return text if len(text) <= 300 else text[:300] + "…"
