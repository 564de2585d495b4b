"""Gibbs sampling of the tokens' topics, collapsed for the papers' models and blocked for any."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jax import Array

from topyro.corpus.documents import Corpus
from topyro.corpus.limits import check_size
from topyro.corpus.tokens import repeated, whole_tokens
from topyro.inference import runtime
from topyro.inference.gibbs.blocked import BlockedChains, ProgramChains
from topyro.inference.gibbs.chains import Chains, CollapsedChains
from topyro.inference.gibbs.rules import check_labels, check_undamped, choose_sweep
from topyro.inference.gibbs.sweeps import Sweeps
from topyro.inference.method import Method
from topyro.inference.results import Fit
from topyro.inference.runtime.loop import iterate
from topyro.models.model import Model
from topyro.models.options import check_choice, check_whole
from topyro.models.parts.part import Operation


@dataclass(frozen=True, kw_only=True)
class Gibbs(Method):
    """Exact Gibbs sampling for every model whose parts have priors.

    The topics of the fit are the counts of the best chain, averaged over its draws, plus beta,
    normalised: the MAP estimate of Phi in the softmax basis. Chains are kept as they ran, and
    aligned where they are read. A fit whose chains have not mixed warns.

    Attributes:
        n_chains: Independent chains. The one with the highest mean log joint comes first.
        n_burn_in: Sweeps before the first that counts towards a draw.
        n_draws: Draws that each chain keeps.
        thin: Sweeps for each draw.
        sweep: "tokens" integrates Phi out and visits one token at a time. "documents" draws Phi,
            and then samples documents in parallel. Both are for the papers' models. "blocked"
            draws each part in turn, and serves any. "auto" takes "tokens" where it compiles well
            and Phi has many cells for each token, so that drawing Phi would take most of the time.
        learn_priors: Sample alpha, for each topic, and beta, under exponential hyperpriors whose
            means are the model's values.
        program: A NumPyro program `(model, batch)` that adds sites to the built-in one.
    """

    operation = Operation.DRAW

    n_chains: int = 1
    n_burn_in: int = 150
    n_draws: int = 25
    thin: int = 2
    sweep: str = "auto"
    learn_priors: bool = False
    program: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        for name in ("n_chains", "n_draws", "thin"):
            check_whole(name, getattr(self, name))
        check_whole("n_burn_in", self.n_burn_in, 0)
        check_choice("sweep", self.sweep, ("auto", "tokens", "documents", "blocked"))
        check_choice("learn_priors", self.learn_priors, (True, False))
        if self.program is not None and not callable(self.program):
            raise TypeError(f"program must be a function of (model, batch), not {self.program!r}.")

    def check(self, model: Model) -> None:
        """Refuse damped counts, a part without a prior, and options that the parts rule out."""
        super().check(model)
        check_undamped(self, model)
        if self.sweep in ("tokens", "documents") and (self.program or not model.collapses):
            raise ValueError(
                f'sweep="{self.sweep}" needs the conjugate parts of the papers\' models, and this '
                'model has others. Use sweep="auto".'
            )
        symmetric = model.proportions.collapses and model.emissions.collapses and not self.program
        if self.learn_priors and not symmetric:
            raise ValueError(
                "learn_priors draws one alpha for all documents and one beta for all words, but "
                "this model's documents or words have priors of their own. Leave it out."
            )
        if self.program and model.passage_prior is not None:
            raise ValueError(
                "A program of your own cannot read an encoder's vectors. Leave one out."
            )
        if model.assignment.shapes:
            shape = (self.n_chains, self.n_draws, *model.assignment.shape)
            check_size("The table of T's draws", shape, "Keep fewer draws.", copies=2)

    def chains(self, key: Array, model: Model, corpus: Corpus) -> Chains:
        """The sampler of `model` on `corpus`, once both are checked."""
        self.check(model)
        check_labels(self, model, corpus)
        corpus = repeated(whole_tokens(corpus))
        sizes = self.n_chains, self.n_draws, self.learn_priors
        if self.program:
            return ProgramChains(key, model, corpus, *sizes).following(self.program)
        if self.sweep == "blocked" or not model.collapses:
            return BlockedChains(key, model, corpus, *sizes)
        n_threads = max(runtime.current().n_jobs // self.n_chains, 1)
        sweeps = Sweeps(model, corpus, choose_sweep(self.sweep, model, corpus.n_tokens, n_threads))
        return CollapsedChains(key, sweeps, *sizes)

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`."""
        chains = self.chains(key, model, corpus)

        def step(states: list[Any], sweep: int) -> tuple[list[Any], dict[str, Any]]:
            draw, phase = divmod(sweep - self.n_burn_in, self.thin)

            def advance(index: int) -> tuple[Any, float]:
                rng = chains.rng(index, sweep + 1)
                state = chains.move(rng, states[index], adapt=draw < 0)
                log_joint = chains.log_joint(state)
                if draw >= 0 and phase == self.thin - 1:
                    chains.keep(rng, state, draw, log_joint)
                return state, log_joint

            moved, log_joints = zip(*runtime.thread_map(advance, range(len(states))), strict=True)
            return list(moved), {"log_joint": np.mean(log_joints)}

        states, history, _ = iterate(
            step,
            runtime.thread_map(chains.start, range(self.n_chains)),
            max_iter=self.n_burn_in + self.n_draws * self.thin,
            stage="Gibbs",
        )
        return replace(chains.as_fit(states), history=history)
