"""The blocked Gibbs sampler: the tokens' topics given the parts, then each part given those.

Every part owns its draw, so nothing here asks which model the parts make.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from jax import Array

from topyro.corpus.batches import as_batch
from topyro.corpus.documents import Corpus
from topyro.corpus.tokens import TokenShape
from topyro.inference.completing import tokens_by_class
from topyro.inference.gibbs.assignments import Tokens, Topics
from topyro.inference.gibbs.chains import Chains
from topyro.inference.gibbs.own_program import OwnProgram
from topyro.inference.gibbs.prior_draws import draw_priors
from topyro.inference.gibbs.sweeps import model_priors
from topyro.inference.results import Fit, PointEstimate, Posterior
from topyro.inference.runtime.workers import Threads
from topyro.inference.starts import starting_counts
from topyro.kernels.sampling.assignments import Priors
from topyro.models.model import Model
from topyro.models.parts.emissions import BETA
from topyro.models.parts.outcome import Outcome
from topyro.models.parts.part import Assigned, Drawn, Parameters, Params
from topyro.models.parts.passages import COUNT
from topyro.models.parts.proportions import ALPHA
from topyro.models.programs.axes import part_axes, program_axes, renumbered

# Sweeps in which the tokens settle under the first topics, before those are drawn anew.
_FIRST_SWEEPS = 5


class Parts(NamedTuple):
    """Something of each part."""

    proportions: Any
    assignment: Any
    emissions: Any
    passages: Any
    outcome: Any


class BlockedState(NamedTuple):
    """One chain, its draws so far, and the sums of counts behind its point estimates."""

    tokens: Topics
    given: Assigned
    drawn: Parts
    draws: dict[str, np.ndarray]
    sums: dict[str, np.ndarray]


class BlockedChains(Chains[BlockedState]):
    """Chains of any model, on a corpus of whole counts and unit weights."""

    def __init__(
        self,
        key: Array,
        model: Model,
        corpus: Corpus,
        n_chains: int,
        n_draws: int,
        learn_priors: bool = False,
        shape: TokenShape | None = None,
    ) -> None:
        super().__init__(key, model, corpus, n_chains, n_draws, learn_priors)
        self.tokens = Tokens(model, corpus, shape)
        self.parts = Parts(
            model.proportions, model.assignment, model.emissions, model.passages, model.outcome
        )

    def start(self, index: int) -> BlockedState:
        model, corpus, rng = self.model, self.corpus, self.rng(index, 0)
        allowed = model.allowed_topics(corpus.sum_by_class(corpus.lengths))
        counts = starting_counts(rng, "noise", model, corpus, allowed, Threads())
        topics = counts + model.emissions.concentration
        words = {"topics": topics / topics.sum(axis=0)}
        passages = model.passages.maximise(corpus, None, model.topic_prior.means)[0]
        first = Parts({ALPHA: model.document_prior}, {}, words, passages, {})
        return self.with_room(rng, self._from(rng, first))

    def at_fit(self, rng: np.random.Generator, fit: PointEstimate) -> BlockedState:
        return self._from(rng, self._known(fit))

    def _known(self, fit: PointEstimate) -> Parts:
        params = fit.params
        words = params.emissions | {"topics": fit.topics.T + np.float32(1e-30)}
        proportions = params.proportions | {ALPHA: self.model.document_prior}
        passages = fit.passage_params or {}
        return Parts(proportions, params.assignment, words, passages, params.outcome)

    def _from(self, rng: np.random.Generator, known: Parts) -> BlockedState:
        """Tokens that follow the `known` parameters of each part, and a start for the others."""
        drawn = Parts(
            *(part.first_draw(rng, each) for part, each in zip(self.parts, known, strict=True))
        )
        tokens = self.tokens.unassigned()
        for _ in range(_FIRST_SWEEPS):
            tokens = self._sweep(rng, tokens, drawn, ())
        given = self.tokens.assigned(tokens)
        pairs = zip(self.parts, drawn, strict=True)
        drawn = Parts(*(part.start_from(rng, first, given) for part, first in pairs))
        return self._with_parts(rng, BlockedState(tokens, given, drawn, {}, {}), adapt=True)

    def scattered(
        self, rng: np.random.Generator, state: BlockedState, share: float
    ) -> BlockedState:
        afresh = (rng.random(len(self.corpus)) < share)[self.tokens.documents]
        anywhere = self.tokens.at_random(rng, self._topic_map(state.drawn))
        tokens = self.tokens.with_topics(*np.where(afresh, anywhere[:2], state.tokens[:2]))
        moved = state._replace(tokens=tokens, given=self.tokens.assigned(tokens))
        return self._with_parts(rng, moved, adapt=False)

    def move(self, rng: np.random.Generator, state: BlockedState, adapt: bool) -> BlockedState:
        pairs = zip(self.parts, state.drawn, strict=True)
        terms = tuple(
            filter(None, (part.term_in_shares(last, state.given) for part, last in pairs))
        )
        tokens = self._sweep(rng, state.tokens, state.drawn, terms)
        moved = state._replace(tokens=tokens, given=self.tokens.assigned(tokens))
        return self._with_parts(rng, moved, adapt)

    def _sweep(
        self, rng: np.random.Generator, tokens: Topics, drawn: Parts, terms: tuple
    ) -> Topics:
        urn = self.parts.proportions.urn(drawn.proportions, self.corpus)
        table = self.tokens.table(drawn.emissions.params, drawn.passages.params)
        return self.tokens.sweep(rng, tokens, urn, table, self._topic_map(drawn), terms)

    def _topic_map(self, drawn: Parts) -> Any:
        return self.model.assignment.topic_map(drawn.assignment.params)

    def _with_parts(
        self, rng: np.random.Generator, state: BlockedState, adapt: bool
    ) -> BlockedState:
        last = self._with_priors(rng, state) if self.learn_priors else state.drawn
        pairs = zip(self.parts, last, strict=True)
        return state._replace(
            drawn=Parts(*(part.draw(rng, each, state.given, adapt) for part, each in pairs))
        )

    def _with_priors(self, rng: np.random.Generator, state: BlockedState) -> Parts:
        """alpha and beta, with the topics integrated out. Those are drawn anew next."""
        proportions, words = state.drawn.proportions, state.drawn.emissions
        means = model_priors(self.model)
        last = Priors(proportions.params[ALPHA], words.params.get(BETA, means.word), None)
        new = draw_priors(rng, last, means, state.given.topic_counts, state.given.words)
        return state.drawn._replace(
            proportions=proportions.setting({ALPHA: new.document}),
            emissions=words.setting({BETA: new.word}),
        )

    def log_joint(self, state: BlockedState) -> float:
        pairs = zip(self.parts, state.drawn, strict=True)
        return sum(part.log_joint(drawn, state.given) for part, drawn in pairs)

    def _draw(self, rng: np.random.Generator, state: BlockedState) -> dict[str, Any]:
        fixed = {COUNT} if self.learn_priors else {COUNT, ALPHA}
        draw = {k: v for each in state.drawn for k, v in each.params.items() if k not in fixed}
        draw["topics"] = draw["topics"][self.words].T
        draw |= {name: draw[name][..., self.words] for name in self.model.emissions.shapes}
        if tested := [each.diverging for each in state.drawn if each.leapfrog is not None]:
            draw["diverging"] = any(tested)
        return draw

    def _counts(self, state: BlockedState) -> dict[str, np.ndarray]:
        given = state.given
        # The tokens of words alone, as other methods count them.
        of_words = (self.corpus.lengths / given.lengths.clip(1))[:, None] * given.topic_counts
        classes = tokens_by_class(self.corpus, of_words, self._topic_map(state.drawn))
        # The draws of these keep only some words.
        sites = {name: state.drawn.emissions.params[name] for name in self.model.emissions.shapes}
        return {"words": given.words, "classes": classes} | sites

    def _estimate(self, state: BlockedState, means: Params, counts: Params, **record: Any) -> Fit:
        means = means | {name: counts[name].astype("f4") for name in self.model.emissions.shapes}
        found = Parts(
            *({k: means.get(k, v) for k, v in each.params.items()} for each in state.drawn)
        )
        words = self.model.emissions.posterior_mean(found.emissions, counts["words"])
        chosen = {"sweep": "blocked"} | ({BETA: float(means[BETA])} if self.learn_priors else {})
        params = Parameters(
            found.proportions, found.assignment, words | found.passages, found.outcome
        )
        return Fit.of(params, self.model.n_words, chosen=chosen, **record)


class ProgramChains(BlockedChains):
    """With a user's program in the place of the proportions and the outcome."""

    def following(self, program: Callable[..., Any]) -> Self:
        """These chains, of `program`."""
        own = OwnProgram.of(self.model, program, self.corpus)
        self.parts = self.parts._replace(proportions=own, outcome=Outcome(0))
        return self

    def _known(self, fit: PointEstimate) -> Parts:
        known, extras = super()._known(fit), fit.extras if isinstance(fit, Fit) else {}
        return known._replace(proportions=known.proportions | known.outcome | extras, outcome={})

    def _estimate(self, state: BlockedState, means: Params, counts: Params, **record: Any) -> Fit:
        """The program's sites go to the parts that declare them, and the others to `extras`."""
        model, rng = self.model, self.rng(0)
        sites = {name: means[name] for name in state.drawn.proportions.params}
        proportions, outcome = (
            {name: sites.pop(name, value) for name, value in part.near_zero(rng).items()}
            for part in (model.proportions, model.outcome)
        )
        proportions[ALPHA] = model.document_prior
        if not model.proportions.shapes:
            # The program may learn alpha.
            at_means = Drawn({name: means[name] for name in state.drawn.proportions.params})
            proportions[ALPHA] = self.parts.proportions.urn(at_means, self.corpus).prior.mean(
                axis=0
            )
        record["posterior"] = self._described(state, record["posterior"])
        drawn = state.drawn._replace(proportions=Drawn(proportions), outcome=Drawn(outcome))
        return super()._estimate(state._replace(drawn=drawn), means, counts, extras=sites, **record)

    def _described(self, state: BlockedState, posterior: Posterior) -> Posterior:
        """With the axes of the program's sites, and whether its topics can trade places."""
        model, own, last = self.model, self.parts.proportions, state.drawn.proportions
        added = program_axes(model, own.program, as_batch(self.corpus.take(np.arange(1))))
        source = "topic" if model.n_source_topics == model.n_topics else "source_topic"
        axes = added | part_axes(model.outcome) | part_axes(model.proportions, source)

        def log_joint(order: np.ndarray) -> float:
            params, documents = (renumbered(each or {}, axes, {source: order}) for each in last[:2])
            given = state.given._replace(topic_counts=state.given.topic_counts[:, order])
            return own.log_joint(Drawn(params, documents or None), given)

        # A cycle and a swap generate every order.
        same = np.arange(model.n_source_topics)
        found = [log_joint(order) for order in (np.roll(same, 1), np.r_[same[1::-1], same[2:]])]
        return replace(
            posterior,
            program_axes={name: added[name] for name in added if name in posterior.draws},
            is_symmetric=np.allclose(found, log_joint(same), rtol=1e-5, atol=1e-2),
        )
