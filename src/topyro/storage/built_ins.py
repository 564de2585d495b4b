"""The only classes, beside the estimators, that a model file can name. Their names are format."""

from topyro.corpus.tokeniser import Tokeniser
from topyro.inference.gibbs import Gibbs
from topyro.inference.monte_carlo_em import MonteCarloEM
from topyro.inference.nuts import NUTS
from topyro.inference.prediction_constrained import PredictionConstrained
from topyro.inference.results import Calibration, Fit, Posterior
from topyro.inference.svi import SVI
from topyro.inference.variational_em import VariationalEM
from topyro.interpret.evaluation import HeldOut
from topyro.models.heads import SoftmaxHead, UnitSphereHead
from topyro.models.mixture_head import GaussianMixtureHead
from topyro.models.specs import DiscModel, LogisticModel
from topyro.models.transforms import (
    BlockTransform,
    DirichletTransform,
    FixedTransform,
    LearnedTransform,
)

_CLASSES: list[type] = [
    BlockTransform,
    Calibration,
    DirichletTransform,
    DiscModel,
    Fit,
    FixedTransform,
    GaussianMixtureHead,
    Gibbs,
    HeldOut,
    LearnedTransform,
    LogisticModel,
    MonteCarloEM,
    NUTS,
    Posterior,
    PredictionConstrained,
    SoftmaxHead,
    SVI,
    Tokeniser,
    UnitSphereHead,
    VariationalEM,
]

BUILT_INS = {kind.__name__: kind for kind in _CLASSES}
ESTIMATOR_NAMES = ("DiscLDA", "LDA", "LogisticLDA", "TextModel")
