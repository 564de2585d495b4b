"""A posterior in ArviZ's container: `InferenceData` under ArviZ 0.23, and `DataTree` under 1.x."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from topyro.diagnostics.chain_alignment import aligned_posterior
from topyro.diagnostics.label_likelihood import DITHER, score_labels
from topyro.diagnostics.posterior.at_draws import ReadsDocuments
from topyro.diagnostics.renumbering import variable_axes
from topyro.diagnostics.topic_arrays import top_word_indices
from topyro.exceptions import warn
from topyro.inference.results import Fit, Posterior
from topyro.models.model import Model
from topyro.models.options import check_choice, check_whole
from topyro.models.parts.outcome import BayesRule, HarmonicMean
from topyro.models.parts.part import Operation, Params
from topyro.models.parts.passages import SCORES
from topyro.models.parts.proportions import ALPHA
from topyro.models.programs.axes import Axes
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
    target_scale: tuple[float, float] = (0.0, 1.0),
    coords: Mapping[str, Any] | None = None,
    words: int | str | Sequence[int | str] = "auto",
    var_names: Sequence[str] | None = None,
    align: bool = True,
    thin: int = 1,
    log_likelihood: bool = True,
    seed: int = 0,
    **beside: Any,
) -> Any:
    """The posterior of `fit`, as an estimator's own `to_arviz` returns it.

    With a fitted estimator or `TextModel`, `to_arviz(model, X, y)` is `model.to_arviz(X, y)`.

    The groups are `posterior` and `sample_stats`, and for labelled documents `log_likelihood`,
    `posterior_predictive` and `observed_data`, whose variable "label" holds the targets. Their
    attributes say where the draws come from, and what was approximated or left out.

    Args:
        model: The model that was fitted.
        fit: Its fit, by a method that gives a posterior.
        corpus: The documents whose labels are scored.
        classes: The name of each class.
        vocabulary: The word of each column.
        target_scale: The centre and the unit of a number that the model saw standardised.
        coords: The labels along any dimension, by its name.
        words: The words of "topics": a number of top words from each topic, a list of words or
            column indices, or "all" that have draws. "auto" takes up to 10 top words, and fewer
            where "topics" would pass 10,000 entries.
        var_names: The variables to keep. By default those over words, and the others that have
            at most 10,000 entries.
        align: Renumber each chain's topics, and T's columns, to match the fit's.
        thin: Keep one draw in this many.
        log_likelihood: Score and replicate the labels, which takes one prediction for each draw.
        seed: The seed of the replicated labels.
        beside: The `covariates` and `embeddings` of an estimator's documents.
    """
    if not isinstance(model, Model):
        if not isinstance(model, ReadsDocuments) or classes is not None or vocabulary is not None:
            raise TypeError(
                "Pass a fitted topyro model, which knows its classes and vocabulary, or a model "
                "such as LogisticModel with its Fit."
            )
        options = {"words": words, "var_names": var_names, "align": align, "thin": thin}
        fitted: Any = model
        return fitted.to_arviz(
            fit,
            corpus,
            coords=coords,
            log_likelihood=log_likelihood,
            seed=seed,
            **options,
            **beside,
        )
    if beside:
        raise TypeError(f"to_arviz has no option {min(beside)!r}.")
    check_choice("align", align, (True, False))
    check_choice("log_likelihood", log_likelihood, (True, False))
    check_whole("seed", seed, 0)
    raw = _thinned(_require_posterior(model, fit), thin)
    if raw.source == "mcmc" and len(next(iter(raw.draws.values()))) == 1:
        warn("This fit has one chain, and R-hat needs several. To check it, fit with n_chains=4.")
    names = np.arange(model.n_words) if vocabulary is None else _storable(vocabulary)
    columns = _word_columns(fit, raw, words, names)
    aligned = aligned_posterior(model, fit, raw)
    variables, axes = _variables(model, aligned if align else raw, columns)
    draws = {name: variables[name] for name in _variable_names(variables, axes, var_names)}
    groups = {"posterior": draws} | ({"sample_stats": raw.stats} if raw.stats else {})
    attributes = {"posterior": _describe_draws(model, raw, variables.keys() - draws.keys(), align)}
    labels = {
        "class": np.arange(model.n_classes) if classes is None else _storable(classes),
        "word": names[raw.words[columns]],
    }
    dimensions = _dimensions(axes, draws)
    if log_likelihood and model.n_classes and corpus is None:
        warn(
            "A saved model does not keep its documents, so there is no log-likelihood. Call "
            "to_arviz(X, y), or pass log_likelihood=False."
        )
    elif log_likelihood and model.n_classes and corpus is not None:
        if not corpus.labelled.any():
            raise ValueError("No document has a label to score. Pass log_likelihood=False.")
        known = corpus.take(corpus.labelled)
        scores, replicated = score_labels(model, fit, aligned, known, seed)
        observed, (centre, unit) = known.labels, target_scale
        if (centre, unit) != (0, 1):
            observed, replicated = centre + unit * observed, centre + unit * replicated
        groups["log_likelihood"] = {"label": scores - np.log(unit)}
        groups["posterior_predictive"] = {"label": replicated}
        groups["observed_data"] = {"label": observed}
        labels["document"] = np.flatnonzero(corpus.labelled)
        attributes["log_likelihood"] = _describe_scores(model, raw)
        columns_of = "class" if model.outcome.response.kind == "tags" else "label_dim_1"
        dimensions["label"] = ["document", columns_of][: observed.ndim]
    coords = _coordinates(groups, dimensions, dict(coords or {}) | labels)
    data = _container(groups, coords, dimensions)
    for group in groups:
        origin = {"inference_library": "topyro", "inference_library_version": __version__}
        data[group].attrs.update(origin, source=raw.source, **attributes.get(group, {}))
    return data


def _require_posterior(model: Model, fit: Fit) -> Posterior:
    if fit.posterior is not None and fit.posterior.draws:
        return fit.posterior
    cure = "inference=topyro.Gibbs(n_chains=4), or topyro.NUTS() on a small problem"
    if model.assignment.is_descended:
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


def _variables(model: Model, posterior: Posterior, columns: np.ndarray) -> tuple[Params, Axes]:
    """What a user can read, for the words in `columns`."""
    draws, tables = model.proportions.readable(posterior.draws)
    axes = variable_axes(model, posterior)
    axes |= dict.fromkeys(tables, 2 * axes[ALPHA])
    variables = {name: values for name, values in (draws | tables).items() if name != SCORES}
    for name in variables:
        for axis in np.flatnonzero([each == "word" for each in axes.get(name, ())]) + 2:
            is_whole = variables[name].shape[axis] == model.n_words
            places = posterior.words[columns] if is_whole else columns
            variables[name] = variables[name].take(places, axis)
    return variables, axes


def _variable_names(variables: Params, axes: Axes, asked: Sequence[str] | None) -> list[str]:
    if asked is None:
        small = [name for name, values in variables.items() if values[0, 0].size <= _SMALL]
        return [name for name in variables if name in small or "word" in axes.get(name, ())]
    names = [asked] if isinstance(asked, str) else list(asked)
    if not names or set(names) - variables.keys():
        raise ValueError(f"var_names must be among {sorted(variables)}, not {asked!r}.")
    return names


def _dimensions(axes: Axes, draws: Params) -> dict[str, list[str]]:
    """A variable may use a name once, so a second axis over topics is "other_topic"."""
    dimensions = {}
    for variable, values in draws.items():
        names = axes.get(variable, [None] * (values.ndim - 2))
        dimensions[variable] = [
            "other_" * names[:axis].count(name) + name if name else f"{variable}_dim_{axis}"
            for axis, name in enumerate(names)
        ]
    return dimensions


def _describe_draws(
    model: Model, posterior: Posterior, left_out: set[str], align: bool
) -> dict[str, str]:
    notes = {"alignment": "to the fit's topics" if align else "none"}
    if left_out:
        notes["left_out"] = f"{', '.join(sorted(left_out))}: name them in var_names"
    if model.n_covariates:
        notes["covariates"] = "centred, and a number is in units of its standard deviation"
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


def _coordinates(
    groups: dict[str, Params], dimensions: dict[str, list[str]], labels: dict[str, Any]
) -> dict[str, Any]:
    """The labels along each dimension that is in use, or else numbers."""
    coords = {}
    for name, values in (groups["posterior"] | groups.get("posterior_predictive", {})).items():
        for dimension, size in zip(dimensions[name], values.shape[2:], strict=True):
            given = labels.get(dimension, labels.get(dimension.removeprefix("other_"), range(size)))
            coords[dimension] = _storable(given)
            if len(given) != size:
                raise ValueError(
                    f"{name!r} has {size} entries along {dimension!r}, which has {len(given)} "
                    "labels. Pass coords= with a label for each."
                )
    return coords


def _container(groups: dict[str, Any], coords: dict[str, Any], dims: dict[str, Any]) -> Any:
    import arviz

    def gathered(names: list[str], dims: dict[str, Any]) -> Any:
        some = {name: groups[name] for name in names}
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**some, coords=coords, dims=dims)
        return arviz.from_dict(some, coords=coords, dims=dims, sample_dims=["chain", "draw"])

    data = gathered([name for name in groups if name != "log_likelihood"], dims)
    if "log_likelihood" in groups:
        # A row of tags has one score, so there "label" has fewer dimensions.
        scores = gathered(["log_likelihood"], {"label": ["document"]})["log_likelihood"]
        data["log_likelihood"] = scores
    return data
