"""Whether a method can fit a model: it can if it serves every need of the model."""

from typing import ClassVar

from topyro.models.interface import Model, Need

_EM = "VariationalEM() or topyro.Gibbs()"
_STEERABLE = "VariationalEM() or topyro.SVI(), or leave inference out"
# Why a method may refuse each need, and the methods that serve it.
_ADVICE = {
    Need.NO_TARGET: ("which has no labels to predict and no T", _EM),
    Need.HEAD: ("which has no T", _EM),
    Need.ANY_RESPONSE: (
        "which is not one class a document",
        "PredictionConstrained() or topyro.SVI()",
    ),
    Need.PREVALENCE: ("under which documents have priors of their own", _STEERABLE),
    Need.UNEVEN_WORD_PRIOR: ("under which words have priors of their own", _STEERABLE),
    Need.START: ("as it has a start of its own", _STEERABLE),
    Need.FIXED_T: ("whose T is fixed", _EM),
    Need.LEARNED_T: (
        "whose T maximises log p(y | w)",
        "PredictionConstrained() or topyro.MonteCarloEM()",
    ),
    Need.DIRICHLET_T: ("whose T has a posterior", "Gibbs() or topyro.SVI()"),
    Need.ANY_T: ("which is not built in", "SVI()"),
    Need.SAMPLED_EVIDENCE: ('as only evidence="left_to_right" has a gradient', "Gibbs()"),
}

# What an E-step or a sweep serves without further work.
CONJUGATE = frozenset({Need.NO_TARGET, Need.HEAD, Need.FIXED_T, Need.SAMPLED_EVIDENCE})
STEERED = frozenset({Need.PREVALENCE, Need.UNEVEN_WORD_PRIOR, Need.START})


class Method:
    """The base of the built-in methods."""

    serves: ClassVar[frozenset[Need]]

    def check(self, model: Model) -> None:
        """Refuse a model with a need that this method does not serve, and name one that does."""
        for need, part in model.needs.items():
            if need not in self.serves:
                reason, cure = _ADVICE[need]
                raise ValueError(
                    f"{type(self).__name__} cannot fit {part}, {reason}. "
                    f"Use inference=topyro.{cure}."
                )
