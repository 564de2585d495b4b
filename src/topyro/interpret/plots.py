"""Plots. Each draws on `ax`, or on a new figure of a fitting size, and returns the axes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import PowerNorm
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from topyro.evaluation.scores import HeldOut
from topyro.interpret.colours import GREY, class_colours, palette
from topyro.interpret.documents import MAP_SIZE, document_map
from topyro.interpret.evaluation import stored_held_out
from topyro.interpret.findings.ownership import NO_OWNER, NOT_TESTED, ownership
from topyro.interpret.fitted import LEFTOVER_HEADING, AnyModel, Vocabulary, normalised, unwrap
from topyro.interpret.fonts import text_style
from topyro.interpret.history import curves
from topyro.interpret.words import shown_titles, top_words

_LONGEST_LABEL = 40
_MOST_NAMED_TOPICS = 60
_MOST_NUMBERED_CLASSES = 20


def plot_topic_words(
    model: AnyModel,
    topic: int,
    n: int = 10,
    by: str = "relevance",
    *,
    vocabulary: Vocabulary = None,
    ax: Axes | None = None,
) -> Axes:
    """The probabilities of one topic's `top_words`, with 95% intervals where there are draws."""
    words = top_words(model, n, by, topics=[topic], vocabulary=vocabulary)
    ax = _axes(ax, 5, 1.2 + 0.25 * len(words))
    ax.barh(words["rank"], words["probability"], color=palette(1)[0])
    if "probability_low" in words:
        ax.hlines(words["rank"], words["probability_low"], words["probability_high"], "black")
    _name_ticks(ax.yaxis, words["word"])
    ax.set(ylim=(len(words) - 0.4, -0.6), xlabel="Probability in the topic")
    name = f": {words['name'][0]}" if "name" in words else ""
    name = name.removesuffix(": ") if unwrap(model).is_theme[topic] else " (left over)"
    ax.set_title(f"Topic {topic}{name}", **text_style([name]))
    return ax


def plot_class_topics(
    model: AnyModel, *, vocabulary: Vocabulary = None, ax: Axes | None = None
) -> Axes:
    """Each topic's share of each class's training tokens, and a dot where a class owns a topic."""
    fitted = unwrap(model, vocabulary)
    fitted.require_classes("plot_class_topics")
    order = fitted.themes_first(fitted.names.shown)
    lines = [fitted.names.shown[line] for line in order]
    weights = fitted.names.summed(fitted.class_weights)[:, order]
    n_classes, n_topics = weights.shape
    ax = _axes(ax, 4 + 0.2 * min(n_topics, _MOST_NAMED_TOPICS), 3 + 0.22 * n_classes)
    _heat_map(ax, weights, "Share of the class's training tokens")
    owners, status, _ = ownership(fitted).merged(lines)
    owned = np.flatnonzero(owners != NO_OWNER)
    ax.scatter(owned, owners[owned], s=18, color="white", edgecolors="black")
    meaning = "A dot marks a class's own topic, as unseen documents bear out"
    ax.set_title("Training data: not tested" if NOT_TESTED in status else meaning, size="small")
    _name_ticks(ax.yaxis, fitted.classes)
    if (n_themes := sum(fitted.is_theme[topics[0]] for topics in lines)) < n_topics:
        _mark_leftovers(ax, ax.axvspan(n_themes - 0.5, n_topics - 0.5))
    # A tick's place is its topic's number only while nothing has moved.
    if n_topics <= _MOST_NAMED_TOPICS or fitted.names or n_themes < n_topics:
        _name_ticks(ax.xaxis, shown_titles(fitted, lines, 2), rotation=90, fontsize="small")
    ax.set_xlabel("Topic")
    return ax


def plot_transform(model: AnyModel, label: Any = None, *, ax: Axes | None = None) -> Axes:
    """DiscLDA's T for the class `label`, or for all the classes side by side."""
    fitted = unwrap(model)
    if not fitted.is_disc:
        raise ValueError(f"Only DiscLDA has a T, and this is a {fitted.name}.")
    shown = list(range(len(fitted.classes))) if label is None else [fitted.class_number(label)]
    matrices = fitted.estimator.transform_matrix_[shown]
    width = matrices.shape[2]
    ax = _axes(ax, 5 + 0.22 * len(shown), 5.5)
    _heat_map(ax, np.hstack(matrices), "p(topic | source topic, class)")
    ax.set(xlabel="Source topic", ylabel="Topic")
    if named := [topic for topic, name in enumerate(fitted.names.names) if name]:
        titles = shown_titles(fitted, [[topic] for topic in named])
        _name_ticks(ax.yaxis, titles, named, fontsize="small")
    if label is not None:
        ax.set_title(_shortened(label), **text_style([_shortened(label)]))
        return ax
    for edge in range(1, len(shown)):
        ax.axvline(edge * width - 0.5, color=GREY, linewidth=0.5)
    centres = (np.arange(len(shown)) + 0.5) * width - 0.5
    _name_ticks(ax.xaxis, fitted.classes, centres, rotation=90)
    ax.set_xlabel("Source topics of each class")
    return ax


def plot_document_map(
    model: AnyModel,
    documents: Any,
    labels: Any = None,
    *,
    max_documents: int = MAP_SIZE,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """The `document_map`, coloured by `labels`, or else by predicted class or largest topic."""
    fitted = unwrap(model)
    counts, _ = fitted.read(documents)
    if labels is not None and len(labels) != counts.shape[0]:
        raise ValueError(f"There are {counts.shape[0]} documents but {len(labels)} labels.")
    places = document_map(model, counts, max_documents=max_documents, seed=seed)
    known: Iterable[Any] = fitted.classes
    if labels is not None:
        groups, title = np.asarray(labels, dtype=object)[places["document"]], "Label"
    elif len(fitted.classes):
        groups, title = places["prediction"].to_numpy(), "Predicted class"
    else:
        titles = {line[0]: fitted.names.names[line[0]] or line[0] for line in fitted.names.shown}
        themes = {topic: name for topic, name in titles.items() if fitted.is_theme[topic]}
        titles = dict.fromkeys(titles, LEFTOVER_HEADING) | themes
        groups, title = places["topic"].map(titles).to_numpy(), "Largest topic"
        known = themes.values()
    groups = np.array(list(map(str, groups)), dtype=object)
    names = list(dict.fromkeys([*map(str, known), *sorted(set(groups))]))
    colours = dict(zip(names, palette(len(names)), strict=True))
    colours.update(zip(names, class_colours(fitted), strict=False))
    colours[LEFTOVER_HEADING] = GREY
    names = [name for name in names if name in groups]
    n_columns = 1 + len(names) // 28
    ax = _axes(ax, 6 + 1.6 * n_columns, 6)
    dots = [
        ax.scatter("x", "y", data=places[groups == name], s=12, color=colours[name], linewidths=0)
        for name in names
    ]
    style = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": "small"}
    _legend(ax, dots, names, title=title, ncols=n_columns, markerscale=2, **style)
    ax.set(xticks=[], yticks=[])
    return ax


def plot_convergence(
    model: AnyModel, quantity: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """A number in `history_` against the iteration, with a colour for each run of a stage."""
    recorded = curves(unwrap(model).result.history)
    quantity = next(iter(recorded), None) if quantity is None else quantity
    if quantity not in recorded:
        raise ValueError(f"The fit did not record {quantity!r}. It recorded {list(recorded)}.")
    stages = list(dict.fromkeys(curve.stage for curve in recorded[quantity]))
    colours = dict(zip(stages, palette(len(stages)), strict=True))
    ax = _axes(ax, 6, 3.5)
    lines = {
        stage: ax.plot(steps, values, color=colours[stage], marker=".", markersize=3)[0]
        for stage, steps, values in recorded[quantity]
    }
    _legend(ax, list(lines.values()), lines, frameon=False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("Iteration")
    ax.set_ylabel(quantity.replace("_", " "), **text_style([quantity]))
    return ax


def plot_confusion(
    model: AnyModel, documents: Any = None, labels: Any = None, *, ax: Axes | None = None
) -> Axes:
    """True against predicted class, for `documents` or else for the model's `held_out_`."""
    scores, source = _scores(model, documents, labels)
    classes, counts, shares = unwrap(model).classes, scores.confusion, normalised(scores.confusion)
    side = 3.5 + 0.22 * len(classes)
    ax = _axes(ax, side + 1, side)
    _heat_map(ax, shares, "Share of the true class", top=1)
    if len(classes) <= _MOST_NUMBERED_CLASSES:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.35 else "black"
            text = str(counts[row, column])
            ax.text(column, row, text, color=colour, ha="center", va="center", size="x-small")
    _name_ticks(ax.yaxis, classes)
    _name_ticks(ax.xaxis, classes, rotation=90)
    ax.set(xlabel="Predicted class", ylabel="True class", title=source)
    return ax


def plot_calibration(
    model: AnyModel, documents: Any = None, labels: Any = None, *, ax: Axes | None = None
) -> Axes:
    """Accuracy against confidence, for `documents` or else for the model's `held_out_`.

    A dot's area grows with the number of documents in its bin.
    """
    bins, source = _scores(model, documents, labels)
    ax = _axes(ax, 4.5, 4.5)
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    areas = 10 + 300 * bins.bin_sizes / bins.bin_sizes.max()
    ax.scatter(bins.bin_confidence, bins.bin_accuracy, areas, palette(1)[0], clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Probability of the predicted class", ylabel="Accuracy")
    ax.set_title(source)
    return ax


def _scores(model: AnyModel, documents: Any, labels: Any) -> tuple[HeldOut, str]:
    """With what their documents are."""
    fitted = unwrap(model)
    fitted.require_one_class("This plot")
    if documents is not None and labels is not None:
        counts, _ = fitted.read(documents)
        truth = fitted.target.read(labels, counts.shape[0]).required().warned()
        logits = fitted.predict(counts[truth.known]).logits
        source = f"{len(logits):,} documents given"
        return fitted.target.score(truth.values[truth.known], logits), source
    held_out = stored_held_out(model)
    if held_out is None or documents is not None or labels is not None:
        raise ValueError("Give documents and their labels, best ones that the model has not seen.")
    return held_out, held_out.source


def _axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _heat_map(ax: Axes, values: np.ndarray, meaning: str, top: float | None = None) -> None:
    # On a square-root scale, a small share is still seen beside a large one.
    norm = PowerNorm(0.5, 0, top)
    image = ax.imshow(values, cmap="Blues", norm=norm, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=meaning)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))


def _mark_leftovers(ax: Axes, band: Patch) -> None:
    # A tint would change the colours of a heat map.
    band.set(fill=False, hatch="//", edgecolor=(GREY, 0.5), label=LEFTOVER_HEADING)
    ax.legend(handles=[band], loc="lower right", fontsize="small", framealpha=1)


def _name_ticks(axis: Axis, names: Iterable[Any], places: Any = None, **style: Any) -> None:
    texts = list(map(_shortened, names))
    axis.set_ticks(
        range(len(texts)) if places is None else places, texts, **text_style(texts), **style
    )


def _legend(ax: Axes, handles: list[Any], names: Iterable[Any], **style: Any) -> None:
    texts = list(map(_shortened, names))
    plain = text_style(texts)
    for text in ax.legend(handles, texts, **style).get_texts():
        text.set(**plain)


def _shortened(name: Any) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
