"""Upgrades of a model file's JSON, one version at a time. None may import a stored class.

A step is a pure function from a file's JSON to newer JSON.

An object is `{"type": "object", "class": ..., "fields": {...}}`, and an estimator has `learned`
too. Values stay encoded: an array is a reference, which can be moved or dropped but not copied.
"""

from collections.abc import Callable, Iterable
from typing import Any

Json = dict[str, Any]
Step = Callable[[Json], Json]


def record(name: str, /, **fields: Any) -> Json:
    """An object of the class `name`."""
    return {"type": "object", "class": name, "fields": fields}


def rewrite(names: str | Iterable[str], change: Callable[[Json], Any]) -> Step:
    """Replace each object of these classes with `change(object)`, innermost first.

    `change` is given a copy, which it may edit and return.
    """
    wanted = [names] if isinstance(names, str) else list(names)

    def step(value: Any) -> Any:
        if isinstance(value, list):
            return [item if isinstance(item, str) else step(item) for item in value]
        if not isinstance(value, dict):
            return value
        copy = {key: step(item) for key, item in value.items()}
        return change(copy) if copy.get("class") in wanted else copy

    return step


def rewrite_fields(name: str, change: Callable[[Json], Json], section: str = "fields") -> Step:
    """Replace the fields of each such object, or with `section="learned"` those attributes."""
    return rewrite(name, lambda value: value | {section: change(value[section])})


def rename_classes(**new_names: str) -> Step:
    return rewrite(new_names, lambda value: value | {"class": new_names[value["class"]]})


def rename_fields(name: str, /, **new_names: str) -> Step:
    """For example, `rename_fields("fit", old="new")`."""
    return rewrite_fields(
        name, lambda fields: {new_names.get(key, key): item for key, item in fields.items()}
    )


def add_fields(name: str, /, **values: Any) -> Step:
    """Give each such object the fields that it lacks, with values that keep its behaviour."""
    return rewrite_fields(name, lambda fields: values | fields)


def drop_fields(name: str, *dropped: str) -> Step:
    return rewrite_fields(
        name, lambda fields: {key: item for key, item in fields.items() if key not in dropped}
    )


_NO_STEERING = record(
    "Steering",
    pseudo_counts=None,
    n_seeded=0,
    start=None,
    usage=None,
    seeds=None,
    shaped_start=None,
)

# Version 2 added findings, responses, covariates and seed words, and took nothing away.
_TO_VERSION_2: list[Step] = [
    add_fields("LDA", init=None, prevalence=None, seed_words=None),
    add_fields("LogisticLDA", init=None, prevalence=None, response=None, seed_words=None),
    add_fields("DiscLDA", init=None),
    add_fields(
        "LogisticModel", n_covariates=0, prevalence=None, response=None, steering=_NO_STEERING
    ),
    add_fields("DiscModel", steering=_NO_STEERING),
    add_fields(
        "Fit",
        empty_logits=None,
        prevalence_params=None,
        sample=None,
        seen=None,
        without_covariates=None,
    ),
    add_fields("Calibration", thresholds=None),
    add_fields("HeldOut", measures={"type": "tuple", "items": []}),
    add_fields("PredictionConstrained", estimation_share=0.2, seeding="nmf", sharded=False),
    add_fields("VariationalEM", seeding="noise"),
]

# Version 3 has names of its own, where earlier versions had those of Python classes.
_NAMES = {
    "Bernoulli": "tags_response",
    "BlockTransform": "block_transform",
    "Calibration": "calibration",
    "Covariates": "covariates",
    "DirichletRegression": "dirichlet_regression",
    "DirichletTransform": "dirichlet_transform",
    "DiscLDA": "disc_lda",
    "DiscModel": "disc_model",
    "EstimationSample": "estimation_sample",
    "Fit": "fit",
    "FixedTransform": "fixed_transform",
    "GaussianMixtureHead": "gaussian_mixture_head",
    "Gibbs": "gibbs",
    "HeldOut": "held_out",
    "LDA": "lda",
    "LearnedTransform": "learned_transform",
    "LogisticLDA": "logistic_lda",
    "LogisticModel": "logistic_model",
    "Measure": "measure",
    "Measured": "measured",
    "MonteCarloEM": "monte_carlo_em",
    "NUTS": "nuts",
    "Normal": "number_response",
    "Ordinal": "ordinal_response",
    "PhraseTokeniser": "phrase_tokeniser",
    "PointEstimate": "point_estimate",
    "Posterior": "posterior",
    "PredictionConstrained": "prediction_constrained",
    "SVI": "svi",
    "SoftmaxHead": "softmax_head",
    "Steering": "topic_prior",
    "SupervisedLDA": "supervised_lda",
    "TextModel": "text_model",
    "Tokeniser": "tokeniser",
    "TopicNames": "topic_names",
    "TrainingRecord": "training_record",
    "UnitSphereHead": "unit_sphere_head",
    "VariationalEM": "variational_em",
    "WordEvidence": "word_evidence",
}

_OF_CLASSES = ("classes", "confusion", "bin_confidence", "bin_accuracy", "bin_sizes")


def _one_record_of_scores(scores: Json) -> Json:
    """Accuracy becomes a measure like the others."""
    old = scores["fields"]
    measures = list(old["measures"]["items"])
    if scores["class"] == "held_out":
        accuracy = record(
            "measure",
            name="accuracy",
            value=old["accuracy"],
            low=old["accuracy_low"],
            high=old["accuracy_high"],
            baseline=old["baseline_accuracy"],
            baseline_name="linear SVM",
            naive=old["majority_accuracy"],
            naive_name="majority class",
            lower_is_better=False,
        )
        measures.append(accuracy)
    return record(
        "held_out",
        n_documents=old["n_documents"],
        measures={"type": "tuple", "items": measures},
        **{name: old.get(name) for name in _OF_CLASSES},
    )


def _with_old_tokenising(learned: Json) -> Json:
    """The fitted tokeniser cuts texts as it did. The argument, for a new fit, has the defaults."""
    for name in ("tokeniser", "phrase_tokeniser"):
        learned = add_fields(name, mask=False, merge_spellings=False)(learned)
    return rewrite_fields("phrase_tokeniser", _without_long_words)(learned)


def _without_long_words(fields: Json) -> Json:
    if fields.get("char_ngrams") is not None or fields.get("tokeniser") is not None:
        return fields
    return fields | {"char_ngrams": {"type": "tuple", "items": [1, 2]}}


def _with_validation_scores(fit: Json) -> Json:
    """The scores that chose the settings went by the name of those on documents set aside."""
    names = {"held_out_loss": "validation_loss", "held_out_accuracy": "validation_accuracy"}
    for table in (fit["chosen"], *fit["history"]):
        table["items"] = [[names.get(key, key), value] for key, value in table["items"]]
    return fit


def _own_output_by_role(manifest: Json) -> Json:
    """There was one output: that of a fixed T if the model has a T, and else that of a head."""
    output, learned = manifest["own_part_output"], manifest["model"]["learned"]
    model = learned.get("estimator_", manifest["model"])["learned"]["model_"]
    role = "topic_transform" if model["class"] == "disc_model" else "head"
    items = [] if output is None else [[role, output]]
    return manifest | {"own_part_output": {"type": "dict", "items": items}}


# Steps run in order, so those after the first go by the new names.
_TO_VERSION_3: list[Step] = [
    rename_classes(**_NAMES),
    _own_output_by_role,
    rewrite_fields("fit", _with_validation_scores),
    add_fields("estimation_sample", rows=None, blocks=None, reading=None),
    rename_fields("logistic_model", steering="topic_prior"),
    rename_fields("disc_model", steering="topic_prior"),
    rename_fields("topic_prior", usage="allowed"),
    drop_fields("topic_prior", "shaped_start"),
    rewrite(("held_out", "measured"), _one_record_of_scores),
    rewrite_fields("text_model", _with_old_tokenising, "learned"),
    *(add_fields(name, passage_prior=None) for name in ("logistic_model", "disc_model")),
    *(add_fields(name, passage_params=None) for name in ("fit", "point_estimate")),
    *(add_fields(name, content=None) for name in ("lda", "logistic_lda", "supervised_lda")),
    add_fields("logistic_model", content_factor=None),
    *(add_fields(name, content_params=None) for name in ("fit", "point_estimate")),
    add_fields("text_model", encoder=None),
    add_fields("topic_prior", means=None),
    rename_fields("training_record", n_copies="n_duplicates"),
    add_fields("training_record", clique_share=0.0, common_words=None, common_fingerprints=None),
    add_fields("gibbs", program=None),
    add_fields("posterior", program_axes=None, is_symmetric=True),
    add_fields("fit", support=None, is_theme=None, texts=None),
    add_fields("disc_lda", prevalence=None, seed_words=None),
    add_fields("disc_model", prevalence=None, n_covariates=0),
]

_STEPS_FROM = {1: _TO_VERSION_2, 2: _TO_VERSION_3}

FORMAT_VERSION = max(_STEPS_FROM) + 1


def upgrade(manifest: Json) -> Json:
    """`manifest` as the present version would have written it. The argument is not changed."""
    for version in range(manifest["format_version"], FORMAT_VERSION):
        for step in _STEPS_FROM[version]:
            manifest = step(manifest)
    return manifest | {"format_version": FORMAT_VERSION}
