"""Supervised topic models on JAX and NumPyro."""

from topyro import datasets, diagnostics, interpret, models
from topyro.corpus.batches import Batch, as_batch, minibatches
from topyro.corpus.documents import Corpus
from topyro.corpus.embeddings import with_embeddings
from topyro.estimators.disc_lda import DiscLDA
from topyro.estimators.lda import LDA
from topyro.estimators.loading import load
from topyro.estimators.logistic_lda import LogisticLDA
from topyro.estimators.supervised_lda import SupervisedLDA
from topyro.estimators.text import TextModel
from topyro.exceptions import (
    ConvergenceWarning,
    CovariateWarning,
    DataFileWarning,
    FewGroupsWarning,
    LabelWarning,
    LeakageWarning,
    LeftOutWarning,
    LengthWarning,
    NoSignalWarning,
    PrivacyWarning,
    ProgramWarning,
    TopyroWarning,
    UnknownAccuracyWarning,
    VocabularyWarning,
)
from topyro.inference.gibbs.method import Gibbs
from topyro.inference.monte_carlo_em.method import MonteCarloEM
from topyro.inference.nuts.method import NUTS
from topyro.inference.prediction_constrained.method import PredictionConstrained
from topyro.inference.results import Calibration, Fit, Posterior
from topyro.inference.svi.method import SVI
from topyro.inference.themes.method import CollapsedVB
from topyro.inference.variational_em.method import VariationalEM
from topyro.io import DataFileError, Documents, read_documents
from topyro.models.heads.linear import SoftmaxHead, UnitSphereHead
from topyro.models.heads.mixture import GaussianMixtureHead
from topyro.models.parts.logistic_normal import LogisticNormal
from topyro.models.parts.proportions import DirichletRegression
from topyro.models.responses import Ordinal, Response
from topyro.models.specs import DiscModel, LogisticModel
from topyro.models.transforms import (
    BlockTransform,
    DirichletTransform,
    FixedTransform,
    LearnedTransform,
)
from topyro.storage import ModelFileError
from topyro.text.phrases import PhraseTokeniser
from topyro.text.tokeniser import Tokeniser
from topyro.version import __version__

__all__ = [
    "LDA",
    "NUTS",
    "SVI",
    "Batch",
    "BlockTransform",
    "Calibration",
    "CollapsedVB",
    "ConvergenceWarning",
    "Corpus",
    "CovariateWarning",
    "DataFileError",
    "DataFileWarning",
    "DirichletRegression",
    "DirichletTransform",
    "DiscLDA",
    "DiscModel",
    "Documents",
    "FewGroupsWarning",
    "Fit",
    "FixedTransform",
    "GaussianMixtureHead",
    "Gibbs",
    "LabelWarning",
    "LeakageWarning",
    "LearnedTransform",
    "LeftOutWarning",
    "LengthWarning",
    "LogisticLDA",
    "LogisticModel",
    "LogisticNormal",
    "ModelFileError",
    "MonteCarloEM",
    "NoSignalWarning",
    "Ordinal",
    "PhraseTokeniser",
    "Posterior",
    "PredictionConstrained",
    "PrivacyWarning",
    "ProgramWarning",
    "Response",
    "SoftmaxHead",
    "SupervisedLDA",
    "TextModel",
    "Tokeniser",
    "TopyroWarning",
    "UnitSphereHead",
    "UnknownAccuracyWarning",
    "VariationalEM",
    "VocabularyWarning",
    "__version__",
    "as_batch",
    "datasets",
    "diagnostics",
    "interpret",
    "load",
    "minibatches",
    "models",
    "read_documents",
    "with_embeddings",
]
