"""Version 2 added findings, responses, covariates and seed words, and took nothing away."""

from topyro.storage.migrations.steps import Step, add_fields, record

_NO_STEERING = record(
    "Steering",
    pseudo_counts=None,
    n_seeded=0,
    start=None,
    usage=None,
    seeds=None,
    shaped_start=None,
)

STEPS: list[Step] = [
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
