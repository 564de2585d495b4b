"""The No-U-Turn sampler on the programs whose discrete variables are summed out."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import numpy as np
import numpyro.infer
from jax import Array
from numpyro import handlers
from numpyro.diagnostics import split_gelman_rubin
from numpyro.distributions import biject_to
from numpyro.infer.hmc import HMCState
from numpyro.infer.util import constrain_fn, potential_energy

from topyro.corpus.batches import as_batch
from topyro.corpus.documents import Corpus
from topyro.corpus.limits import check_size
from topyro.inference import runtime
from topyro.inference.completing import class_prior
from topyro.inference.method import Method, Run, Split
from topyro.inference.results import Fit, Posterior
from topyro.inference.runtime.loop import iterate
from topyro.inference.variational_em.method import VariationalEM
from topyro.models.model import Model
from topyro.models.options import check_number, check_whole
from topyro.models.parts.part import Operation, Parameters, Params, exclusive
from topyro.models.parts.passages import COUNT, SCORES
from topyro.models.parts.proportions import ALPHA
from topyro.models.programs.marginal import marginal_program

MAX_PARAMETERS = 20_000
# Past this, float32 rounds the log density too coarsely for the test that accepts a step.
MAX_TOKENS = 100_000

_SEARCH = VariationalEM(n_init=4, max_iter=30, n_steps=10)
_MAX_R_HAT = 1.1
_MAX_DIVERGING = 0.01
_TOO_LARGE = "Use inference=topyro.Gibbs(), or fewer documents, words or topics."

# One chain's variables and its sample statistics.
Draw = tuple[Params, Params]


@dataclass(frozen=True, kw_only=True)
class NUTS(Method):
    """A reference posterior for small problems: at most 20,000 parameters and 100,000 tokens.

    The parameters are the entries of the topics, of each part's sites and of each document's theta.
    Without a head, the posterior is the one that `Gibbs` draws from. A head reads theta in place of
    the mean topic assignment, which is a variant of the paper's model.

    Each chain starts from its own short run of `VariationalEM`. The point estimates are the means
    of the first chain. A fit warns if over 1% of the draws diverge, or if the R-hat of the log
    density is over 1.1. Priors well below 1 make both likelier.

    Attributes:
        n_chains: Independent chains, which run on `n_jobs` threads.
        n_warmup: Iterations that tune the step size and the scales, and are not kept.
        n_draws: Iterations kept from each chain.
        target_acceptance: Nearer 1, steps are shorter and diverge less often.
        max_tree_depth: An iteration takes fewer than `2 ** max_tree_depth` steps.
    """

    operation = Operation.MARGINALISE

    n_chains: int = 4
    n_warmup: int = 500
    n_draws: int = 500
    target_acceptance: float = 0.9
    max_tree_depth: int = 10

    def __post_init__(self) -> None:
        for name in ("n_chains", "n_warmup", "max_tree_depth"):
            check_whole(name, getattr(self, name))
        check_whole("n_draws", self.n_draws, 4)
        check_number("target_acceptance", self.target_acceptance, high=0.9999)

    def check(self, model: Model) -> None:
        """Refuse a model that is too large, or has a part without a prior."""
        super().check(model)
        _check_limit("parameters", _n_shared_parameters(model), MAX_PARAMETERS)
        shape = (self.n_chains, self.n_draws, _n_shared_parameters(model))
        check_size("The table of draws", shape, "Keep fewer draws.")
        for part in (model.outcome, model.proportions, model.assignment):
            if points := part.without_prior:
                raise ValueError(
                    f"NUTS cannot fit {points[0]!r}, a numpyro.param without a prior. Declare it "
                    "with numpyro.sample, or use inference=topyro.SVI()."
                )

    def begin(self, key: Array, model: Model, split: Split) -> Run:
        """Refuse at once a corpus that only the second fit would find too large."""
        _unweighted(model, split.corpus.damped(model.damping))
        return super().begin(key, model, split)

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Sample the posterior of `model` given `corpus`."""
        self.check(model)
        corpus = _unweighted(model, corpus.damped(model.damping))
        summed_out = model.assignment.without_class(corpus).any()
        prior = class_prior(corpus.class_sizes()).astype(np.float32) if summed_out else None
        batch = model.passages.with_vectors(as_batch(corpus.for_batches()), corpus)
        data, rng = jax.device_put((batch, prior)), runtime.host_rng(key)
        keys = rng.integers(2**32, size=(self.n_chains, 2), dtype=np.uint32)
        chains = [_begin(self, model, data, key, _start(rng, model, corpus)) for key in keys]
        advance = partial(_advance, self, model, data)
        kept = jax.tree.map(
            lambda value: np.zeros((self.n_chains, self.n_draws, *value.shape), value.dtype),
            advance(chains[0])[1],
        )

        def step(state: tuple[list[HMCState], Draw], iteration: int) -> tuple[Any, dict[str, Any]]:
            chains, draws = zip(*runtime.thread_map(advance, state[0]), strict=True)
            draw = jax.tree.map(lambda *values: np.stack(values), *jax.device_get(draws))
            if iteration >= self.n_warmup:
                for table, values in zip(*map(jax.tree.leaves, (state[1], draw)), strict=True):
                    table[:, iteration - self.n_warmup] = values
            numbers = {"log_density": draw[1]["lp"].mean(), "diverging": draw[1]["diverging"].sum()}
            return (list(chains), state[1]), numbers

        outcome = iterate(step, (chains, kept), max_iter=self.n_warmup + self.n_draws, stage="NUTS")
        return replace(_as_fit(model, *outcome.state[1]), history=outcome.history)


def _kernel(method: NUTS, model: Model, data: tuple) -> numpyro.infer.NUTS:
    return numpyro.infer.NUTS(
        potential_fn=partial(potential_energy, marginal_program, (model, *data), {}),
        target_accept_prob=method.target_acceptance,
        max_tree_depth=method.max_tree_depth,
    )


@partial(jax.jit, static_argnums=(0, 1))
@exclusive
def _begin(method: NUTS, model: Model, data: tuple, key: Array, known: Params) -> HMCState:
    """A chain at the `known` unconstrained values, and at 0 for the other sites."""
    position = {}

    def place(site: dict[str, Any]) -> Any:
        if site["type"] != "sample" or site["is_observed"]:
            return None
        name, constrained = site["name"], biject_to(site["fn"].support)
        zeros = np.zeros(constrained.inverse_shape(site["fn"].shape()))
        # Under x64 the sampler's steps are float64, and its start must be too.
        position[name] = jax.numpy.asarray(known.get(name, zeros), float)
        return constrained(position[name])

    handlers.substitute(marginal_program, substitute_fn=place)(model, *data)
    state = _kernel(method, model, data).init(key, method.n_warmup, position)
    # Weakly typed scalars would make the second iteration compile again.
    return jax.tree.map(lambda leaf: jax.numpy.asarray(leaf, np.result_type(leaf.dtype)), state)


@partial(jax.jit, static_argnums=(0, 1))
@exclusive
def _advance(method: NUTS, model: Model, data: tuple, state: HMCState) -> tuple[HMCState, Draw]:
    """One iteration. NumPyro's `MCMC` would compile for each fit, and could not be resumed."""
    kernel = _kernel(method, model, data)
    # A kernel must have seen `init`. The result is unused, so it is not compiled.
    kernel.init(state.rng_key, method.n_warmup, state.z)
    state = kernel.sample(state, (), {})
    values = constrain_fn(marginal_program, (model, *data), {}, state.z, return_deterministic=True)
    wanted = {"topics", "transform", SCORES, *_sites(model)} - {"transform_columns"}
    stats = {
        "lp": -state.potential_energy,
        "energy": state.energy,
        "diverging": state.diverging,
        "acceptance_rate": state.accept_prob,
        "step_size": state.adapt_state.step_size,
        "n_steps": state.num_steps,
        "tree_depth": 32 - jax.lax.clz(state.num_steps.astype("int32")),
        "reached_max_treedepth": state.num_steps >= 2**method.max_tree_depth - 1,
    }
    return state, ({name: values[name] for name in wanted & values.keys()}, stats)


def _start(rng: np.random.Generator, model: Model, corpus: Corpus) -> Params:
    """The best of a few short runs of EM, as a chain cannot leave a poor mode by itself."""
    simpler = model.simplified().changed(damping=0.0)
    weights = {"proportions": 0.5 + rng.random((len(corpus), model.n_source_topics))}
    if (concentration := model.assignment.concentration) is not None:
        weights["transform_columns"] = concentration.swapaxes(1, 2)
    with runtime.running(n_jobs=1):
        rough = _SEARCH.fit(jax.random.key(rng.integers(2**31)), simpler, corpus)
    weights["topics"] = rough.topics
    position = {
        f"{name}_logits": np.log(values / values.sum(axis=-1, keepdims=True), dtype=np.float32)
        for name, values in weights.items()
    }
    return position | model.outcome.unconstrained(rough.head_params)


def _as_fit(model: Model, draws: Params, stats: Params) -> Fit:
    # The chains number their topics differently, so a mean over them would be a blur.
    means = {name: values[0].mean(axis=0, dtype=float) for name, values in draws.items()}
    means = {name: mean.astype(np.float32) for name, mean in means.items()}
    mixed = split_gelman_rubin(stats["lp"].astype(float)) <= _MAX_R_HAT

    def of(*names: str) -> Params:
        return {name: means[name] for name in names if name in means}

    emissions = of(*model.emissions.shapes) | {"topics": means["topics"].T}
    if (passages := model.passage_prior) is not None:
        emissions |= of(SCORES) | {COUNT: np.float32(passages.count)}
    proportions = of(*model.proportions.shapes) | {ALPHA: model.document_prior}
    return Fit.of(
        Parameters(proportions, of("transform"), emissions, of(*model.outcome.shapes)),
        model.n_words,
        damping=model.damping,
        converged=bool(mixed and stats["diverging"].mean() <= _MAX_DIVERGING),
        posterior=Posterior(draws, np.arange(model.n_words), stats, "mcmc"),
    )


def _unweighted(model: Model, corpus: Corpus) -> Corpus:
    """Each document as often as its weight says, as each copy has a theta of its own."""
    if (corpus.weights % 1).any():
        raise ValueError(
            "NUTS takes a weight as a number of copies, so sample_weight and class_weight must be "
            "whole numbers. For other weights use inference=topyro.SVI()."
        )
    copies = corpus.weights.astype(float)
    n_parameters = _n_shared_parameters(model) + copies.sum() * model.n_source_topics
    _check_limit("parameters", n_parameters, MAX_PARAMETERS)
    _check_limit("tokens", copies @ corpus.lengths, MAX_TOKENS)
    repeated = corpus.take(np.repeat(np.arange(len(corpus)), copies.astype(int)))
    return replace(repeated, weights=np.ones(len(repeated), np.float32))


def _sites(model: Model) -> Params:
    parts = model.outcome, model.proportions, model.assignment, model.emissions, model.passages
    return {name: site for part in parts for name, site in part.shapes.items()}


def _n_shared_parameters(model: Model) -> int:
    return model.n_topics * model.n_words + sum(site.size for site in _sites(model).values())


def _check_limit(what: str, size: float, limit: int) -> None:
    if size > limit:
        raise ValueError(
            f"NUTS is for small problems, and this one has at least {size:,.0f} {what}, past the "
            f"limit of {limit:,}. {_TOO_LARGE}"
        )
