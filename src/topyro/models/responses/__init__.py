"""Responses: from a document's scores to a distribution over its target."""

from topyro.models.responses.classes import Categorical, Ordinal
from topyro.models.responses.response import Normal, Response, as_response
from topyro.models.responses.tags import Bernoulli

__all__ = ["Bernoulli", "Categorical", "Normal", "Ordinal", "Response", "as_response"]
