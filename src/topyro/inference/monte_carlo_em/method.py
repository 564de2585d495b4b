"""Learning DiscLDA's T by conditional likelihood (Lacoste-Julien et al. 2008, section 4.2)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jax import Array
from scipy.special import softmax

from topyro.corpus.documents import Corpus
from topyro.corpus.splitting import assign_folds, hold_out
from topyro.corpus.tokens import content_seeds, repeated, whole_tokens
from topyro.inference import runtime
from topyro.inference.completing import class_prior
from topyro.inference.gibbs.rules import check_labels, check_undamped
from topyro.inference.gibbs.sweeps import Chain, Sweeps, model_priors, normalised
from topyro.inference.method import Method
from topyro.inference.monte_carlo_em.transform_gradient import (
    OPTIMISERS,
    ConditionalLikelihood,
    Fold,
)
from topyro.inference.results import Fit
from topyro.inference.runtime.loop import History, iterate
from topyro.kernels.topic_maps import DenseMap
from topyro.models.model import Model
from topyro.models.options import check_choice, check_number, check_whole
from topyro.models.parts.part import Operation
from topyro.models.transforms import moved_share

_N_FOLDS = 4
# The last sweeps of a run, whose counts are averaged into the estimate of Phi.
_N_AVERAGED = 10
# A gain in the mean validation log p(y | w) below this is no improvement.
_MIN_GAIN = 1e-3


@dataclass(frozen=True, kw_only=True)
class MonteCarloEM(Method):
    """Alternate gradient steps on log p(y | w) in T with Gibbs sweeps that refit Phi.

    The T with the best log p(y | w) on validation documents is kept, which may be the start. Those
    documents then join the others for a last refit of Phi.

    Attributes:
        cross_fit: Take each document's gradient under a Phi that leaves its words out. Without
            this, as published, most documents have p(y | w) near 1 and no gradient.
        n_start_sweeps: Sweeps under the smoothed blocks, for the first Phi.
        n_epochs: Gradient steps between two refits of Phi.
        n_refit_sweeps: Sweeps for each refit.
        max_iter: The most rounds of steps and refit. Rounds stop at the first that gains nothing.
        step_sizes: The first round tries each, and the best on the validation documents is kept.
        optimiser: "sgd" is the paper's constant step. "adam" scales it for each entry of T.
        validation_fraction: The share of the documents that is held out.
    """

    operation = Operation.SAMPLE_GRADIENT

    cross_fit: bool = True
    n_start_sweeps: int = 300
    n_epochs: int = 10
    n_refit_sweeps: int = 30
    max_iter: int = 20
    step_sizes: tuple[float, ...] = (0.3, 3.0, 30.0)
    optimiser: str = "sgd"
    validation_fraction: float = 0.2

    def __post_init__(self) -> None:
        for name in ("n_start_sweeps", "n_epochs", "n_refit_sweeps", "max_iter"):
            check_whole(name, getattr(self, name))
        check_choice("cross_fit", self.cross_fit, (True, False))
        check_choice("optimiser", self.optimiser, OPTIMISERS)
        check_number("validation_fraction", self.validation_fraction, high=0.5)
        if np.ndim(self.step_sizes) != 1 or not len(self.step_sizes):
            raise ValueError(f"step_sizes must list one number or more, not {self.step_sizes!r}.")
        for size in self.step_sizes:
            check_number("Each of step_sizes", size)

    def check(self, model: Model) -> None:
        """Refuse any model but DiscLDA with `LearnedTransform` and undamped counts."""
        super().check(model)
        check_undamped(self, model)

    def fit(self, key: Array, model: Model, corpus: Corpus) -> Fit:
        """Fit `model` to `corpus`."""
        self.check(model)
        check_labels(self, model, corpus)
        prior = class_prior(corpus.class_sizes())
        seed = int(runtime.host_rng(key).integers(2**63))
        return _Run(self, model, repeated(whole_tokens(corpus)), prior, seed).fit()


class _Estimate(NamedTuple):
    """T's logits, the mean counts under it (folds x words x L), and their validation score."""

    logits: np.ndarray
    counts: np.ndarray
    score: float


class _State(NamedTuple):
    chain: Chain
    best: _Estimate
    step_size: float


class _Run:
    def __init__(
        self, options: MonteCarloEM, model: Model, corpus: Corpus, prior: np.ndarray, seed: int
    ) -> None:
        self.options, self.model, self.corpus, self.seed = options, model, corpus, seed
        self.start_matrix = model.assignment.initial_map.dense()
        self.priors, self.objective = model_priors(model), ConditionalLikelihood(model, prior)
        # Copies of a document stay together, or one would give the other's label away.
        groups = content_seeds(corpus.counts) if corpus.groups is None else corpus.groups
        rng = self.rng(0, 0)
        held = hold_out(rng, corpus.labels, options.validation_fraction, groups=groups)
        self.training = corpus.take(~held)
        self.validation = corpus.take(held) if held.any() else self.training
        self.n_folds = _N_FOLDS if options.cross_fit else 1
        self.fold_of = assign_folds(rng, np.zeros(len(corpus), int), self.n_folds, groups)[~held]
        self.sweeps = Sweeps(model, self.training, "documents")

    def rng(self, stage: int, iteration: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stage, iteration])

    def fit(self) -> Fit:
        options = self.options

        def sweep(chain: Chain, number: int) -> tuple[Chain, dict[str, Any]]:
            chain = self.sweeps(self.rng(1, number), chain, self.priors)
            return chain, {"log_joint": self.sweeps.log_joint(chain, self.priors)}

        chain = self.sweeps.start(self.rng(0, 1))
        chain, history, _ = iterate(
            sweep, chain, max_iter=options.n_start_sweeps, stage="start", share=0.3
        )
        logits = np.log(self.start_matrix)
        chain, start = self.refit(self.rng(0, 2), chain, logits, _N_AVERAGED)
        state, rounds, converged = iterate(
            self.round,
            _State(chain, start, 0.0),
            max_iter=options.max_iter,
            stage="Monte Carlo EM",
            share=0.9,
            done=lambda history: history[-1]["gain"] < _MIN_GAIN,
        )
        moved = moved_share(self.start_matrix, softmax(state.best.logits, axis=1))
        chosen = {
            "step_size": state.step_size,
            "transform_moved": round(moved, 5),
        }
        return self.last_refit(state.best, history + rounds, converged, chosen)

    def round(self, state: _State, number: int) -> tuple[_State, dict[str, Any]]:
        """Gradient steps in T, then Phi anew."""
        options, best, rng = self.options, state.best, self.rng(2, number)
        folds, validation = self.folds(best.counts), Fold(self.validation, self.topics(best.counts))
        sizes = options.step_sizes if number == 0 else (state.step_size,)
        tried = [
            self.objective.ascend(
                rng, folds, best.logits, options.optimiser, size, options.n_epochs
            )
            for size in map(float, sizes)
        ]
        winner = int(np.argmax([self.objective.mean(validation, logits) for logits in tried]))
        chain, new = self.refit(rng, state.chain, tried[winner], options.n_refit_sweeps)
        record = {"validation_log_likelihood": new.score, "gain": new.score - best.score}
        return _State(chain, new if new.score > best.score else best, float(sizes[winner])), record

    def refit(
        self, rng: np.random.Generator, chain: Chain, logits: np.ndarray, n_sweeps: int
    ) -> tuple[Chain, _Estimate]:
        chain, counts = self.mean_counts(rng, self.sweeps, chain, logits, n_sweeps, self.fold_of)
        score = self.objective.mean(Fold(self.validation, self.topics(counts)), logits)
        return chain, _Estimate(logits, counts, score)

    def last_refit(self, best: _Estimate, history: History, converged: bool, chosen: dict) -> Fit:
        """Phi from all the documents. It starts where it was, since T goes with its numbering."""
        sweeps = Sweeps(self.model, self.corpus, "documents")
        chain = sweeps.start_from(best.counts.sum(axis=0), self.topics(best.counts))
        n_sweeps, one_group = 2 * self.options.n_refit_sweeps, np.zeros(len(self.corpus), int)
        chain, counts = self.mean_counts(
            self.rng(0, 3), sweeps, chain, best.logits, n_sweeps, one_group
        )
        return Fit(
            topics=self.topics(counts).T,
            doc_topic_prior=self.priors.document,
            transform=softmax(best.logits, axis=1),
            class_prior=self.objective.class_prior,
            class_topics=sweeps.class_topics(chain),
            history=history,
            converged=converged,
            chosen=chosen,
        )

    def mean_counts(
        self,
        rng: np.random.Generator,
        sweeps: Sweeps,
        chain: Chain,
        logits: np.ndarray,
        n_sweeps: int,
        groups: np.ndarray,
    ) -> tuple[Chain, np.ndarray]:
        """Sweep under this T, and average each group's word counts over the last sweeps."""
        sweeps.topic_map = DenseMap(softmax(logits, axis=1))
        n_averaged = min(_N_AVERAGED, n_sweeps)
        total = np.zeros((self.n_folds, *chain.counts.words.shape), np.float32)
        for left in range(n_sweeps, 0, -1):
            chain = sweeps(rng, chain, self.priors)
            if left <= n_averaged:
                total += sweeps.word_counts_by_group(chain, groups, self.n_folds)
        return chain, total / n_averaged

    def topics(self, counts: np.ndarray) -> np.ndarray:
        """The MAP estimate of Phi from the counts of these folds."""
        return normalised(counts.sum(axis=0) + self.priors.word)

    def folds(self, counts: np.ndarray) -> list[Fold]:
        """The training documents, each with the Phi that its gradient is taken under."""
        if not self.options.cross_fit:
            return [Fold(self.training, self.topics(counts))]
        return [
            Fold(self.training.take(self.fold_of == fold), self.topics(np.delete(counts, fold, 0)))
            for fold in np.unique(self.fold_of)
        ]
