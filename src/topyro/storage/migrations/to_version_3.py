"""Version 3 has names of its own, where earlier versions had those of Python classes.

Steps run in order, so those after the first go by the new names.
"""

from topyro.storage.migrations.steps import (
    Json,
    Step,
    add_fields,
    drop_fields,
    record,
    rename_classes,
    rename_fields,
    rewrite,
    rewrite_fields,
)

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
    return learned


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


STEPS: list[Step] = [
    rename_classes(**_NAMES),
    _own_output_by_role,
    rewrite_fields("fit", _with_validation_scores),
    add_fields("estimation_sample", rows=None, reading=None),
    rename_fields("logistic_model", steering="topic_prior"),
    rename_fields("disc_model", steering="topic_prior"),
    rename_fields("topic_prior", usage="allowed"),
    drop_fields("topic_prior", "shaped_start"),
    rewrite(("held_out", "measured"), _one_record_of_scores),
    rewrite_fields("text_model", _with_old_tokenising, "learned"),
    rename_fields("training_record", n_copies="n_duplicates"),
    add_fields("training_record", clique_share=0.0, common_words=None, common_fingerprints=None),
]
