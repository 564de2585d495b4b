"""What a fit keeps of the documents whose targets shaped nothing that read them."""

from dataclasses import dataclass

import numpy as np

from topyro.corpus.documents import Corpus
from topyro.inference.prediction import predict
from topyro.inference.results import Fit
from topyro.models.interface import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimationSample:
    """The documents that were set aside, as a fit to the others read them."""

    proportions: np.ndarray
    targets: np.ndarray


def read_sample(model: Model, fit: Fit, corpus: Corpus, aside: np.ndarray) -> EstimationSample:
    """Read the documents that `aside` marks through `fit`, which saw only the rest of `corpus`."""
    sample = corpus.take(aside)
    proportions = predict(model, fit, sample.counts).proportions.astype(np.float32)
    return EstimationSample(proportions=proportions, targets=sample.labels)
