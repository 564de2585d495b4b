"""Whether chains have mixed, by the R-hat and bulk effective size of Vehtari et al. (2021).

NumPyro does the arithmetic, on ranks, so that a fit need not import ArviZ.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy
from numpyro.diagnostics import effective_sample_size, gelman_rubin

from topyro.diagnostics.chain_alignment import aligned_posterior
from topyro.diagnostics.topic_arrays import top_word_indices
from topyro.inference.results import Fit, Posterior
from topyro.models.model import Model
from topyro.models.parts.part import Params
from topyro.models.parts.passages import SCORES
from topyro.models.responses import Categorical

MAX_R_HAT = 1.1
MIN_EFFECTIVE_SIZE = 100
# Two chains are pooled unless the mean R-hat of most quantities is above this.
_AGREEING_R_HAT = 1.2
# Each half of a chain needs a variance.
_FEWEST_DRAWS = 4
_N_TOP_WORDS = 10
_MOST_ENTRIES = 1000
_MOST_NAMED = 8
_TOPIC = "topic "


class Mixing(NamedTuple):
    """Of one quantity: the largest R-hat of its entries, and their median effective size."""

    r_hat: float
    effective_size: float

    @property
    def is_enough(self) -> bool:
        """Whether the quantity passes."""
        return self.r_hat <= MAX_R_HAT and self.effective_size >= MIN_EFFECTIVE_SIZE


def r_hat(draws: np.ndarray) -> np.ndarray:
    """For each entry of chains x draws x entries: the larger of bulk and tail split R-hat."""
    if len(draws) < 2 or draws.shape[1] < _FEWEST_DRAWS:
        return np.full(draws.shape[2:], np.nan)
    halves = _halves(draws)
    folded = np.abs(halves - np.median(halves, axis=(0, 1)))
    with np.errstate(all="ignore"):
        found = np.fmax(gelman_rubin(_normal_scores(halves)), gelman_rubin(_normal_scores(folded)))
    return np.where(_is_constant(halves), 1.0, found)


def effective_size(draws: np.ndarray) -> np.ndarray:
    """For each entry of chains x draws x entries: the bulk effective sample size."""
    halves, n_draws = _halves(draws), draws.shape[0] * draws.shape[1]
    with np.errstate(all="ignore"):
        found = effective_sample_size(_normal_scores(halves))
    # Stan's bound, for draws whose estimated autocorrelations sum to almost nothing, or to less.
    most = n_draws * np.log10(n_draws)
    return np.where((found > 0) & ~_is_constant(halves), np.minimum(found, most), most)


def watched(model: Model, fit: Fit, posterior: Posterior) -> dict[str, np.ndarray]:
    """The quantities that are checked, by name, each as chains x draws x entries."""
    draws, found = posterior.draws, {}
    if "topics" in draws:
        top = top_word_indices(fit.topics[:, posterior.words], _N_TOP_WORDS)
        found = {f"{_TOPIC}{k}": draws["topics"][:, :, k, words] for k, words in enumerate(top)}
    names = {"transform": "T", "doc_topic_prior": "alpha", "topic_word_prior": "beta"}
    sites, tables = model.proportions.readable(draws)
    for variable, values in (sites | tables).items():
        # The head's tables are not identified, so it is watched by what it predicts.
        is_table = variable in fit.head_params and values.ndim > 2
        if variable not in ("topics", SCORES) and not is_table:
            found[names.get(variable, variable)] = values
    drawn = {site: draws[site] for site in fit.head_params if site in draws}
    if drawn:
        found["the head"] = np.asarray(_log_probabilities(model.outcome, fit.head_params, drawn))
    if "lp" in posterior.stats:
        found["the log density"] = posterior.stats["lp"]
    return {name: _largest_entries(values) for name, values in found.items()}


def mixing(model: Model, fit: Fit) -> dict[str, Mixing]:
    """The figures of each watched quantity, over all of the fit's chains once aligned."""
    assert fit.posterior is not None
    quantities = watched(model, fit, aligned_posterior(model, fit, fit.posterior))
    return {
        name: Mixing(float(r_hat(draws).max()), float(np.median(effective_size(draws))))
        for name, draws in quantities.items()
    }


def agreeing_chains(model: Model, fit: Fit, aligned: Posterior) -> list[int]:
    """The first chain, and those that describe the same mode as it does."""
    n_chains, n_draws = next(iter(aligned.draws.values())).shape[:2]
    if n_chains == 1 or n_draws < _FEWEST_DRAWS:
        return [0]
    if not (quantities := list(watched(model, fit, aligned).values())):
        return [0]

    def agrees(chain: int) -> bool:
        typical = [np.mean(r_hat(draws[[0, chain]])) for draws in quantities]
        return bool(np.median(typical) <= _AGREEING_R_HAT)

    return [0, *filter(agrees, range(1, n_chains))]


def posterior_doubts(model: Model, fit: Fit, cure: str | None = None) -> Iterator[str]:
    """What a sampler's user should be warned of. `cure` says how to run for longer."""
    posterior = fit.posterior
    if posterior is None or posterior.source != "mcmc" or not posterior.draws:
        return
    if (diverging := posterior.stats.get("diverging", np.zeros(0))).any():
        yield (
            f"{diverging.sum():,} of {diverging.size:,} draws ended a trajectory that diverged, so "
            "the draws may miss part of the posterior. Give the sampler a longer burn-in, or "
            "NUTS a higher target_acceptance."
        )
    n_chains, n_draws = next(iter(posterior.draws.values())).shape[:2]
    if n_chains == 1:
        return
    if n_draws < _FEWEST_DRAWS:
        yield f"The chains cannot be checked: R-hat needs n_draws of at least {_FEWEST_DRAWS}."
        return
    found = mixing(model, fit)
    failed = [name for name in found if not found[name].is_enough]
    failed.sort(key=lambda name: -found[name].r_hat)
    if failed:
        named = [
            f"{name} (R-hat {found[name].r_hat:.2f}, ESS {found[name].effective_size:.0f})"
            for name in failed[:_MOST_NAMED]
        ]
        cure = cure or (
            "Burn in for longer and keep more draws. If the chains sit in different modes, "
            "sample_posterior(X, y) samples the one beside this fit."
        )
        yield (
            f"The chains have not mixed on {len(failed)} of {len(found)} quantities, which need "
            f"an R-hat of at most {MAX_R_HAT} and an effective sample size (ESS) of at least "
            f"{MIN_EFFECTIVE_SIZE}: {', '.join(named + failed[_MOST_NAMED:])}. Do not rely on "
            f"their intervals. {_advice(found, failed, cure)}"
        )


def _advice(found: dict[str, Mixing], failed: list[str], cure: str) -> str:
    """Once the typical quantity has mixed, a topic that is still far off has several modes.

    Longer chains then visit more of them, and agree no better.
    """
    is_long = np.median([each.effective_size for each in found.values()]) >= MIN_EFFECTIVE_SIZE
    apart = [
        name.removeprefix(_TOPIC)
        for name in found
        if name.startswith(_TOPIC) and found[name].r_hat > _AGREEING_R_HAT
    ]
    if not (is_long and apart):
        return cure
    return (
        f"Most quantities have enough draws, so the chains probably hold different modes of topics "
        f"[{', '.join(apart)}], which more sweeps seldom mend. interpret.top_words gives the r_hat "
        "of each of their words." + f" For the others: {cure}" * (len(apart) < len(failed))
    )


@jax.jit
def _log_probabilities(head: Any, estimate: Params, drawn: Params) -> jax.Array:
    """What each draw says of a document of one topic. Unlike the sites, that is identified."""

    def at(params: Params) -> jax.Array:
        scores = head(estimate | params, jax.numpy.eye(head.n_topics, dtype="float32"))
        return jax.nn.log_softmax(scores) if type(head.response) is Categorical else scores

    return jax.vmap(jax.vmap(at))(drawn)


def _largest_entries(draws: np.ndarray) -> np.ndarray:
    flat = draws.reshape(*draws.shape[:2], -1)
    return flat[..., np.argsort(-flat.mean(axis=(0, 1)), kind="stable")[:_MOST_ENTRIES]]


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]], dtype=float)


def _is_constant(draws: np.ndarray) -> np.ndarray:
    return (draws == draws[0, 0]).all(axis=(0, 1))


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    ranks = scipy.stats.rankdata(draws.reshape(-1, *draws.shape[2:]), axis=0)
    return scipy.special.ndtri((ranks - 3 / 8) / (len(ranks) + 1 / 4)).reshape(draws.shape)
