"""Version 3 has names of its own, where earlier versions had those of Python classes.

Steps run in order, so those after the first go by the new names.
"""

from topyro.storage.migrations.steps import Step, rename_classes

_NAMES = {
    "Bernoulli": "bernoulli_response",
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
    "Normal": "normal_response",
    "Ordinal": "ordinal_response",
    "PhraseTokeniser": "phrase_tokeniser",
    "PointEstimate": "point_estimate",
    "Posterior": "posterior",
    "PredictionConstrained": "prediction_constrained",
    "SVI": "svi",
    "SoftmaxHead": "softmax_head",
    "Steering": "steering",
    "SupervisedLDA": "supervised_lda",
    "TextModel": "text_model",
    "Tokeniser": "tokeniser",
    "TopicNames": "topic_names",
    "TrainingRecord": "training_record",
    "UnitSphereHead": "unit_sphere_head",
    "VariationalEM": "variational_em",
    "WordEvidence": "word_evidence",
}

STEPS: list[Step] = [
    rename_classes(**_NAMES),
]
