"""Checks that the parts of a loaded model fit one another, so that predicting cannot misread."""

import math
from numbers import Integral
from typing import Any

import jax
import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from topyro.evaluation.scores import HeldOut
from topyro.inference.records import EstimationSample, ShareReading, TrainingRecord, WordEvidence
from topyro.inference.results import Calibration, Fit, Inference, Posterior
from topyro.inference.variational_em.method import VariationalEM
from topyro.kernels.topic_maps import BlockMap
from topyro.models.model import Model
from topyro.models.options import check_number, check_whole
from topyro.models.parts.outcome import Outcome
from topyro.models.parts.part import Part
from topyro.models.transforms import BlockTransform
from topyro.storage.problems import require
from topyro.targets import target_of
from topyro.text.base import BaseTokeniser
from topyro.text.topic_names import TopicNames

# A user's T may be smaller than the blocks, so this many cells need no counterpart in the file.
_SPARE_BLOCK_CELLS = 2**25
_MOST_THREADS = 4096
_MOST_STEPS = 100_000
_ROUNDING = 1e-2


def check_blocks(fields: dict[str, Any], file_size: int) -> None:
    """Refuse sizes for which `DiscModel` would build a T that is far larger than the file."""
    if not isinstance(fields.get("topic_transform", BlockTransform()), BlockTransform):
        names = ("n_classes", "n_class_topics", "n_shared_topics")
        shape = BlockMap(*(int(fields[name]) for name in names)).shape
        require(math.prod(shape) <= _SPARE_BLOCK_CELLS + file_size, "T is larger than the file")


def check_estimator(estimator: Any) -> None:
    """Raise a ValueError that names the first part of a fitted estimator that is out of line."""
    require(isinstance(getattr(estimator, "columns_", {}), dict), "columns_ is not a dict")
    if getattr(estimator, "held_out_", None) is not None:
        _check_held_out(estimator.held_out_)
    if "tokeniser" in estimator.get_params(deep=False):
        require(isinstance(estimator.tokeniser_, BaseTokeniser), "it has no tokeniser")
        words = estimator.estimator_.vocabulary_
        require(words is not None and len(set(words)) == len(words), "its words are not distinct")
        hidden = getattr(estimator, "function_words_", np.array([]))
        require(hidden.ndim == 1 and set(hidden) <= set(words), "its function words are unknown")
        return
    model, fit = estimator.model_, estimator.result_
    require(type(model) is estimator._model_class, "its model is of another estimator")
    require(isinstance(fit, Fit), "it has no fit")
    require(isinstance(estimator.inference_, Inference), "it has no inference method")
    n_jobs = 1 if estimator.n_jobs is None else estimator.n_jobs
    require(
        isinstance(n_jobs, Integral) and 0 < abs(int(n_jobs)) <= _MOST_THREADS, "n_jobs is invalid"
    )
    _check_columns(estimator, model)
    _check_fit(model, fit)
    require((type(model.outcome) is Outcome) == (model.n_classes == 0), "plain LDA has classes")
    require(get_tags(estimator).target_tags.required == bool(model.n_classes), "it has no target")
    if is_classifier(estimator):
        _check_classes(estimator.classes_, model, fit)
    _check_sites(model.outcome, fit.head_params)
    _check_variant(estimator, model, fit)
    if "topic_sizes" in fit.extras and type(estimator.inference_) is VariationalEM:
        _check_stream(fit.extras, model)
    if fit.posterior is not None:
        _check_posterior(fit.posterior, model)
    if "topic_names_" in vars(estimator):
        _check_names(estimator.topic_names_, model)
    if fit.seen is not None:
        _check_seen(fit.seen, model)
    if fit.sample is not None:
        _check_sample(fit.sample, model)
        _check_word_evidence(fit.sample.words, model)


def _check_names(names: Any, model: Model) -> None:
    are_names = isinstance(names, TopicNames) and len(names.names) == model.n_topics
    require(are_names and bool(names.shown), "its topics' names are not one for each topic")


def _check_columns(estimator: Any, model: Model) -> None:
    require(estimator.n_features_in_ == model.n_words, "n_features_in_ is not the number of words")
    for words in (estimator.vocabulary_, getattr(estimator, "feature_names_in_", None)):
        if words is not None:
            _check_shape("the vocabulary", words, (model.n_words,))
            require(all(isinstance(word, str) for word in words), "a word is not a string")


def _check_fit(model: Model, fit: Fit) -> None:
    _check_distributions("topics", fit.topics, (model.n_topics, model.n_words), axis=1)
    _check_numbers("doc_topic_prior", fit.doc_topic_prior, (model.n_source_topics,))
    require((fit.doc_topic_prior > 0).all(), "doc_topic_prior is not positive")
    _check_numbers("class_topics", fit.class_topics, (max(model.n_classes, 1), model.n_topics))
    if fit.transform is not None:
        shape = (model.n_classes, model.n_topics, model.n_source_topics)
        _check_distributions("T", fit.transform, shape, axis=1)
    if fit.empty_logits is not None:
        _check_numbers("empty_logits", fit.empty_logits, (len(fit.empty_logits),))
    check_number("damping", fit.damping, high=1.0, allow_low=True)
    if fit.word_weights is not None:
        _check_numbers("word_weights", fit.word_weights, (model.n_words,))
        require(fit.word_weights.min() >= 0, "word_weights is negative")
    check_whole("n_steps", fit.n_steps, 0)
    require(fit.n_steps <= _MOST_STEPS, f"n_steps is past the limit of {_MOST_STEPS:,}")
    require(isinstance(fit.calibration, Calibration), "it has no calibration")
    check_number("the calibration's scale", fit.calibration.scale, -1e30, 1e30)
    check_number("the calibration's length_power", fit.calibration.length_power, -10, 10)
    if fit.calibration.offsets is not None:
        _check_numbers("the calibration's offsets", fit.calibration.offsets, (model.n_classes,))
    require(isinstance(fit.history, list), "its history is not a list")
    tables = (fit.head_params, fit.chosen, fit.extras, *fit.history)
    require(all(isinstance(table, dict) for table in tables), "a table of its fit is not a dict")


def _check_classes(classes: Any, model: Model, fit: Fit) -> None:
    _check_shape("classes_", classes, (model.n_classes,))
    require(len(set(classes.tolist())) == len(classes), "its classes are not distinct")
    _check_distributions("class_prior", fit.class_prior, (model.n_classes,), axis=0)
    require(np.asarray(fit.class_prior).all(), "class_prior is not positive")


def _check_variant(estimator: Any, model: Model, fit: Fit) -> None:
    """What tags, covariates and seed words add."""
    if (thresholds := fit.calibration.thresholds) is not None:
        _check_numbers("the thresholds", thresholds, (model.n_classes,))
    require(target_of(estimator).is_consistent(), "the form of its target is unknown")
    terms = getattr(getattr(estimator, "covariates_", None), "terms", ())
    require(len(terms) == model.n_covariates, "its covariates are not those of its model")
    _check_sites(model.proportions, fit.prevalence_params or {})
    require(bool(fit.prevalence_params) == bool(model.proportions.shapes), "its prevalence is off")
    if (blind := fit.without_covariates) is not None:
        _check_distributions(
            "the topics without covariates", blind.topics, fit.topics.shape, axis=1
        )
        _check_numbers("the prior without covariates", blind.doc_topic_prior, (model.n_topics,))
        check_whole("n_steps", blind.n_steps, 0)
        require(blind.n_steps <= _MOST_STEPS, f"n_steps is past the limit of {_MOST_STEPS:,}")
    if (extra := model.topic_prior.pseudo_counts) is not None:
        _check_numbers("the prior on words", extra, (model.n_words, np.shape(extra)[-1]))


def _check_sites(part: Part, params: Any) -> None:
    for name, wanted in part.shapes.items():
        require(name in params, f"it has no value for the head's site {name!r}")
        for value, site in zip(*map(jax.tree.leaves, (params[name], wanted)), strict=True):
            _check_numbers(f"the head's site {name!r}", np.asarray(value), site.shape)


def _check_stream(memory: dict[str, Any], model: Model) -> None:
    """What `partial_fit` left in `Fit.extras`, and would go on from."""
    shapes: dict[str, tuple[int, ...]] = {
        "n_tokens": (),
        "topic_sizes": (model.n_topics,),
        "usage": (max(model.n_classes, 1), model.n_topics),
    }
    if model.n_classes:
        shapes["class_sizes"] = (model.n_classes,)
    if model.outcome.shapes:
        n = len(memory.get("labels", ()))
        shapes |= {"labels": (n,), "weights": (n,), "assignment": (n, model.n_topics)}
    for name, shape in shapes.items():
        _check_numbers(f"the stream's {name}", memory.get(name), shape)
        require((memory[name] >= 0).all(), f"the stream's {name} is negative")
    if "labels" in shapes:
        labels = memory["labels"]
        are_classes = labels.dtype.kind in "iu" and (labels < model.n_classes).all()
        require(are_classes, "the stream's labels are not among the classes")


def _check_posterior(posterior: Any, model: Model) -> None:
    require(isinstance(posterior, Posterior), "its posterior holds no draws")
    words, arrays = posterior.words, [*posterior.draws.values(), *posterior.stats.values()]
    are_ids = words.ndim == 1 and words.dtype.kind in "iu"
    require(are_ids and ((words >= 0) & (words < model.n_words)).all(), "its draws' words are off")
    require(all(array.ndim >= 2 for array in arrays), "its draws are not chains x draws")
    if "topics" in posterior.draws:
        topics = posterior.draws["topics"]
        _check_shape("the draws of topics", topics, (*topics.shape[:2], model.n_topics, len(words)))


def _check_seen(seen: Any, model: Model) -> None:
    require(isinstance(seen, TrainingRecord), "its record of the training documents is not one")
    _check_numbers("the training fingerprints", seen.fingerprints, (np.size(seen.fingerprints),))
    require(seen.fingerprints.dtype == np.uint64, "the training fingerprints are not 64 bits")
    check_whole("the number of copies", seen.n_duplicates, 0)
    check_whole("the number of copies that disagree", seen.n_disagreeing, 0)
    check_number("the share in cliques", seen.clique_share, high=1.0, allow_low=True)
    if (words := seen.common_words) is not None:
        for array, kind in ((words, "i"), (seen.common_fingerprints, "u")):
            _check_numbers("the record of common words", array, (np.size(array),))
            require(array.dtype.kind == kind, "the record of common words has the wrong type")
        require(((words >= 0) & (words < model.n_words)).all(), "its common words are off")


def _check_sample(sample: Any, model: Model) -> None:
    require(isinstance(sample, EstimationSample), "its estimation sample is not one")
    n = np.size(sample.weights)
    require(n > 0, "its estimation sample is empty")
    _check_numbers("the sample's proportions", sample.proportions, (n, model.n_topics))
    error = np.abs(sample.proportions.sum(axis=1, dtype=float) - 1).max()
    require(error <= _ROUNDING, "the sample's proportions do not sum to 1")
    if sample.rows is not None:
        _check_numbers("the sample's rows", sample.rows, (n,))
        require(sample.rows.dtype.kind == "i" and sample.rows.min() >= 0, "its rows are off")
    if sample.reading is not None:
        _check_reading(sample.reading, n, model)
    for name, shape, kinds in (
        ("weights", (n,), "f"),
        ("clusters", (n,), "i"),
        ("fingerprints", (n,), "u"),
        ("members", (n, model.n_classes), "b"),
        ("targets", (n, *np.shape(sample.targets)[1:2]), "if"),
        ("logits", (n, *np.shape(sample.logits)[-1:]), "f"),
    ):
        array = getattr(sample, name)
        _check_numbers(f"the sample's {name}", array, shape)
        require(array.dtype.kind in kinds, f"the sample's {name} have the wrong type")
    require(sample.weights.min() > 0, "the sample's weights are not positive")
    scores = (sample.loss, sample.baseline_loss, sample.p_value)
    require(all(isinstance(score, float) for score in scores), "the sample's scores are no numbers")
    require(not (sample.p_value < 0 or sample.p_value > 1), "the sample's p-value is invalid")
    if sample.accuracy is not None:
        check_number("the sample's accuracy", sample.accuracy, high=1.0 + _ROUNDING, allow_low=True)


def _check_reading(reading: Any, n: int, model: Model) -> None:
    require(isinstance(reading, ShareReading), "the sample's reading is not one")
    words, shape = reading.top_words, (model.n_topics, *np.shape(reading.top_words)[-1:])
    _check_numbers("the sample's lengths", reading.lengths, (n,))
    _check_numbers("the sample's covariance", reading.token_covariance, (model.n_topics,) * 2)
    _check_numbers("the sample's top words", words, shape)
    _check_numbers("the sample's top probabilities", reading.top_probabilities, shape)
    are_ids = words.dtype.kind == "i" and ((words >= 0) & (words < model.n_words)).all()
    require(are_ids and reading.lengths.min() >= 1, "the sample's reading is out of range")


def _check_word_evidence(words: Any, model: Model) -> None:
    require(isinstance(words, WordEvidence), "its sample has no evidence on words")
    columns, shape = words.columns, (model.n_classes, *np.shape(words.columns)[-1:])
    _check_shape("the sample's words", columns, shape)
    are_ids = columns.dtype.kind == "i" and ((columns >= 0) & (columns < model.n_words)).all()
    require(are_ids, "the sample's words are not in the vocabulary")
    for values in (words.inside, words.outside, words.p_values):
        _check_shape("the evidence on words", values, shape)
        are_shares = values.dtype.kind == "f" and not ((values < 0) | (values > 1.01)).any()
        require(are_shares, "the evidence on words does not hold probabilities")


def _check_held_out(held_out: HeldOut) -> None:
    require(len(held_out.measures) > 0, "its held-out scores are empty")
    check_whole("the number of held-out documents", held_out.n_documents)
    for measure in held_out.measures:
        numbers = (measure.value, measure.low, measure.high, measure.baseline, measure.naive)
        require(all(isinstance(each, float) for each in numbers), "a held-out measure is no number")
    if held_out.confusion is None:
        return
    for name in ("accuracy", "accuracy_low", "accuracy_high", "baseline_accuracy"):
        share = getattr(held_out, name)
        check_number(f"the held-out {name}", share, high=1.0 + _ROUNDING, allow_low=True)
    _check_shape("the held-out classes", held_out.classes, (len(held_out.classes),))
    _check_numbers("the held-out confusion", held_out.confusion, (len(held_out.classes),) * 2)
    for values in (held_out.bin_confidence, held_out.bin_accuracy, held_out.bin_sizes):
        _check_numbers("a held-out bin", values, (len(held_out.bin_sizes),))


def _check_shape(name: str, array: Any, shape: tuple[int, ...]) -> None:
    require(isinstance(array, np.ndarray), f"{name} is not an array")
    require(array.shape == shape, f"{name} has shape {array.shape}, where {shape} is expected")


def _check_numbers(name: str, array: Any, shape: tuple[int, ...]) -> None:
    _check_shape(name, array, shape)
    require(array.dtype.kind in "biuf" and np.isfinite(array).all(), f"{name} is not finite")


def _check_distributions(name: str, array: Any, shape: tuple[int, ...], axis: int) -> None:
    _check_numbers(name, array, shape)
    error = np.abs(array.sum(axis=axis, dtype=np.float64) - 1).max()
    require(array.min() >= 0 and error <= _ROUNDING, f"{name} does not hold probabilities")
