"""The only classes, beside the estimators, that a model file can name. Their names are format."""

from topyro.corpus.covariates import Covariates
from topyro.diagnostics.agreement import HeldOut, Measure, Measured
from topyro.inference.gibbs.method import Gibbs
from topyro.inference.monte_carlo_em.method import MonteCarloEM
from topyro.inference.nuts.method import NUTS
from topyro.inference.prediction_constrained.method import PredictionConstrained
from topyro.inference.records import EstimationSample, TrainingRecord, WordEvidence
from topyro.inference.results import Calibration, Fit, PointEstimate, Posterior
from topyro.inference.svi.method import SVI
from topyro.inference.variational_em.method import VariationalEM
from topyro.models.heads.linear import SoftmaxHead, UnitSphereHead
from topyro.models.heads.mixture import GaussianMixtureHead
from topyro.models.priors.prevalence import DirichletRegression
from topyro.models.priors.steering import Steering
from topyro.models.responses import Bernoulli, Normal, Ordinal
from topyro.models.specs import DiscModel, LogisticModel
from topyro.models.transforms import (
    BlockTransform,
    DirichletTransform,
    FixedTransform,
    LearnedTransform,
)
from topyro.text.phrases import PhraseTokeniser
from topyro.text.tokeniser import Tokeniser
from topyro.text.topic_names import TopicNames

_CLASSES: list[type] = [
    Bernoulli,
    BlockTransform,
    Calibration,
    Covariates,
    DirichletRegression,
    DirichletTransform,
    DiscModel,
    EstimationSample,
    Fit,
    FixedTransform,
    GaussianMixtureHead,
    Gibbs,
    HeldOut,
    LearnedTransform,
    LogisticModel,
    Measure,
    Measured,
    MonteCarloEM,
    NUTS,
    Normal,
    Ordinal,
    PhraseTokeniser,
    PointEstimate,
    Posterior,
    PredictionConstrained,
    SoftmaxHead,
    Steering,
    SVI,
    Tokeniser,
    TopicNames,
    TrainingRecord,
    UnitSphereHead,
    VariationalEM,
    WordEvidence,
]

BUILT_INS = {kind.__name__: kind for kind in _CLASSES}
ESTIMATOR_NAMES = ("DiscLDA", "LDA", "LogisticLDA", "SupervisedLDA", "TextModel")
