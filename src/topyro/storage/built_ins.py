"""The only classes, beside the estimators, that a model file can name. Their names are format."""

from importlib import import_module

from topyro.corpus.tokeniser import Tokeniser
from topyro.inference.results import Calibration, Fit, Posterior
from topyro.inference.variational_em import VariationalEM
from topyro.models.heads import SoftmaxHead, UnitSphereHead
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
    LearnedTransform,
    LogisticModel,
    Posterior,
    SoftmaxHead,
    Tokeniser,
    UnitSphereHead,
    VariationalEM,
]
for _module, _name in [
    ("inference.gibbs", "Gibbs"),
    ("inference.monte_carlo_em", "MonteCarloEM"),
    ("inference.svi", "SVI"),
    ("inference.nuts", "NUTS"),
    ("inference.prediction_constrained", "PredictionConstrained"),
    ("models.mixture_head", "GaussianMixtureHead"),
    ("interpret.evaluation", "HeldOut"),
]:
    try:
        _CLASSES.append(getattr(import_module(f"topyro.{_module}"), _name))
    except ModuleNotFoundError:
        continue

BUILT_INS = {kind.__name__: kind for kind in _CLASSES}
ESTIMATOR_NAMES = ("DiscLDA", "LDA", "LogisticLDA", "TextModel")
