"""A posterior in ArviZ's container: `InferenceData` under ArviZ 0.23, and `DataTree` under 1.x."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from topyro.diagnostics.chain_alignment import aligned_posterior, variable_axes
from topyro.diagnostics.label_likelihood import DITHER, score_labels
from topyro.diagnostics.posterior.at_draws import ReadsDocuments
from topyro.diagnostics.topic_arrays import top_word_indices
from topyro.exceptions import warn
from topyro.inference.results import Fit, Posterior
from topyro.models.model import Model
from topyro.models.options import check_choice, check_whole
from topyro.models.parts.outcome import BayesRule, HarmonicMean
from topyro.models.parts.part import Operation
from topyro.models.responses import Categorical
from topyro.version import __version__

# By default a variable has at most this many entries in a draw: ArviZ loops over them.
_SMALL = 10_000
_N_TOP_WORDS = 10


def to_arviz(
    model: Any,
    fit: Any = None,
    corpus: Any = None,
    *,
    classes: Any = None,
    vocabulary: Any = None,
    words: int | str | Sequence[int | str] = "auto",
    var_names: Sequence[str] | None = None,
    align: bool = True,
    thin: int = 1,
    log_likelihood: bool = True,
    seed: int = 0,
) -> Any:
    """The posterior of `fit`, as an estimator's own `to_arviz` returns it.

    With a fitted estimator or `TextModel`, `to_arviz(model, X, y)` is `model.to_arviz(X, y)`.

    The groups are `posterior` and `sample_stats`, and for labelled documents `log_likelihood`,
    `posterior_predictive` and `observed_data`, whose variable "label" holds class indices. Their
    attributes say where the draws come from, and what was approximated or left out.

    Args:
        model: The model that was fitted.
        fit: Its fit, by a method that gives a posterior.
        corpus: The documents whose labels are scored.
        classes: The name of each class.
        vocabulary: The word of each column.
        words: The words of "topics": a number of top words from each topic, a list of words or
            column indices, or "all" that have draws. "auto" takes up to 10 top words, and fewer
            where "topics" would pass 10,000 entries.
        var_names: The variables to keep. By default "topics", and the others that have at most
            10,000 entries.
        align: Renumber each chain's topics, and T's columns, to match the fit's.
        thin: Keep one draw in this many.
        log_likelihood: Score and replicate the labels, which takes one prediction for each draw.
        seed: The seed of the replicated labels.
    """
    if not isinstance(model, Model):
        if not isinstance(model, ReadsDocuments) or classes is not None or vocabulary is not None:
            raise TypeError(
                "Pass a fitted topyro model, which knows its classes and vocabulary, or a model "
                "such as LogisticModel with its Fit."
            )
        options = {"words": words, "var_names": var_names, "align": align, "thin": thin}
        fitted: Any = model
        return fitted.to_arviz(fit, corpus, log_likelihood=log_likelihood, seed=seed, **options)
    check_choice("align", align, (True, False))
    check_choice("log_likelihood", log_likelihood, (True, False))
    check_whole("seed", seed, 0)
    raw = _thinned(_require_posterior(model, fit), thin)
    if raw.source == "mcmc" and len(next(iter(raw.draws.values()))) == 1:
        warn("This fit has one chain, and R-hat needs several. To check it, fit with n_chains=4.")
    names = np.arange(model.n_words) if vocabulary is None else _storable(vocabulary)
    columns = _word_columns(fit, raw, words, names)
    kept = _variable_names(raw, var_names)
    aligned = aligned_posterior(model, fit, raw)
    draws = {name: (aligned if align else raw).draws[name] for name in kept}
    if "topics" in draws:
        draws["topics"] = draws["topics"][..., columns]
    groups = {"posterior": draws} | ({"sample_stats": raw.stats} if raw.stats else {})
    attributes = {"posterior": _describe_draws(raw, kept, align)}
    coords = {
        "class": np.arange(model.n_classes) if classes is None else _storable(classes),
        "topic": np.arange(model.n_topics),
        "source_topic": np.arange(model.n_source_topics),
        "word": names[raw.words[columns]],
    }
    if log_likelihood and not isinstance(model.outcome.response, Categorical):
        warn(
            "The result has no log_likelihood group, which is for one class a document. "
            "Pass log_likelihood=False."
        )
    elif log_likelihood and model.n_classes and corpus is None:
        warn(
            "A saved model does not keep its documents, so there is no log-likelihood. Call "
            "to_arviz(X, y), or pass log_likelihood=False."
        )
    elif log_likelihood and model.n_classes and corpus is not None:
        if not corpus.labelled.any():
            raise ValueError("No document has a label to score. Pass log_likelihood=False.")
        known = corpus.take(corpus.labelled)
        scores, replicated = score_labels(model, fit, aligned, known, seed)
        groups["log_likelihood"] = {"label": scores}
        groups["posterior_predictive"] = {"label": replicated}
        groups["observed_data"] = {"label": known.labels}
        coords["document"] = np.flatnonzero(corpus.labelled)
        attributes["log_likelihood"] = _describe_scores(model, raw)
    data = _container(groups, coords, _dimensions(model, draws))
    for group in groups:
        origin = {"inference_library": "topyro", "inference_library_version": __version__}
        data[group].attrs.update(origin, source=raw.source, **attributes.get(group, {}))
    return data


def _require_posterior(model: Model, fit: Fit) -> Posterior:
    if fit.posterior is not None and fit.posterior.draws:
        return fit.posterior
    cure = "inference=topyro.Gibbs(n_chains=4), or topyro.NUTS() on a small problem"
    if model.assignment.first_values():
        cure = f"topic_transform=topyro.DirichletTransform() and {cure}"
    first = "Fit" if model.limit_on(Operation.DRAW) else "Call sample_posterior(X, y), or fit"
    raise ValueError(f"This fit is a point estimate, so it has no posterior. {first} with {cure}.")


def _thinned(posterior: Posterior, thin: int) -> Posterior:
    check_whole("thin", thin)
    draws, stats = (
        {name: values[:, ::thin] for name, values in group.items()}
        for group in (posterior.draws, posterior.stats)
    )
    return replace(posterior, draws=draws, stats=stats)


def _storable(names: Any) -> np.ndarray:
    """An array of objects as one of strings or numbers, which netCDF can hold."""
    return np.array(np.asarray(names).tolist())


def _word_columns(fit: Fit, posterior: Posterior, words: Any, names: np.ndarray) -> np.ndarray:
    """Where the words asked for lie among those that have draws."""
    if isinstance(words, str):
        check_choice("words, unless it is a number or a list,", words, ("auto", "all"))
        if words == "all" or len(posterior.words) == 0:
            return np.arange(len(posterior.words))
        top = top_word_indices(fit.topics[:, posterior.words], _N_TOP_WORDS)
        choices = [np.unique(top[:, :n_words]) for n_words in range(_N_TOP_WORDS, 0, -1)]
        return next((found for found in choices if len(found) * len(top) <= _SMALL), choices[-1])
    if np.ndim(words) == 0:
        check_whole("words", words)
        return np.unique(top_word_indices(fit.topics[:, posterior.words], words))
    by_index = {word: column for column, word in enumerate(posterior.words.tolist())}
    by_name = {name: column for column, name in enumerate(names[posterior.words].tolist())}
    columns = []
    for word in dict.fromkeys(words):
        known = by_index if isinstance(word, Integral) else by_name
        if word not in known:
            raise ValueError(
                f"There are no draws for the word {word!r}. The posterior has {len(by_index):,} of "
                f"the {len(names):,} words, which words='all' lists. To name words, fit with "
                "vocabulary=."
            )
        columns.append(known[word])
    return np.array(columns, int)


def _variable_names(posterior: Posterior, asked: Sequence[str] | None) -> list[str]:
    if asked is None:
        small = [name for name, values in posterior.draws.items() if values[0, 0].size <= _SMALL]
        return [name for name in posterior.draws if name in (*small, "topics")]
    names = [asked] if isinstance(asked, str) else list(asked)
    if not names or set(names) - posterior.draws.keys():
        raise ValueError(f"var_names must be among {sorted(posterior.draws)}, not {asked!r}.")
    return names


def _dimensions(model: Model, draws: dict[str, np.ndarray]) -> dict[str, list[str]]:
    """A variable may use a name once, so a second axis over topics is named as any other is."""
    axes, dimensions = variable_axes(model), {"label": ["document"]}
    for variable, values in draws.items():
        names = axes.get(variable, [None] * (values.ndim - 2))
        dimensions[variable] = [
            name if name and name not in names[:axis] else f"{variable}_dim_{axis}"
            for axis, name in enumerate(names)
        ]
    return dimensions


def _describe_draws(posterior: Posterior, kept: list[str], align: bool) -> dict[str, str]:
    notes = {"alignment": "to the fit's topics" if align else "none"}
    if left_out := sorted(posterior.draws.keys() - set(kept)):
        notes["left_out"] = f"{', '.join(left_out)}: name them in var_names"
    if posterior.source == "guide":
        notes["warning"] = (
            "Independent draws from a variational guide. R-hat and the effective sample size say "
            "nothing about the fit, and intervals are usually too narrow."
        )
    return notes


def _describe_scores(model: Model, posterior: Posterior) -> dict[str, str]:
    notes = {
        "definition": "log p(label | words, draw): unweighted and uncalibrated",
        "if_pareto_k_is_high": "score new documents with topyro.diagnostics.held_out_elpd",
        "ties": f"broken by uniform noise of at most {DITHER:g}",
    }
    if isinstance(model.outcome, HarmonicMean):
        notes["evidence"] = "left_to_right, in place of the model's harmonic_mean"
    elif isinstance(model.outcome, BayesRule):
        notes["evidence"] = model.outcome.estimator
    n_drawn = len(posterior.words) if "topics" in posterior.draws else 0
    if n_drawn < model.n_words:
        notes["approximation"] = (
            f"{n_drawn:,} of {model.n_words:,} words have draws. The others use the point estimate."
        )
    return notes


def _container(groups: dict[str, Any], coords: dict[str, Any], dims: dict[str, Any]) -> Any:
    import arviz

    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, coords=coords, dims=dims)
    return arviz.from_dict(groups, coords=coords, dims=dims, sample_dims=["chain", "draw"])
