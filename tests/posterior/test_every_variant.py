"""From texts to a posterior and all that reads it, for models that between them have every part."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from chance import most_errors
from toy_data import TOPICS, labelled_counts
from toy_encoder import encode
from toy_texts import WORDS, labelled_texts

import topyro
from topyro import diagnostics, interpret, models

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

SHORT = {"n_chains": 2, "n_draws": 8, "max_sweeps": 40}
EM = {"inference": topyro.VariationalEM(seeding="nmf"), "random_state": 0, "n_jobs": 1}
SEEDS = {"sea": ["wave0", "wave1"]}


def documents(seed):
    """Texts, and what is known of them. The rating follows the share of the first theme."""
    (texts, labels), rng = labelled_texts(seed=seed), np.random.default_rng(seed)
    counts = labelled_counts(seed=seed)[0]
    rating = 50 + 30 * counts[:, :10].sum(axis=1) / counts.sum(axis=1) + rng.normal(size=120)
    side = rng.choice(["left", "right"], 120)
    return texts, pd.DataFrame({"label": labels, "rating": rating, "side": side})


(TEXTS, KNOWN), (NEW, NEW_KNOWN) = documents(0), documents(1)


def rated(model, batch):
    z = models.sample_assignments(batch, models.sample_proportions(model, batch))
    models.sample_words(batch, z, models.sample_topics(model))
    slopes = numpyro.sample("slopes", dist.Normal(0, 3).expand([model.n_topics]).to_event(1))
    with models.each_document(batch):
        mean = jnp.dot(models.mean_assignments(batch, z), slopes)
        numpyro.sample("rating", dist.Normal(mean, 0.3), obs=batch.covariates[:, 0])


def tags(known):
    return np.column_stack([known["label"] != "art", known["label"] != "law"]).astype(int)


REGRESSION, CORRELATED = topyro.DirichletRegression(), topyro.LogisticNormal()
# The model, its target, its covariates, and the log density of a target without the words.
CASES = {
    "a number, a prevalence, seeds and passages": (
        topyro.TextModel(
            topyro.SupervisedLDA(6, prevalence=REGRESSION, seed_words=SEEDS, **EM), encoder=encode
        ),
        lambda known: known["rating"],
        ["side"],
        -np.log(2 * np.pi * np.e * KNOWN["rating"].var()) / 2,
    ),
    "tags and correlated topics": (
        topyro.TextModel(topyro.LogisticLDA(6, prevalence=CORRELATED, calibrate=False, **EM)),
        tags,
        None,
        -np.log(3),
    ),
    "content": (topyro.TextModel(topyro.LDA(6, content="side", **EM)), None, ["side"], None),
    "DiscLDA with a prevalence": (
        topyro.TextModel(topyro.DiscLDA(1, 3, prevalence=REGRESSION, calibrate=False, **EM)),
        lambda known: known["label"],
        ["side"],
        -np.log(3),
    ),
    "added sites": (
        topyro.TextModel(topyro.LDA(6, inference=topyro.SVI(program=rated), random_state=0)),
        None,
        ["rating"],
        None,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_all_that_reads_a_posterior_serves(name, tmp_path):
    model, target, columns, uninformed = CASES[name]
    model.set_params(tokeniser=topyro.Tokeniser())
    y, new_y = (target and target(known) for known in (KNOWN, NEW_KNOWN))
    given, beside = ({"covariates": columns and known[columns]} for known in (KNOWN, NEW_KNOWN))
    found = model.fit(TEXTS, y, **given).sample_posterior(TEXTS, y, **given, **SHORT)

    draws = found.sample_proportions(NEW, 4, **beside)
    assert np.abs(draws.mean(axis=0) - found.transform(NEW, **beside)).mean() < 0.05
    assert draws.std(axis=0).mean() > 0.005
    if target:
        score = diagnostics.held_out_elpd(found, NEW, new_y, n_draws=4, **beside)
        assert score.pointwise.mean() > uninformed + 0.2
    words = diagnostics.held_out_elpd(found, NEW, n_draws=4, **beside)
    assert words.estimate > -np.log(45) * diagnostics.split_documents(NEW, found)[1].sum()
    # The texts come from a topic model, so the typical topic passes.
    assert np.median(diagnostics.check_words(found, NEW, n_draws=4, **beside).excess) < 0.1

    table = interpret.effects(found, NEW, NEW_KNOWN, "I(label == 'art')", n_draws=4)
    best = table.loc[table["estimate"].idxmax()]
    assert best["words"].startswith("paint") and best["p_adjusted"] < 0.01
    if name == "added sites":
        slopes = found.estimator_.result_.posterior.draws["slopes"][0]
        assert (slopes.argmax(axis=1) == best["topic"]).all() and slopes.std(axis=0).min() > 0

    found.save(tmp_path / "model.topyro")
    loaded = topyro.load(tmp_path / "model.topyro", encoder=model.encoder)
    np.testing.assert_array_equal(loaded.sample_proportions(NEW, 4, **beside), draws)


def test_effects_at_draws_find_nothing_in_length_and_a_difference_at_its_size():
    rng, n = np.random.default_rng(0), 3000
    X, _ = labelled_counts()
    found = topyro.LDA(6, **EM).fit(X, vocabulary=WORDS).sample_posterior(X, **SHORT)
    frame = pd.DataFrame({"short": rng.random(n) < 0.5, "moved": rng.random(n) < 0.5})
    theta = rng.dirichlet([4, 0.5, 0.5, 0.5, 0.5, 0.5], n)
    theta = 0.8 * theta + 0.2 * np.eye(6)[1 * frame["moved"]]
    counts = rng.multinomial(np.where(frame["short"], 4, 100), theta @ TOPICS)
    table = interpret.effects(found, counts, frame, "short + moved", n_draws=10)
    is_length, errors = table["term"].str.contains("short"), (table["high"] - table["low"]) / 4
    assert (table["estimate"].abs() < most_errors(6) * errors)[is_length].all()
    assert table["estimate"][~is_length].max() == pytest.approx(0.2, abs=0.03)
    # The E-step's proportions, which the prior shrinks, would have told the lengths apart.
    shrunk = interpret.effects(found.transform(counts), data=frame, formula="short")
    assert shrunk["p_adjusted"].min() < 1e-4


def test_documents_that_were_set_aside_are_no_evidence_at_draws():
    """The draws are those of the refit, which saw their labels."""
    (X, y), method = labelled_counts(), topyro.Gibbs(n_burn_in=10, n_draws=4)
    model = topyro.DiscLDA(1, 3, inference=method, estimation_share=0.4, random_state=0).fit(X, y)
    assert interpret.effects(model, X, y)["n_documents"].max() > 30
    with pytest.raises(ValueError, match="training documents"):
        interpret.effects(model, X, y, n_draws=4)
