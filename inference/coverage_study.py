"""How often the central 90% intervals of `sample_posterior` hold the truth of simulated data.

python inference/coverage_study.py [--data-sets 15] [regression] [correlated] [tags]

The data come from NumPy. The models are told the number of topics, and keep their default priors.
The chains start from `VariationalEM`, which is quicker than the default method.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from measuring import print_table
from scipy.special import expit, softmax

import topyro
from topyro.diagnostics import match_topics
from topyro.diagnostics.chain_alignment import aligned_posterior

N_DOCUMENTS, LENGTH, N_WORDS, N_TOPICS, N_COLUMNS, N_TAGS = 250, 32, 100, 5, 4, 3
SAMPLING = {"n_chains": 2, "n_draws": 50, "max_sweeps": 220}
CENTRING = np.eye(N_TOPICS) - 1 / N_TOPICS


def correlations(roots):
    """Of each pair of centred logits, from roots of their covariance."""
    centred = CENTRING @ roots
    unit = centred / np.linalg.norm(centred, axis=-1, keepdims=True)
    return (unit @ unit.swapaxes(-1, -2))[(..., *np.triu_indices(N_TOPICS, 1))]


def simulate(name, rng):
    """Counts, targets, covariates, the topics, and the true value of each kind of quantity."""
    columns = rng.normal(size=(N_DOCUMENTS, N_COLUMNS))
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    slopes = rng.normal(0, 0.4, (N_TOPICS, N_COLUMNS)) * (name != "tags")
    logs = columns @ slopes.T + rng.normal(0, 0.3, N_TOPICS)
    if name == "correlated":
        root = np.eye(N_TOPICS) + rng.normal(0, 0.4, (N_TOPICS, N_TOPICS))
        theta = softmax(logs + rng.normal(size=logs.shape) @ root.T, axis=1)
        truth = {"prevalence coefficients": CENTRING @ slopes, "correlations": correlations(root)}
    else:
        theta = np.array([rng.dirichlet(0.4 * np.exp(row)) for row in logs])
        truth = {} if name == "tags" else {"prevalence coefficients": slopes}
    topics = rng.dirichlet(np.full(N_WORDS, 0.05), N_TOPICS)
    assigned = rng.multinomial(LENGTH, theta)
    truth["weights"] = rng.normal(0, 2, (N_TAGS if name == "tags" else 1, N_TOPICS))
    scores = assigned / LENGTH @ truth["weights"].T
    y = rng.random(scores.shape) < expit(scores) if name == "tags" else rng.normal(scores[:, 0])
    counts = rng.multinomial(assigned, topics).sum(axis=1)
    return counts, 1 * y, None if name == "tags" else pd.DataFrame(columns), topics, truth


def estimator(name):
    method = topyro.VariationalEM(seeding="nmf")
    if name == "tags":
        head = topyro.SoftmaxHead()
        return topyro.LogisticLDA(N_TOPICS, head=head, inference=method, calibrate=False)
    prevalence = topyro.LogisticNormal() if name == "correlated" else topyro.DirichletRegression()
    return topyro.SupervisedLDA(N_TOPICS, prevalence=prevalence, inference=method)


def quantities(sampled, order):
    """Draws x ..., with the topics in `order`. A weight is the score of a document of one topic."""
    fit = sampled.result_
    aligned = aligned_posterior(sampled.model_, fit, fit.posterior)
    draws = {name: np.concatenate(values) for name, values in aligned.draws.items()}
    centre, unit = getattr(sampled, "target_scale_", (0, 1))
    scores = draws["class_weights"][..., order] + draws["class_intercepts"][..., None]
    found = {"weights": centre + unit * scores}
    if "prevalence_coefficients" in draws:
        found["prevalence coefficients"] = draws["prevalence_coefficients"][:, order]
    if "covariance_root" in draws:
        found["correlations"] = correlations(draws["covariance_root"][:, order])
    return found


def covered(name, seed, **options):
    """For each kind of quantity in one data set, whether each interval holds the truth."""
    X, y, frame, topics, truth = simulate(name, np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore"):
        model = estimator(name).set_params(random_state=seed, n_jobs=1).fit(X, y, covariates=frame)
        sampled = model.sample_posterior(X, y, covariates=frame, **SAMPLING | options)
    draws, found = quantities(sampled, match_topics(topics, sampled)), {}
    for kind, value in truth.items():
        low, high = np.quantile(draws[kind], [0.05, 0.95], axis=0, method="weibull")
        found[kind] = ((low <= value) & (value <= high)).ravel()
    return found


def rows(name, n_data_sets):
    runs = [covered(name, seed) for seed in range(n_data_sets)]
    for kind in runs[0]:
        held = pd.DataFrame([run[kind] for run in runs])
        # The intervals of one data set are dependent, so the error comes from the spread over sets.
        means = held.mean(axis=1)
        row = {"model": name, "quantity": kind, "intervals": held.size}
        yield row | {"covered": means.mean(), "standard error": means.sem()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["regression", "correlated", "tags"])
    parser.add_argument("--data-sets", type=int, default=15)
    asked = parser.parse_args()
    for name in asked.models:
        print_table(f"Coverage over {asked.data_sets} data sets", list(rows(name, asked.data_sets)))
