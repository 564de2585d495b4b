"""A user's NumPyro program as a part of the blocked sampler, for its proportions and its outcome.

Those read the tokens only through each document's counts of the topics. So the program runs on a
batch with one entry for each document and topic, and its terms are summed by document. Its global
sites take the default draw. A document's own are proposed from their prior.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers
from numpyro.distributions.util import scale_and_mask
from numpyro.ops.provenance import eval_provenance

from topyro.corpus.batches import Batch
from topyro.corpus.documents import Corpus, Inputs
from topyro.kernels.sampling.draws import draw_key
from topyro.kernels.sampling.given_parts import Urn
from topyro.kernels.variational.mean_field import DirichletPrior, mean_assignment
from topyro.models.model import Model
from topyro.models.parts.part import Assigned, Conditional, Drawn, Params, Part, exclusive
from topyro.models.programs import generative
from topyro.models.programs.distributions import Dirichlet, dirichlet_concentration
from topyro.models.programs.plates import run_own

Site = dict[str, Any]

_OF_TOKENS = "topics", "z", "u", "w"
_START_ITERATIONS = 30
_CURE = "Fit with inference=topyro.SVI(posterior=True, program=...) for approximate draws."


class _Rows(NamedTuple):
    """Some documents. A sweep leaves `counts` out, as its urn stands for theta's term."""

    shares: Any
    lengths: Any
    labels: Any
    inputs: Inputs
    own: Params
    counts: Any


@dataclass(frozen=True)
class OwnProgram(Part):
    """`program`, on documents whose targets have this shape and type, and inputs these shapes."""

    model: Model
    program: Callable[..., Any]
    target: tuple[tuple[int, ...], str]
    inputs: tuple[tuple[str, tuple[int, ...]], ...]

    @classmethod
    def of(cls, model: Model, program: Callable[..., Any], corpus: Corpus) -> "OwnProgram":
        """Refuse a program that the sweeps would not follow."""
        inputs = tuple((name, values.shape[1:]) for name, values in corpus.inputs.items())
        part = cls(model, program, (corpus.labels.shape[1:], corpus.labels.dtype.name), inputs)
        part._check()
        return part

    def _example(self, n: int = 2) -> _Rows:
        ones = np.ones((n, self.model.n_source_topics), np.float32)
        inputs = {name: np.ones((n, *shape), np.float32) for name, shape in self.inputs}
        labels = np.zeros((n, *self.target[0]), self.target[1])
        return _Rows(mean_assignment(ones), ones.sum(axis=1), labels, inputs, {}, ones)

    def _running(self, values: Params, rows: _Rows, fill: Callable[[Site], Any]) -> Callable:
        """The program at `values`. `fill` gives each other latent site one, or None for a draw."""
        n, n_topics = rows.shares.shape
        words = values.get("w", jnp.zeros((n, n_topics), "int32"))
        counts = jnp.asarray(rows.shares * rows.lengths[:, None])
        of_slots = jax.tree.map(jnp.asarray, (rows.labels, jnp.ones(n), rows.lengths, rows.inputs))
        batch = Batch(words, counts, jnp.arange(n), *of_slots)
        known = {"z": jnp.broadcast_to(jnp.eye(n_topics), (n, n_topics, n_topics))} | values

        def value(site: Site) -> Any:
            if site["type"] not in ("sample", "param") or site.get("is_observed"):
                return None
            if site["name"] in known:
                return jnp.asarray(known[site["name"]])
            return fill(site) if site["type"] == "sample" else None

        program = handlers.substitute(self.program, substitute_fn=value)
        return lambda: run_own(program, self.model, batch)

    @exclusive
    def _sites(
        self, values: Params, rows: _Rows, fill: Any = None, key: Any = 0
    ) -> dict[str, Site]:
        running = handlers.seed(self._running(values | rows.own, rows, fill or _feasible), key)
        with handlers.block():
            sites = handlers.trace(running).get_trace()
        return {name: site for name, site in sites.items() if site["type"] in ("sample", "param")}

    @cached_property
    def _layout(self) -> "_Layout":
        found: list[_Layout] = []
        model = self.model
        others = {*_OF_TOKENS, *model.assignment.shapes, *model.emissions.shapes}

        def look() -> Params:
            sites = self._sites({}, self._example())
            if "theta" not in sites or dirichlet_concentration(sites["theta"]["fn"]) is None:
                raise ValueError(f'Gibbs needs a program whose "theta" is a Dirichlet. {_CURE}')
            added = [name for name in sites if name not in {*others, "theta"}]
            local = [name for name in added if _documents_axis(sites[name]) is not None]
            latent = [name for name in local if not sites[name].get("is_observed")]
            if inner := [
                n for n in latent if _documents_axis(sites[n]) != -len(sites[n]["fn"].batch_shape)
            ]:
                raise ValueError(f"Gibbs needs the documents on the first axis of {inner[0]!r}.")
            shared = [name for name in added if name not in local]
            found.append(_Layout(shared, local, latent, [n for n in sites if n not in shared], {}))
            return {name: site["value"] for name, site in sites.items() if name not in added}

        built_in = jax.eval_shape(look)
        layout, rows = found[0], self._example()

        def terms(theta: Array, z: Array, tokens: Params, documents: Any) -> Params:
            given = rows._replace(shares=z, labels=documents[0], inputs=documents[1])
            sites = self._sites(tokens | {"theta": theta}, given)
            added = [
                n for n in (*layout.shared, *layout.local, "theta") if "is_observed" in sites[n]
            ]
            found = {name: _log_density(sites[name]) for name in added if name != "theta"}
            return found | {"theta": dirichlet_concentration(sites["theta"]["fn"])}

        tokens = {name: like for name, like in built_in.items() if name not in ("z", "theta")}
        arguments = {"z": rows.shares, "tokens": tokens, "documents": (rows.labels, rows.inputs)}
        return layout._replace(reads=eval_provenance(terms, theta=built_in["theta"], **arguments))

    @property
    def _reads_theta(self) -> bool:
        """Unless an added site reads theta, it is integrated out."""
        return any("theta" in read for read in self._layout.reads.values())

    def _check(self) -> None:
        layout = self._layout
        for name, read in layout.reads.items():
            if "tokens" in read:
                raise ValueError(
                    f"Gibbs draws the topics from the words alone, but the program's {name!r} "
                    f"reads the words or the topics too. {_CURE}"
                )
            if name in layout.shared and read:
                raise ValueError(
                    f"The program's {name!r} reads the documents, so Gibbs needs it to have a term "
                    "for each. Declare it under `with topyro.models.each_document(batch)`."
                )
        built_in, own = _token_terms(self)
        if not np.allclose(built_in, own, rtol=1e-4):
            raise ValueError(
                'Gibbs draws "topics", "z" and "w" as the built-in program declares them, and this '
                f"one changes them. {_CURE}"
            )

    def declare(self) -> Any:
        shared = self._layout.shared
        running = self._running(
            {}, self._example(), lambda s: None if s["name"] in shared else _feasible(s)
        )
        return handlers.block(running, hide=self._layout.others)()

    def _by_document(self, sites: dict[str, Site], names: list[str], n: int) -> Array:
        terms = (jnp.moveaxis(_log_density(sites[k]), _documents_axis(sites[k]), 0) for k in names)
        return sum((term.reshape(n, -1).sum(axis=1) for term in terms), jnp.zeros(n, "float32"))

    def row_log_likelihood(self, params: Params, rows: Any) -> Array:
        rows = _Rows(*rows)
        sites = self._sites(params, rows)
        total = self._by_document(sites, self._layout.local, len(rows.lengths))
        if rows.counts is None:
            return total
        if self._reads_theta:
            return total + _log_density(sites["theta"])
        return total + DirichletPrior(_alpha(sites)).log_marginal(rows.counts)

    def evidence(self, last: Drawn, given: Assigned) -> tuple[_Rows, np.ndarray]:
        corpus, counts = given.corpus, given.topic_counts
        known = given.lengths, corpus.labels, corpus.inputs, last.documents or {}
        return _Rows(mean_assignment(counts), *known, counts), corpus.weights

    def term_in_shares(self, last: Drawn, given: Assigned) -> Conditional:
        whole = self.conditional(last, given)
        return Conditional(self, whole.params, whole.rows._replace(counts=None), whole.weights)

    def urn(self, last: Drawn, corpus: Corpus) -> Urn:
        """What a sweep draws each document's tokens from."""
        own = last.documents or {}
        if "theta" in own:
            return Urn(own["theta"], 0.0)
        counts = np.zeros((len(corpus), self.model.n_source_topics), np.float32)
        density = self.conditional(last, Assigned(corpus, counts, 0.0))
        return Urn(np.asarray(_alphas(density))[: len(corpus)], 1.0)

    def first_draw(self, rng: np.random.Generator, known: Params) -> Drawn:
        """A guide keeps a site's centre under the name `<site>_loc`."""
        named = {name.removesuffix("_loc"): value for name, value in known.items()}
        return super().first_draw(rng, {name: named[name] for name in self.shapes.keys() & named})

    def start_from(self, rng: np.random.Generator, first: Drawn, given: Assigned) -> Drawn:
        first = self._draw_documents(rng, first, given)
        rows, weights = self.evidence(first, given)
        return first.setting(self.ascend(first.params, rows, weights, _START_ITERATIONS))

    def draw(self, rng: np.random.Generator, last: Drawn, given: Assigned, adapt: bool) -> Drawn:
        return super().draw(rng, self._draw_documents(rng, last, given), given, adapt)

    def log_joint(self, last: Drawn, given: Assigned) -> float:
        """Given theta, the tokens have a term of their own."""
        theta = (last.documents or {}).get("theta", 1.0)
        return super().log_joint(last, given) + float((given.topic_counts * np.log(theta)).sum())

    def _draw_documents(self, rng: np.random.Generator, last: Drawn, given: Assigned) -> Drawn:
        if not (self._layout.latent or self._reads_theta):
            return last
        own = _own_sites(draw_key(rng), self.conditional(last, given))
        n = len(given.corpus)
        return last._replace(documents={name: np.asarray(v)[:n] for name, v in own.items()})


class _Layout(NamedTuple):
    """The added sites: the global ones, those of each document, and which of these are latent.

    `others` are all but the global ones, and `reads` has what each added one's density depends on.
    """

    shared: list[str]
    local: list[str]
    latent: list[str]
    others: list[str]
    reads: dict[str, frozenset[str]]


def _feasible(site: Site) -> Array:
    return site["fn"].support.feasible_like(jnp.zeros(site["fn"].shape(), "float32"))


def _log_density(site: Site) -> Array:
    return scale_and_mask(site["fn"].log_prob(site["value"]), site["scale"])


def _documents_axis(site: Site) -> Any:
    plates = site["cond_indep_stack"] if site["type"] == "sample" else ()
    return next((plate.dim for plate in plates if plate.name == "documents"), None)


def _alpha(sites: dict[str, Site]) -> Array:
    alpha: Any = dirichlet_concentration(sites["theta"]["fn"])
    return jnp.broadcast_to(alpha, sites["theta"]["value"].shape).astype("float32")


@jax.jit
def _alphas(density: Any) -> Array:
    return _alpha(density.part._sites(density.params, density.rows))


@jax.jit
def _own_sites(key: Array, density: Any) -> Params:
    """Propose theta from its conditional without the added sites, and those from their prior."""
    part, rows, layout = density.part, density.rows, density.part._layout
    drawing, of_theta, testing = jax.random.split(jax.random.wrap_key_data(key), 3)

    def fill(site: Site) -> Any:
        if site["name"] == "theta":
            return Dirichlet(dirichlet_concentration(site["fn"]) + rows.counts).sample(of_theta)
        return None if site["name"] in layout.latent else _feasible(site)

    def log_weights(sites: dict[str, Site]) -> Array:
        observed = [name for name in layout.local if name not in layout.latent]
        of_tokens = DirichletPrior(_alpha(sites)).log_marginal(rows.counts)
        return part._by_document(sites, observed, len(rows.lengths)) + of_tokens

    new = part._sites(density.params, rows._replace(own={}), fill, drawing)
    proposed = {name: new[name]["value"] for name in layout.latent + ["theta"] * part._reads_theta}
    if not rows.own:
        return proposed
    gains = log_weights(new) - log_weights(part._sites(density.params, rows))
    accepted = jnp.log(jax.random.uniform(testing, gains.shape)) < gains
    return jax.tree.map(lambda a, b: jnp.where(accepted, a.T, b.T).T, proposed, rows.own)


@jax.jit
def _token_terms(part: OwnProgram) -> list[Array]:
    """The densities of the topics and the tokens at one draw: built in, and then the user's."""
    plain = replace(part, program=generative.program)
    drawn = plain._sites({}, part._example(), lambda site: None)
    own = part._sites({name: site["value"] for name, site in drawn.items()}, part._example())
    names = [name for name in _OF_TOKENS if name in drawn]
    return [
        jnp.array([_log_density(sites[n]).sum() if n in sites else jnp.nan for n in names])
        for sites in (drawn, own)
    ]
