"""Supervised topic models on JAX and NumPyro."""

from topyro.corpus.batches import Batch, as_batch, minibatches
from topyro.corpus.documents import Corpus
from topyro.estimators.disc_lda import DiscLDA
from topyro.estimators.lda import LDA
from topyro.estimators.logistic_lda import LogisticLDA
from topyro.inference.results import Fit
from topyro.inference.variational_em import VariationalEM
from topyro.models.heads import SoftmaxHead, UnitSphereHead
from topyro.models.specs import DiscModel, LogisticModel
from topyro.models.transforms import (
    BlockTransform,
    DirichletTransform,
    FixedTransform,
    LearnedTransform,
)
from topyro.version import __version__

__all__ = [
    "LDA",
    "Batch",
    "BlockTransform",
    "Corpus",
    "DirichletTransform",
    "DiscLDA",
    "DiscModel",
    "Fit",
    "FixedTransform",
    "LearnedTransform",
    "LogisticLDA",
    "LogisticModel",
    "SoftmaxHead",
    "UnitSphereHead",
    "VariationalEM",
    "__version__",
    "as_batch",
    "minibatches",
]

_LAZY = {
    "Gibbs": "inference.gibbs",
    "MonteCarloEM": "inference.monte_carlo_em",
    "SVI": "inference.svi",
    "NUTS": "inference.nuts",
    "PredictionConstrained": "inference.prediction_constrained",
    "GaussianMixtureHead": "models.mixture_head",
    "TextModel": "estimators.text",
    "load": "estimators.loading",
    "Tokeniser": "corpus.tokeniser",
    "read_documents": "corpus.readers",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _LAZY:
        raise AttributeError(f"module 'topyro' has no attribute {name!r}")
    return getattr(import_module(f"topyro.{_LAZY[name]}"), name)
