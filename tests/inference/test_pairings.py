"""Each cell of the table in docs/methods.md. A "yes" must recover something that needs its part.

Documents mix two planted topics, so a fit has almost nowhere else to land. Checks read topics by
their words and not by their numbers, except where the part decides the numbers.
"""

import re
from functools import partial
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy.special import logit, softmax
from sklearn.base import is_classifier

import topyro

N = 200
WORDS = [f"w{i}" for i in range(60)]
THEMES = np.kron(np.eye(3), np.ones(20))
TOPICS = (THEMES + 0.002) / (THEMES + 0.002).sum(axis=1, keepdims=True)
# Four kinds of document, which give the first topic none, a third, two thirds and all of the words.
STEP = np.arange(N) % 4
SHARE = STEP / 3
HIGH = STEP >= 2


def documents(seed, *shares, length=80):
    rng = np.random.default_rng(seed)
    return np.array([rng.multinomial(length, row @ TOPICS) for row in np.column_stack(shares)])


X, NEW = (documents(seed, SHARE, 1 - SHARE, 0 * SHARE) for seed in (0, 1))
# For DiscLDA, each of two classes mixes a theme of its own with the third.
OWN = np.random.default_rng(0).uniform(0.1, 1, N)
X_OWN, NEW_OWN = (documents(seed, OWN * ~HIGH, OWN * HIGH, 1 - OWN) for seed in (0, 1))

METHODS = {
    "CollapsedVB": topyro.CollapsedVB(),
    "VariationalEM": topyro.VariationalEM(),
    "PredictionConstrained": topyro.PredictionConstrained(n_start_passes=8, max_topic_rounds=1),
    "Gibbs": topyro.Gibbs(n_burn_in=120, n_draws=10),
    "MonteCarloEM": topyro.MonteCarloEM(n_start_sweeps=50, n_refit_sweeps=10, max_iter=3),
    "SVI": topyro.SVI(),
    "NUTS": topyro.NUTS(n_chains=1, n_warmup=60, n_draws=40, max_tree_depth=4),
    "partial_fit": None,
}


PAGE = (Path(__file__).parents[2] / "docs/methods.md").read_text("utf-8")


def cells():
    table = PAGE[PAGE.index("| model") :].split("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in table)
    return {
        (model, variant, method): answer
        for model, variant, *answers in rows
        for method, answer in zip(header[2:], answers, strict=True)
    }


ANSWERS = cells()
CELLS = {cell: answer == "yes" for cell, answer in ANSWERS.items()}


def fit(model, method, counts, y=None, covariates=None, embeddings=None, **options):
    sizes = (
        {"n_class_topics": 1, "n_shared_topics": 1} if model == "DiscLDA" else {"n_components": 2}
    )
    estimator = getattr(topyro, model)(inference=METHODS[method], random_state=0, **sizes | options)
    if "calibrate" in estimator.get_params():
        estimator.set_params(calibrate=False)
    beside = {"covariates": covariates and pd.DataFrame(covariates), "embeddings": embeddings}
    if is_classifier(estimator):
        beside["classes"] = np.unique(y) if np.ndim(y) == 1 else range(y.shape[1])
    if method != "partial_fit":
        return estimator.fit(counts, y, vocabulary=WORDS, **beside)
    for rows in np.split(np.random.default_rng(0).integers(len(counts), size=1000), 10):
        estimator.partial_fit(vocabulary=WORDS, **share(rows, counts, y, **beside))
    return estimator


def share(rows, counts, y, classes=None, **beside):
    """The arguments of a fit to these rows alone."""
    given = {"X": counts, "y": y} | beside
    taken = {name: v if v is None else np.take(v, rows, axis=0) for name, v in given.items()}
    return taken if classes is None else taken | {"classes": classes}


def themes(model):
    """The planted topic that each fitted one is closest to."""
    return (model.components_ @ THEMES.T).argmax(axis=1).tolist()


def first_share(model, counts, **covariates):
    return model.transform(counts, **covariates) @ model.components_ @ THEMES[0]


def no_head(fit):
    model = fit(X)
    assert np.abs(first_share(model, NEW) - SHARE).mean() < 0.12


def unit_sphere_head(fit):
    model = fit(X, HIGH, head=topyro.UnitSphereHead())
    assert model.score(NEW, HIGH) > 0.7
    low, high = model.head_params_["class_centres"][:, np.argsort(themes(model))]
    gap = high / np.linalg.norm(high) - low / np.linalg.norm(low)
    assert gap[0] > 0.3 and gap[1] < -0.3


def softmax_head(fit):
    """The boundary is steep and far from the middle, which takes free weights."""
    model, y = fit(X, STEP == 3, head=topyro.SoftmaxHead()), STEP == 3
    chances = model.predict_proba(NEW)[:, 1]
    assert chances[y].mean() - chances[STEP == 2].mean() > 0.5


def mixture_head(fit):
    """The classes alternate along a line, so a flat boundary gets three quarters at most."""
    model = fit(X, STEP % 2, head=topyro.GaussianMixtureHead(n_centres=2))
    assert model.score(NEW, STEP % 2) > 0.85


def bent_head(assignment, n_classes):
    bend, level = numpyro.sample("bend", dist.Normal(0, 30).expand([2]).to_event())
    return jnp.outer(10 * bend * assignment.prod(axis=-1) + level, jnp.arange(n_classes))


def own_head(fit):
    """One class lies between two halves of the other."""
    mixed = np.isin(STEP, (1, 2))
    # A stream keeps each class to its own topics and the shared ones, such as those with seeds.
    seeds = {"first": WORDS[:3], "second": WORDS[20:23]} if "partial_fit" in fit.args else None
    model = fit(X, mixed, head=bent_head, seed_words=seeds)
    assert model.score(NEW, mixed) > 0.85
    assert model.head_params_["bend"][0] > 0


def ordinal(fit):
    """One score moves all the cumulative log odds alike, in an order that is not the alphabet's."""
    order = ["poor", "fair", "good", "best"]
    noisy = np.clip(STEP + np.random.default_rng(0).choice([-1, 0, 0, 1], N), 0, 3)
    model = fit(X, np.array(order)[noisy], response=topyro.Ordinal(order))
    chances = model.predict_proba(NEW)[:, [list(model.classes_).index(name) for name in order]]
    assert np.corrcoef(chances @ np.arange(4), STEP)[0, 1] > 0.85
    gaps = np.diff(logit(chances.astype(float).cumsum(axis=1)[:, :3]), axis=1)
    assert np.ptp(gaps, axis=0).max() < 0.02


def tags(fit):
    """Half of the documents have both tags."""
    y = np.column_stack([STEP > 0, STEP < 3]).astype(int)
    assert (fit(X, y).predict(NEW) == y).all(axis=1).mean() > 0.8


def number(fit):
    y = 1000 + 60 * SHARE
    model = fit(X, y + np.random.default_rng(0).normal(0, 5, N))
    assert np.abs(model.predict(NEW) - y).mean() < 8  # the mean would be off by 20


def prevalence(fit):
    """Most documents are too short to tell their topics, and the covariate tells them."""
    short = documents(2, SHARE, 1 - SHARE, 0 * SHARE, length=3)
    counts = np.where(np.arange(N)[:, None] < N // 5, X, short)
    model = fit(counts, HIGH, {"step": STEP}, prevalence=topyro.DirichletRegression())
    one_of_each = np.eye(60)[[0, 0]] + np.eye(60)[20]
    low, high = model.transform(one_of_each, covariates={"step": [0, 3]})[:, themes(model).index(0)]
    assert high - low > 0.2


def logistic_normal(fit):
    """The first two topics go together. Centred, independent logits would correlate at -0.5."""
    covariance = [[1.5, 1.3, 0], [1.3, 1.5, 0], [0, 0, 1.5]]
    shares = softmax(np.random.default_rng(0).multivariate_normal([0] * 3, covariance, N), axis=1)
    options = {"n_components": 3, "init": TOPICS, "prevalence": topyro.LogisticNormal()}
    model = fit(documents(0, *shares.T), shares[:, 2] > 0.3, **options)
    root = (np.eye(3) - 1 / 3) @ model.prevalence_params_["covariance_root"]
    first, second, _ = root / np.linalg.norm(root, axis=1, keepdims=True)
    assert float(first @ second) > -0.1


def content(fit):
    """Of two words of the first topic, each side says its own four times as often as the other."""
    side, counts, both = np.arange(N) // 4 % 2, X.copy(), X[:, :2].sum(axis=1)
    counts[:, 0] = np.random.default_rng(0).binomial(both, np.where(side, 0.2, 0.8))
    counts[:, 1] = both - counts[:, 0]
    model = fit(counts, HIGH, {"side": side}, content="side")
    own = model.content_params_["content_coefficients"][:, themes(model).index(0)]
    first, second = own + model.content_params_["content_intercepts"]
    assert (first - second)[0] > 0.9 and (first - second)[1] < -0.9
    # At a mode the others are 0, and a mean of ten draws scatters about it.
    assert np.abs(first - second)[2:].max() < 0.9 and np.abs(first - second)[2:].mean() < 0.15


def seed_words(fit):
    """Two fits differ only in the seeds, so one of them is out of order if those are ignored."""
    for order in ([0, 1], [1, 0]):
        seeds = {f"theme {k}": WORDS[20 * k : 20 * k + 3] for k in order}
        assert themes(fit(X, HIGH, seed_words=seeds)) == order


def init(fit):
    for order in ([0, 1], [1, 0]):
        assert themes(fit(X, HIGH, init=TOPICS[order])) == order


def passage_vectors(fit):
    """Documents of the same words are told apart by their vectors."""
    rng, directions = np.random.default_rng(0), np.eye(8)[:2]
    vectors = directions[HIGH.astype(int)] + rng.normal(0, 0.1, (N, 8))
    short = documents(2, 0.2 + 0.6 * HIGH, 0.8 - 0.6 * HIGH, 0 * SHARE, length=6)
    model = fit(short, HIGH, embeddings=vectors)
    one_of_each = np.eye(60)[[0, 0]] + np.eye(60)[20]
    low, high = first_share(model, one_of_each, embeddings=directions)
    assert high - low > 0.15


# The classes own topics 2 and 0, and share topic 1. The blocks would give them 0 and 1.
TURNED = np.eye(3)[[[2, 1], [0, 1]]].swapaxes(1, 2)


def owned_themes(model, topics):
    """For each class's topic, how much more it has of that class's theme than of the other's."""
    weights = model.components_[topics] @ THEMES[:2].T
    return weights.diagonal() - weights[:, ::-1].diagonal()


def block_transform(fit):
    for y, topics in ((HIGH, [0, 1]), (~HIGH, [1, 0])):
        model = fit(X_OWN, y, topic_transform=topyro.BlockTransform())
        assert owned_themes(model, topics).min() > 0.3
        assert model.score(NEW_OWN, y) > 0.85


def fixed_transform(fit):
    model = fit(X_OWN, HIGH, topic_transform=topyro.FixedTransform(TURNED))
    assert owned_themes(model, [2, 0]).min() > 0.3
    assert model.score(NEW_OWN, HIGH) > 0.85


def apart(model):
    """How far the two classes' T differ, from 0 to 1."""
    return np.abs(np.subtract(*model.transform_matrix_)).sum(axis=0).max() / 2


def learned_transform(fit):
    """T starts with the classes 0.1 apart, and the documents pull them further."""
    model = fit(X_OWN, HIGH, topic_transform=topyro.LearnedTransform(smoothing=0.9))
    assert apart(model) > 0.2
    assert model.score(NEW_OWN, HIGH) > 0.85


def dirichlet_transform(fit):
    """The prior has the classes 0.4 apart. The documents outweigh a light one, but no heavy one."""
    light, heavy = (
        fit(X_OWN, HIGH, topic_transform=topyro.DirichletTransform(weight, 0.6, TURNED))
        for weight in (30, 1e6)
    )
    assert apart(light) > 0.6
    assert np.abs(heavy.transform_matrix_ - (0.4 * TURNED + 0.2)).max() < 0.1
    assert light.score(NEW_OWN, HIGH) > 0.85


def leaky(blocks):
    leak = numpyro.sample("leak", dist.Beta(6.0, 4.0))
    return (1 - leak) * TURNED + leak / 3


def own_transform(fit):
    """The prior expects a leak of 0.6, and the documents have none."""
    model = fit(X_OWN, HIGH, topic_transform=leaky)
    assert apart(model) > 0.6
    assert owned_themes(model, [2, 0]).min() > 0.3


# The first class owns no theme and the second owns the third. Both mix the other two.
SIDE = np.arange(N) // 4 % 2
X_SIDE = documents(0, *(np.array([SHARE, 1 - SHARE]) * (1 - SIDE / 2)), SIDE / 2)


def disc_prevalence(fit):
    short = documents(2, OWN * ~HIGH, OWN * HIGH, 1 - OWN, length=3)
    counts = np.where(np.arange(N)[:, None] < N // 5, X_OWN, short)
    model = fit(counts, HIGH, {"own": OWN}, prevalence=topyro.DirichletRegression())
    one_of_each = np.eye(60)[[0, 0]] + np.eye(60)[40]
    low, high = model.transform(one_of_each, covariates={"own": [0.1, 1]})[:, :2].sum(axis=1)
    assert high - low > 0.2


def disc_logistic_normal(fit):
    """The two shared topics go together."""
    covariance = [[1.5, 1.3, 0], [1.3, 1.5, 0], [0, 0, 1.5]]
    shares = softmax(np.random.default_rng(0).multivariate_normal([0] * 3, covariance, N), axis=1)
    options = {"init": TOPICS[[2, 2, 0, 1]], "prevalence": topyro.LogisticNormal()}
    model = fit(documents(0, *shares.T), SIDE, n_shared_topics=2, **options)
    root = (np.eye(3) - 1 / 3) @ model.prevalence_params_["covariance_root"]
    _, first, second = root / np.linalg.norm(root, axis=1, keepdims=True)
    assert float(first @ second) > -0.1


def disc_seed_words(fit):
    for order in ([0, 1], [1, 0]):
        seeds = {f"theme {k}": WORDS[20 * k : 20 * k + 3] for k in order} | {"1": WORDS[40:43]}
        model = fit(X_SIDE, SIDE, n_shared_topics=2, seed_words=seeds)
        assert themes(model)[1:] == [2, *order]
        assert model.topic_names_.names == ("", "1", *(f"theme {k}" for k in order))


def disc_init(fit):
    for order in ([0, 1], [1, 0]):
        first = np.vstack([TOPICS.mean(axis=0), TOPICS[[2, *order]]])
        assert themes(fit(X_SIDE, SIDE, n_shared_topics=2, init=first))[2:] == order


def recovery(model, variant):
    return RECOVERIES.get(f"{model} {variant}") or RECOVERIES[variant]


RECOVERIES = {
    "no head": no_head,
    "UnitSphereHead": unit_sphere_head,
    "SoftmaxHead": softmax_head,
    "GaussianMixtureHead": mixture_head,
    "your head": own_head,
    "Ordinal": ordinal,
    "tags": tags,
    "a number": number,
    "prevalence": prevalence,
    "LogisticNormal": logistic_normal,
    "content": content,
    "seed_words": seed_words,
    "init": init,
    "passage vectors": passage_vectors,
    "BlockTransform": block_transform,
    "FixedTransform": fixed_transform,
    "LearnedTransform": learned_transform,
    "DirichletTransform": dirichlet_transform,
    "your transform": own_transform,
    "DiscLDA prevalence": disc_prevalence,
    "DiscLDA LogisticNormal": disc_logistic_normal,
    "DiscLDA seed_words": disc_seed_words,
    "DiscLDA init": disc_init,
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("model", "variant", "method"), [c for c in CELLS if CELLS[c]])
def test_a_pairing_recovers_what_needs_its_part(model, variant, method):
    recovery(model, variant)(partial(fit, model, method))


def test_every_no_has_its_reason_below_the_table():
    reasons = re.findall(r"^- (\(\w\)) \w", PAGE, re.MULTILINE)
    assert set(ANSWERS.values()) == {"yes", *(f"no {mark}" for mark in reasons)}


@pytest.mark.parametrize(("model", "variant", "method"), [c for c in CELLS if not CELLS[c]])
def test_a_refusal_comes_at_once_and_names_a_method_that_fits(model, variant, method, compilations):
    with pytest.raises(ValueError, match=r"topyro\.\w+") as refusal:
        recovery(model, variant)(partial(fit, model, method))
    assert compilations == []
    named = re.findall(r"topyro\.(\w+)\(", str(refusal.value))
    assert any(CELLS.get((model, variant, name)) for name in named)
