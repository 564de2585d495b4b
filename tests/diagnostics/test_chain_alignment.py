"""Each test renumbers a chain by hand, and expects it back only if the model allows that."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import topyro
from topyro.diagnostics.chain_alignment import aligned_posterior
from topyro.diagnostics.renumbering import variable_axes
from topyro.inference.results import Posterior

N_WORDS = 30
RNG = np.random.default_rng(0)
BLOCKS = topyro.DiscModel(n_words=N_WORDS, n_classes=2, n_class_topics=2, n_shared_topics=3)
PRIOR_ON_T = replace(BLOCKS, topic_transform=topyro.DirichletTransform())
TOPICS = RNG.dirichlet(np.full(N_WORDS, 0.2), 7)
T = RNG.dirichlet(np.ones(7), (2, 5)).swapaxes(1, 2)


def align(model, first, second, alpha=1.0, words=slice(None)):
    """The second chain after alignment to a fit that equals the first."""
    fit = topyro.Fit(
        topics=first["topics"],
        transform=first.get("transform"),
        doc_topic_prior=first.get("doc_topic_prior", np.ones(model.n_source_topics) * alpha),
        head_params={name: first[name] for name in first if name.startswith("class_")},
    )
    draws = {name: np.stack([[first[name]] * 2, [second[name]] * 2]) for name in first}
    draws["topics"] = draws["topics"][..., words]
    posterior = Posterior(draws, np.arange(N_WORDS)[words], {}, "mcmc")
    return {name: x[1, 0] for name, x in aligned_posterior(model, fit, posterior).draws.items()}


def renumber(rows, columns):
    return {
        "topics": TOPICS[rows],
        "transform": np.stack([T[c][rows][:, columns[c]] for c in (0, 1)]),
    }


def test_each_class_has_its_own_order_of_columns():
    first = {"topics": TOPICS, "transform": T}
    second = renumber([1, 0, 2, 3, 5, 6, 4], [[1, 0, 3, 4, 2], [0, 1, 3, 4, 2]])
    np.testing.assert_equal(align(PRIOR_ON_T, first, second), first)
    some_words = align(PRIOR_ON_T, first, second, words=slice(0, None, 2))
    np.testing.assert_equal(some_words, {"topics": TOPICS[:, ::2], "transform": T})


def test_a_flat_prior_allows_any_order_and_the_blocks_do_not():
    first = {"topics": TOPICS, "transform": T}
    second = renumber(RNG.permutation(7), [[4, 2, 0, 1, 3], [2, 3, 4, 0, 1]])
    flat = replace(BLOCKS, topic_transform=topyro.DirichletTransform(smoothing=1.0))
    np.testing.assert_equal(align(flat, first, second), first)
    found = align(PRIOR_ON_T, first, second)["topics"]
    for block in (slice(0, 2), slice(2, 4), slice(4, 7)):
        assert set(map(tuple, found[block])) == set(map(tuple, second["topics"][block]))


def test_columns_follow_their_rows_under_the_blocks():
    first, second = {"topics": TOPICS, "transform": T}, renumber(range(7), [[1, 0, 2, 4, 3]] * 2)
    np.testing.assert_equal(align(PRIOR_ON_T, first, second), second)


def test_unequal_priors_pin_topics_unless_they_were_sampled():
    first, second = {"topics": TOPICS}, {"topics": TOPICS[[1, 0, 3, 2, 5, 6, 4]]}
    alpha = np.array([0.1, 0.2, 0.3, 0.4, 0.5])
    np.testing.assert_equal(align(BLOCKS, first, second), first)
    np.testing.assert_equal(align(BLOCKS, first, second, alpha), second)
    lda = topyro.LogisticModel(n_words=N_WORDS, n_topics=7)
    np.testing.assert_equal(align(lda, first, second, np.arange(1, 8)), second)
    first["doc_topic_prior"], second["doc_topic_prior"] = alpha, alpha[[1, 0, 3, 4, 2]]
    np.testing.assert_equal(align(BLOCKS, first, second), first)


@pytest.mark.parametrize(
    ("order", "is_symmetry"),
    [([1, 0, 2, 3], True), ([3, 2, 0, 1], True), ([0, 2, 1, 3], False)],
    ids=["within a pair", "whole pairs", "across pairs"],
)
def test_a_fixed_t_of_the_users_own(order, is_symmetry):
    pairs = np.kron(np.eye(2), [[0.5], [0.5]])
    model = replace(BLOCKS, topic_transform=topyro.FixedTransform([pairs, pairs]))
    first, second = {"topics": TOPICS[:4]}, {"topics": TOPICS[order]}
    found = align(model, first, second)["topics"]
    assert np.array_equal(found, first["topics"]) == is_symmetry
    assert set(map(tuple, found[:2])) in [set(map(tuple, x)) for x in np.split(TOPICS[order], 2)]


def layered_head(assignment, n_classes):
    prior = dist.Normal()
    hidden = numpyro.sample("class_hidden", prior.expand((assignment.shape[-1], 3)).to_event(2))
    output = numpyro.sample("class_output", prior.expand((3, n_classes)).to_event(2))
    return jnp.tanh(assignment @ hidden) @ output


def head_of_one_size(assignment, n_classes):
    return assignment @ numpyro.sample("class_weights", dist.Normal().expand((3, 2)).to_event(2))


def test_a_heads_topic_axes_are_found_even_when_all_sizes_are_equal():
    model = topyro.LogisticModel(n_words=N_WORDS, n_topics=3, n_classes=3, head=layered_head)
    hidden, output = RNG.normal(size=(2, 3, 3)).astype("f4")
    alpha, order = np.array([0.1, 0.2, 0.3]), [2, 0, 1]
    first = {"topics": TOPICS[:3], "class_hidden": hidden, "doc_topic_prior": alpha}
    second = {name: value[order] for name, value in first.items()}
    first["class_output"] = second["class_output"] = output
    np.testing.assert_equal(align(model, first, second), first)
    assert variable_axes(model)["class_output"] == [None, "class"]
    fixed_size = replace(model, n_classes=2, head=head_of_one_size)
    assert variable_axes(fixed_size)["class_weights"] == ["topic", "class"]


def test_a_head_that_treats_topics_unequally_is_left_alone():
    def head(assignment, n_classes):
        return assignment[:, :n_classes] * numpyro.sample("class_scale", dist.Normal())

    model = topyro.LogisticModel(n_words=N_WORDS, n_topics=3, n_classes=2, head=head)
    first = {"topics": TOPICS[:3], "class_scale": np.float32(2)}
    second = first | {"topics": TOPICS[[2, 0, 1]]}
    with pytest.warns(UserWarning, match="left as it is"):
        np.testing.assert_equal(align(model, first, second), second)
