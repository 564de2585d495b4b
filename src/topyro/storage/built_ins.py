"""The only classes that a model file can name, under the format's own names for them.

A class can be renamed or moved freely. A change to a name here, or to a class's fields, needs a
step in `migrations.py`.
"""

from topyro.corpus.covariates import Covariates
from topyro.evaluation.scores import HeldOut, Measure
from topyro.inference.gibbs.method import Gibbs
from topyro.inference.monte_carlo_em.method import MonteCarloEM
from topyro.inference.nuts.method import NUTS
from topyro.inference.prediction_constrained.method import PredictionConstrained
from topyro.inference.records import EstimationSample, ShareReading, TrainingRecord, WordEvidence
from topyro.inference.results import Calibration, Fit, PointEstimate, Posterior
from topyro.inference.svi.method import SVI
from topyro.inference.themes.method import CollapsedVB
from topyro.inference.variational_em.method import VariationalEM
from topyro.models.heads.linear import SoftmaxHead, UnitSphereHead
from topyro.models.heads.mixture import GaussianMixtureHead
from topyro.models.parts.content import ContentFactor
from topyro.models.parts.emissions import TopicPrior
from topyro.models.parts.logistic_normal import LogisticNormal
from topyro.models.parts.passages import PassagePrior
from topyro.models.parts.proportions import DirichletRegression
from topyro.models.specs import DiscModel, LogisticModel
from topyro.models.transforms import (
    BlockTransform,
    DirichletTransform,
    FixedTransform,
    LearnedTransform,
)
from topyro.targets import KINDS
from topyro.text.encoders import EncoderRecord
from topyro.text.phrases import PhraseTokeniser
from topyro.text.tokeniser import Tokeniser
from topyro.text.topic_names import TopicNames

BUILT_INS: dict[str, type] = {
    "block_transform": BlockTransform,
    "calibration": Calibration,
    "content_factor": ContentFactor,
    "covariates": Covariates,
    "dirichlet_regression": DirichletRegression,
    "dirichlet_transform": DirichletTransform,
    "disc_model": DiscModel,
    "encoder_record": EncoderRecord,
    "estimation_sample": EstimationSample,
    "fit": Fit,
    "fixed_transform": FixedTransform,
    "gaussian_mixture_head": GaussianMixtureHead,
    "gibbs": Gibbs,
    "held_out": HeldOut,
    "learned_transform": LearnedTransform,
    "logistic_model": LogisticModel,
    "logistic_normal": LogisticNormal,
    "measure": Measure,
    "monte_carlo_em": MonteCarloEM,
    "nuts": NUTS,
    "passage_prior": PassagePrior,
    "phrase_tokeniser": PhraseTokeniser,
    "point_estimate": PointEstimate,
    "posterior": Posterior,
    "prediction_constrained": PredictionConstrained,
    "share_reading": ShareReading,
    "softmax_head": SoftmaxHead,
    "topic_prior": TopicPrior,
    "svi": SVI,
    "tokeniser": Tokeniser,
    "topic_names": TopicNames,
    "training_record": TrainingRecord,
    "unit_sphere_head": UnitSphereHead,
    "collapsed_vb": CollapsedVB,
    "variational_em": VariationalEM,
    "word_evidence": WordEvidence,
}
BUILT_INS |= {
    f"{name}_response": type(kind.default_response)
    for name, kind in KINDS.items()
    if kind.default_response is not None
}
FORMAT_NAMES = {kind: name for name, kind in BUILT_INS.items()}

# Estimators sit above this package, so they go by their public names.
ESTIMATOR_NAMES = {
    "DiscLDA": "disc_lda",
    "LDA": "lda",
    "LogisticLDA": "logistic_lda",
    "SupervisedLDA": "supervised_lda",
    "TextModel": "text_model",
}
