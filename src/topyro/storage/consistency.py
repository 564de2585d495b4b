"""Checks that the parts of a loaded model fit one another, so that predicting cannot misread."""

import math
from typing import Any, NamedTuple

import jax
import numpy as np
from sklearn.utils import get_tags

from topyro.evaluation.scores import HeldOut, Measure
from topyro.inference.records import EstimationSample, ShareReading, TrainingRecord, WordEvidence
from topyro.inference.results import Calibration, Fit, Inference, PointEstimate, Posterior
from topyro.inference.variational_em.method import VariationalEM
from topyro.inference.variational_em.remembered import needs_sample
from topyro.kernels.topic_maps import BlockMap
from topyro.models.model import Model
from topyro.models.parts.part import Params, Part
from topyro.models.parts.passages import COUNT, PULLS, SCORES, PassagePrior
from topyro.models.transforms import BlockTransform
from topyro.storage.problems import require
from topyro.targets import target_of
from topyro.text.base import BaseTokeniser
from topyro.text.encoders import EncoderRecord
from topyro.text.topic_names import TopicNames

# A user's T may be smaller than the blocks, so this many cells need no counterpart in the file.
_SPARE_BLOCK_CELLS = 2**25
_MOST_THREADS = 4096
_ROUNDING = 1e-2

Sizes = dict[str, int]


class Values(NamedTuple):
    """What an array may hold. A `high` that names an axis allows the indices of that axis."""

    fault: str = "is out of range"
    kinds: str = "biuf"
    low: float = -math.inf
    high: float | str = math.inf
    sums_to_1_over: int | None = None
    finite: bool = True


_NUMBERS = Values()
_SCORES = Values(kinds="f", finite=False)
_CHANCES = Values("does not hold probabilities", "f", 0, 1 + _ROUNDING, finite=False)
_AMOUNTS = Values("is negative", low=0)
_POSITIVE = Values("is not positive", low=math.ulp(0))
_WHOLE = Values(kinds="iu", low=0)
_WORDS = Values("is not in the vocabulary", "iu", 0, "words")
_DISTRIBUTIONS = Values(_CHANCES.fault, low=0, sums_to_1_over=1)
_ANYTHING = Values(kinds="biufSUOT", finite=False)

# Each field's class, or its values and axes. An axis that the model does not name takes its size
# from the first array that has it. A field with a question mark may be None.
_FIELDS: dict[type, dict[str, Any]] = {
    PointEstimate: {
        "topics": (_DISTRIBUTIONS, "topics", "words"),
        "doc_topic_prior": (_POSITIVE, "sources"),
        "head_params": dict,
        "transform?": (_DISTRIBUTIONS, "classes", "topics", "sources"),
        "damping": (Values(low=0, high=1),),
        "word_weights?": (_AMOUNTS, "words"),
        "n_steps": (Values("is past the limit of 100,000", "iu", 0, 100_000),),
        "calibration": Calibration,
        "empty_logits?": (_NUMBERS, "scores"),
        "class_prior?": (_AMOUNTS, "classes"),
        **dict.fromkeys(("prevalence_params?", "passage_params?", "content_params?"), dict),
    },
    Fit: {
        "class_topics": (_NUMBERS, "classes or 1", "topics"),
        "history": list,
        "converged": (Values(kinds="b"),),
        "chosen": dict,
        "extras": dict,
        "posterior?": Posterior,
        "sample?": EstimationSample,
        "seen?": TrainingRecord,
        "texts?": (Values(kinds="u"), "texts"),
        "without_covariates?": PointEstimate,
        "support?": (_SCORES, "topics"),
        "is_theme?": (Values(kinds="b"), "topics"),
    },
    Calibration: {
        "scale": (Values(low=-1e30, high=1e30),),
        "length_power": (Values(low=-10, high=10),),
        "offsets?": (_NUMBERS, "classes"),
        "thresholds?": (_NUMBERS, "classes"),
    },
    EncoderRecord: {"name?": str, "revision?": str, "sample_vectors": (_NUMBERS, "texts", "width")},
    Posterior: {
        "words": (_WORDS, "kept words"),
        "draws": dict,
        "stats": dict,
        "source": str,
        "program_axes?": dict,
        "is_symmetric": bool,
    },
    TrainingRecord: {
        "fingerprints": (Values(kinds="u"), "documents"),
        "n_duplicates": (_WHOLE,),
        "n_disagreeing": (_WHOLE,),
        "clique_share": (Values(low=0, high=1),),
        "common_words?": (_WORDS, "common words"),
        "common_fingerprints?": (Values(kinds="u"), "common documents"),
    },
    EstimationSample: {
        "proportions": (Values("does not sum to 1", sums_to_1_over=1), "documents", "topics"),
        "targets": (Values(kinds="if"), "documents", ...),
        "members": (Values(kinds="b"), "documents", "classes"),
        "weights": (_POSITIVE, "documents"),
        "clusters": (Values(kinds="i"), "documents"),
        "fingerprints": (Values(kinds="u"), "documents"),
        "logits": (Values(kinds="f"), "documents", "columns"),
        "rows?": (_WHOLE, "documents"),
        "blocks?": (_WHOLE, "documents"),
        "words": WordEvidence,
        "reading?": ShareReading,
        "loss": (_SCORES,),
        "baseline_loss": (_SCORES,),
        "accuracy?": (_CHANCES,),
        "p_value": (_CHANCES,),
    },
    ShareReading: {
        "lengths": (Values(low=1), "documents"),
        "token_covariance": (_NUMBERS, "topics", "topics"),
        "top_words": (_WORDS, "topics", "ranks"),
        "top_probabilities": (_NUMBERS, "topics", "ranks"),
    },
    WordEvidence: {
        "columns": (_WORDS, "classes", "candidates"),
        **dict.fromkeys(("inside", "outside", "p_values"), (_CHANCES, "classes", "candidates")),
    },
    HeldOut: {
        "n_documents": (Values(kinds="iu", low=1),),
        "classes?": (_ANYTHING, "classes"),
        "confusion?": (_AMOUNTS, "classes", "classes"),
        **dict.fromkeys(("bin_confidence?", "bin_accuracy?", "bin_sizes?"), (_AMOUNTS, "bins")),
    },
    Measure: dict.fromkeys(("value", "low", "high", "baseline?", "naive"), (_SCORES,)),
}


def check_blocks(fields: dict[str, Any], file_size: int) -> None:
    """Refuse sizes for which `DiscModel` would build a T that is far larger than the file."""
    if not isinstance(fields.get("topic_transform", BlockTransform()), BlockTransform):
        names = ("n_classes", "n_class_topics", "n_shared_topics")
        shape = BlockMap(*(int(fields[name]) for name in names)).shape
        require(math.prod(shape) <= _SPARE_BLOCK_CELLS + file_size, "T is larger than the file")


def check_estimator(estimator: Any) -> None:
    """Raise a ValueError that names the first part of a fitted estimator that is out of line."""
    learned = vars(estimator)
    require(estimator.__sklearn_is_fitted__(), "it holds no fitted model")
    require(isinstance(learned.get("columns_", {}), dict), "columns_ is not a dict")
    if (held_out := learned.get("held_out_")) is not None:
        _check("held_out_", held_out, HeldOut, {})
        require(held_out.measures, "its held-out scores are empty")
        for measure in held_out.measures:
            _check("a held-out measure", measure, Measure, {})
        if held_out.confusion is not None:
            _check("the held-out accuracy", held_out.accuracy, (_CHANCES,), {})
            require(all(each is not None for each in vars(held_out).values()), "a score is lost")
    if "estimator_" in learned:
        require(isinstance(estimator.tokeniser_, BaseTokeniser), "it has no tokeniser")
        words = estimator.estimator_.vocabulary_
        require(words is not None and len(set(words)) == len(words), "its words are not distinct")
        hidden = learned.get("function_words_", np.array([]))
        require(hidden.ndim == 1 and set(hidden) <= set(words), "its function words are unknown")
        if "encoder_" in learned:
            width = estimator.estimator_.model_.n_dimensions
            _check("encoder_", learned["encoder_"], EncoderRecord, {"width": width})
    if "result_" in learned:
        require(type(estimator.model_) is estimator._model_class, "its model is of another kind")
        _check_attributes(estimator, estimator.model_)
        _check_fit(estimator, estimator.model_, estimator.result_)


def _sizes(model: Model) -> Sizes:
    sizes = {"words": model.n_words, "topics": model.n_topics, "sources": model.n_source_topics}
    return sizes | {"classes": model.n_classes, "classes or 1": max(model.n_classes, 1)}


def _check_attributes(estimator: Any, model: Model) -> None:
    learned, sizes, target = vars(estimator), _sizes(model), target_of(estimator)
    require(isinstance(estimator.inference_, Inference), "it has no inference method")
    n_jobs = 1 if estimator.n_jobs is None else abs(estimator.n_jobs)
    _check("n_jobs", n_jobs, (Values(kinds="biu", low=1, high=_MOST_THREADS),), sizes)
    require(estimator.n_features_in_ == model.n_words, "n_features_in_ is not the number of words")
    for words in (estimator.vocabulary_, learned.get("feature_names_in_")):
        if words is not None:
            _check("the vocabulary", words, (_ANYTHING, "words"), sizes)
            require(all(isinstance(word, str) for word in words), "a word is not a string")
    require(get_tags(estimator).target_tags.required == bool(model.n_classes), "it has no target")
    require(target.is_consistent(), "the form of its target is unknown")
    if target.has_classes:
        _check("classes_", target.classes_, (_ANYTHING, "classes"), sizes)
        require(len(set(target.classes_.tolist())) == model.n_classes, "two classes are the same")
        shares = _POSITIVE._replace(fault=_CHANCES.fault, sums_to_1_over=0)
        _check("class_prior", estimator.result_.class_prior, (shares, "classes"), sizes)
    terms = learned["covariates_"].terms if "covariates_" in learned else ()
    require(len(terms) == model.n_covariates, "its covariates are not those of its model")
    if (factor := model.content_factor) is not None:
        found = learned["covariates_"].place_of(factor.name)
        require(
            found == (factor.first, factor.n_levels), "its content is not one of its covariates"
        )
    if "topic_names_" in learned:
        names = learned["topic_names_"]
        are_names = isinstance(names, TopicNames) and len(names.names) == model.n_topics
        require(are_names and names.shown, "its topics' names are not one for each topic")


def _check_fit(estimator: Any, model: Model, fit: Fit) -> None:
    sizes = _sizes(model)
    _check("result_", fit, Fit, sizes)
    require(all(isinstance(record, dict) for record in fit.history), "its history is not records")
    _check_sites(model.outcome, fit.head_params)
    _check_sites(model.proportions, fit.prevalence_params or {})
    _check_sites(model.emissions, fit.content_params or {})
    _check_passages(model, fit.passage_params)
    if (extra := model.topic_prior.pseudo_counts) is not None:
        _check("the prior on words", extra, (_NUMBERS, "words", "columns"), sizes)
    if (seeds := model.topic_prior.seeds) is not None:
        _check("the seed words", seeds, (_AMOUNTS, "words", "seeded"), sizes)
        require(extra is not None and sizes["seeded"] <= extra.shape[1], "its seeds have no prior")
    if fit.posterior is not None:
        for name, array in (*fit.posterior.draws.items(), *fit.posterior.stats.items()):
            axes = ("topics", "kept words") if name == "topics" else (...,)
            kept = sizes | {"kept words": len(fit.posterior.words)}
            _check(f"the draws of {name}", array, (_ANYTHING, "chains", "draws", *axes), kept)
        for name, named in (fit.posterior.program_axes or {}).items():
            drawn = fit.posterior.draws.get(name, 0)
            is_named = isinstance(named, list) and all(isinstance(x, str | None) for x in named)
            require(is_named and np.ndim(drawn) == 2 + len(named), f"the axes of {name} are lost")
    if "topic_sizes" in fit.extras and type(estimator.inference_) is VariationalEM:
        _check_stream(fit.extras, model, sizes)


def _check_passages(model: Model, params: Params | None) -> None:
    if (prior := model.passage_prior) is None:
        require(params is None, "it has values for passages that its model lacks")
        return
    require(isinstance(prior, PassagePrior) and isinstance(params, dict), "its passages are lost")
    sizes = {"topics": model.n_topics, "rows": len(prior.centre) + 1}
    _check("the centre of the vectors", np.array(prior.centre), (_NUMBERS, "dimensions"), sizes)
    rules = {SCORES: (_NUMBERS, "rows", "topics"), COUNT: (Values(low=0, high=1e12),)}
    rules |= {PULLS: rules[SCORES]} if PULLS in (params or {}) else {}
    for name, rule in rules.items():
        _check(name, (params or {}).get(name), rule, sizes)


def _check_sites(part: Part, params: Params) -> None:
    require(part.shapes or not params, "it has values for sites that its model lacks")
    for name, wanted in part.shapes.items():
        require(name in params, f"it has no value for the site {name!r}")
        for value, site in zip(*map(jax.tree.leaves, (params[name], wanted)), strict=True):
            sizes = {str(size): size for size in site.shape}
            _check(f"the site {name!r}", value, (_NUMBERS, *map(str, site.shape)), sizes)


def _check_stream(memory: dict[str, Any], model: Model, sizes: Sizes) -> None:
    """What `partial_fit` left in `Fit.extras`, and would go on from."""
    wanted: dict[str, Any] = {
        "n_tokens": (_AMOUNTS,),
        "topic_sizes": (_AMOUNTS, "topics"),
        "usage": (_AMOUNTS, "classes or 1", "topics"),
    }
    if model.n_classes or "class_sizes" in memory:
        wanted["class_sizes"] = (_AMOUNTS, "classes")
    if model.outcome.is_one_class:
        wanted["labels"] = (_WHOLE._replace(high="classes"), "documents")
        wanted["weights"] = (_AMOUNTS, "documents")
        wanted["assignment"] = (_AMOUNTS, "documents", "topics")
    if needs_sample(model):
        wanted |= {
            "n_documents": (_AMOUNTS,),
            "sample_keys": (_NUMBERS, "sampled"),
            "sample_counts": (_AMOUNTS, "sampled", "sources"),
            "sample_labels": (Values(kinds="if", finite=False), "sampled", ...),
            "sample_weights": (_AMOUNTS, "sampled"),
        }
        if model.n_covariates:
            wanted["sample_covariates"] = (_NUMBERS, "sampled", "covariates")
    sums = {
        "transform_counts": (_AMOUNTS, "classes", "topics", "sources"),
        "level_counts": (_AMOUNTS, "levels", "topics", "words"),
        "passage_sums": (_NUMBERS, "rows", "topics"),
    }
    wanted |= {name: rule for name, rule in sums.items() if name in memory}
    n_levels = model.content_factor.n_levels if model.content_factor else 0
    sizes |= {"covariates": model.n_covariates, "levels": n_levels}
    sizes["rows"] = (model.n_dimensions or -1) + 1
    for name, rule in wanted.items():
        _check(f"the stream's {name}", memory.get(name), rule, sizes)


def _check(name: str, value: Any, rule: Any, sizes: Sizes) -> None:
    """Check `value` by a rule of the kind in `_FIELDS`. `sizes` gains the axes that it lacked."""
    if isinstance(rule, tuple):
        _check_array(name, value, rule[0], rule[1:], sizes)
        return
    require(isinstance(value, rule), f"{name} is not a {rule.__name__}")
    own_sizes = dict(sizes)
    for kind in rule.__mro__:
        for field, inner in _FIELDS.get(kind, {}).items():
            item = getattr(value, field.rstrip("?"))
            if item is not None or not field.endswith("?"):
                _check(f"{name}.{field.rstrip('?')}", item, inner, own_sizes)


def _check_array(name: str, value: Any, values: Values, axes: tuple, sizes: Sizes) -> None:
    require(isinstance(value, np.ndarray) or not axes, f"{name} is not an array")
    array, named = np.asarray(value), [axis for axis in axes if axis is not ...]
    for axis, size in zip(named, array.shape, strict=False):
        sizes.setdefault(axis, size)
    shape = (*map(sizes.get, named), *(array.shape[len(named) :] if ... in axes else ()))
    require(array.shape == shape, f"{name} has shape {array.shape}, where {shape} is expected")
    require(array.dtype.kind in values.kinds, f"{name} has the wrong type")
    if values is _ANYTHING:
        return
    require(not values.finite or np.isfinite(array).all(), f"{name} is not finite")
    high = sizes[values.high] - 1 if isinstance(values.high, str) else values.high
    # As NumPy's floats, the limits are not rounded to the array's type.
    is_off = ((array < np.float64(values.low)) | (array > np.float64(high))).any()
    if values.sums_to_1_over is not None:
        is_off |= np.abs(array.sum(values.sums_to_1_over, np.float64) - 1).max() > _ROUNDING
    require(not is_off, f"{name} {values.fault}")
