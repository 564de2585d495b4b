"""Is the Gibbs posterior of DiscLDA with a Dirichlet prior on T right?

On data drawn from the model's own prior, this prints R-hat with and without alignment, how far the
posterior means are from those of NUTS, and how often intervals for T cover the truth.

    python examples/transform_coverage.py [--data-sets 50]
"""

import argparse
from dataclasses import replace

import arviz as az
import jax
import numpy as np

import topyro
from topyro.diagnostics import to_arviz

MODEL = topyro.DiscModel(
    n_words=20,
    n_classes=2,
    n_class_topics=1,
    n_shared_topics=2,
    topic_transform=topyro.DirichletTransform(concentration=30.0, smoothing=0.2),
    doc_topic_prior=0.3,
    topic_word_prior=0.5,
)
LEVELS = (0.5, 0.9)
VARIABLES = ("topics", "transform")


def simulate(seed, topics=None, alpha=(MODEL.doc_topic_prior,) * 3, n_documents=40, length=25):
    """A corpus from the prior, drawn without topyro's samplers, with its true topics and T."""
    rng = np.random.default_rng(seed)
    if topics is None:
        topics = rng.dirichlet(np.full(MODEL.n_words, MODEL.topic_word_prior), MODEL.n_topics)
    prior = MODEL.topic_transform.pseudo_counts(MODEL.blocks.dense())
    transform = np.apply_along_axis(rng.dirichlet, 1, prior)
    labels = np.arange(n_documents) % MODEL.n_classes
    theta = rng.dirichlet(alpha, n_documents)
    counts = rng.multinomial(length, np.einsum("dlk,dk,lw->dw", transform[labels], theta, topics))
    return topyro.Corpus.from_counts(counts, labels), {"topics": topics, "transform": transform}


def identifiable():
    """Topics with five words each, in documents that lean on their class's topic.

    With less data, a few chains settle where that topic has traded places with a shared one.
    """
    topics = np.kron(np.eye(4), np.full(5, 0.197)) + 0.00075
    return simulate(0, topics, alpha=(1.0, 0.3, 0.3), n_documents=80, length=50)


def posterior(fit, truth, **options):
    """The draws, with the topics numbered as the true ones are."""
    return to_arviz(MODEL, replace(fit, **truth), words="all", log_likelihood=False, **options)


def flat(statistics):
    """A statistic of every entry of the topics and of T."""
    return np.concatenate([statistics[name].to_numpy().ravel() for name in VARIABLES])


def compare_with_nuts(gibbs, nuts, truth):
    """The largest R-hat of each kind, and the gaps between the two fits' posterior means."""
    ours, reference = posterior(gibbs, truth), posterior(nuts, truth)
    means = [flat(data.posterior.mean(("chain", "draw"))) for data in (ours, reference)]
    gaps = means[0] - means[1]
    errors = gaps / np.hypot(flat(az.mcse(ours)), flat(az.mcse(reference)))
    return {
        "largest R-hat, Gibbs aligned": flat(az.rhat(ours)).max(),
        "largest R-hat, Gibbs unaligned": flat(az.rhat(posterior(gibbs, truth, align=False))).max(),
        "largest R-hat, NUTS aligned": flat(az.rhat(reference)).max(),
        "share of NUTS draws that diverged": nuts.posterior.stats["diverging"].mean(),
        "largest gap between means": np.abs(gaps).max(),
        "largest gap, in standard errors": np.abs(errors).max(),
        "root mean square gap, in standard errors": np.sqrt(np.mean(errors**2)),
    }


def coverage(gibbs, n_data_sets):
    """Data sets x levels: the share of T's entries that lie in their central intervals."""
    shares = []
    for seed in range(1, n_data_sets + 1):
        corpus, truth = simulate(seed)
        draws = posterior(gibbs.fit(jax.random.key(seed), MODEL, corpus), truth).posterior
        ranks = (draws["transform"].to_numpy() < truth["transform"]).mean(axis=(0, 1))
        shares.append([np.mean(np.abs(ranks - 0.5) < level / 2) for level in LEVELS])
    return np.array(shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data-sets", type=int, default=50)
    n_data_sets = parser.parse_args().data_sets
    chains = topyro.Gibbs(n_chains=4, n_burn_in=200, n_draws=500, thin=6)
    corpus, truth = identifiable()
    gibbs, nuts = (
        method.fit(jax.random.key(0), MODEL, corpus) for method in (chains, topyro.NUTS(n_chains=2))
    )
    for name, value in compare_with_nuts(gibbs, nuts, truth).items():
        print(f"{name}: {value:.3f}")
    shares = coverage(topyro.Gibbs(n_chains=1, n_burn_in=100, n_draws=199, thin=3), n_data_sets)
    for level, column in zip(LEVELS, shares.T, strict=True):
        # The entries of one T are dependent, so the error comes from the spread over data sets.
        error = column.std(ddof=1) / np.sqrt(n_data_sets)
        print(f"{level:.0%} intervals for T cover {column.mean():.3f} (standard error {error:.3f})")


if __name__ == "__main__":
    main()
