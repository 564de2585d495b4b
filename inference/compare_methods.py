"""Coordinate ascent, Gibbs sampling and SVI on both models, under the same priors.

    python inference/compare_methods.py [posteriors] [corpora] [--large] [--validation]

`posteriors` compares them in ArviZ, on documents drawn from two variants: classes of several
Gaussians with a covariate, and a Dirichlet prior on T. It needs no corpus.

`corpora` compares their accuracy and cost on real text. Each fit runs in a fresh process, so its
time includes compiling, and its peak memory is its own. "Agreement" is the mean Bhattacharyya
coefficient between a fit's topics and the matching ones of the first method's fit: 1 for the same
topics, and 0 for topics that share no word. Methods keep their defaults.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import arviz as az
import corpora
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from measuring import IMAGES, isolated, print_table, timed
from scipy.special import logsumexp
from sklearn.base import clone

import topyro
from topyro.diagnostics import match_topics, perplexity
from topyro.inference.results import Posterior

METHODS = ("VariationalEM", "Gibbs", "SVI")
FIGURE = IMAGES / "compare_methods.png"


class Case(NamedTuple):
    corpus: str
    model: str
    sizes: tuple[int, ...]
    methods: tuple[str, ...] = METHODS


CASES = (
    Case("r8", "LogisticLDA", (24,)),
    Case("r8", "DiscLDA", (2, 8)),
    Case("religion", "LogisticLDA", (12,)),
    Case("religion", "DiscLDA", (5, 10)),
)
LARGE_CASES = (
    Case("20ng", "LogisticLDA", (100,), ("VariationalEM", "SVI")),
    Case("raw", "DiscLDA", (5, 10), ("Gibbs", "SVI")),
)


class Row(NamedTuple):
    case: Case
    method: str
    accuracy: float
    perplexity: float
    seconds: float
    gigabytes: float
    topics: np.ndarray
    agreement: float = np.nan


def measure(case: Case, method: str, split: corpora.Split) -> dict:
    """Fit one model by one method."""
    # A sampler needs whole counts, so no method gets damping.
    settings = {"topic_word_prior": 0.05, "damping": 0.0, "calibrate": False, "random_state": 0}
    if case.model == "LogisticLDA":
        settings |= {"head": topyro.SoftmaxHead(power=0.5), "label_weight": 1.0}
    settings["doc_topic_prior"] = 0.1 if case.model == "LogisticLDA" else 1.0
    inference = getattr(topyro, method)()
    model = getattr(topyro, case.model)(*case.sizes, inference=inference, **settings)
    seconds = timed(model.fit, split.X_train, split.y_train)[1]
    scores = model.score(split.X_test, split.y_test), perplexity(model, split.X_test)
    return {"scores": (*scores, seconds), "topics": model.components_}


def agreement(reference: np.ndarray, topics: np.ndarray) -> float:
    return np.sqrt(reference * topics[match_topics(reference, topics)]).sum(axis=1).mean()


def compare(cases: tuple[Case, ...], validation: bool) -> list[Row]:
    """Print the table row by row, and return the rows."""
    print("| corpus | model | topics | method | accuracy | perplexity | agreement | fit | memory |")
    print("|---|---|--:|---|--:|--:|--:|--:|--:|")
    rows = []
    for case in cases:
        split, reference = corpora.load(case.corpus, validation), None
        for method in case.methods:
            found = isolated(measure, case, method, split)
            row = Row(case, method, *found["scores"], found["peak GB"], found["topics"])
            reference = row.topics if reference is None else reference
            rows.append(row := row._replace(agreement=agreement(reference, row.topics)))
            print(
                f"| {case.corpus} | {case.model} | {len(row.topics)} | {method} "
                f"| {row.accuracy:.3f} | {row.perplexity:.0f} | {row.agreement:.2f} "
                f"| {row.seconds:.1f} s | {row.gigabytes:.2f} GB |",
                flush=True,
            )
    return rows


def plot(rows: list[Row], path: Path) -> None:
    """A panel for each measure, a line for each case, and a dot for each method."""
    cases = list(dict.fromkeys(row.case for row in rows))
    titles = {
        "accuracy": "Accuracy",
        "perplexity": "Perplexity (lower is better)",
        "agreement": "Agreement of topics",
        "seconds": "Seconds to fit",
    }
    figure = Figure(figsize=(11, 1.4 + 0.5 * len(cases)), layout="constrained")
    panels = figure.subplots(1, len(titles), sharey=True)
    for panel, (field, title) in zip(panels, titles.items(), strict=True):
        for index, (method, marker) in enumerate(zip(METHODS, "os^", strict=True)):
            own = [row for row in rows if row.method == method]
            heights = [cases.index(row.case) + 0.18 * (index - 1) for row in own]
            panel.plot([getattr(row, field) for row in own], heights, marker, label=method)
        panel.set_title(title, fontsize="medium")
        panel.grid(alpha=0.3)
    panels[0].set_yticks(range(len(cases)), [f"{case.model}, {case.corpus}" for case in cases])
    panels[0].invert_yaxis()
    panels[-1].set_xlim(left=0)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)


class Variant(NamedTuple):
    """Simulated documents, and the `entries` of one variable, whose true values are known."""

    name: str
    estimator: Any
    X: np.ndarray
    y: np.ndarray
    covariates: pd.DataFrame | None
    topics: np.ndarray
    variable: str
    entries: list[tuple[dict[str, Any], float]]

    def documents(self, rows: slice) -> dict[str, Any]:
        beside = {} if self.covariates is None else {"covariates": self.covariates[rows]}
        return {"X": self.X[rows], "y": self.y[rows], **beside}


def gaussian_classes(rng: np.random.Generator, n_documents: int) -> Variant:
    """Time moves the topics' shares. A document is "focused" where any one topic leads it."""
    topics, slopes = rng.dirichlet(np.full(60, 0.1), 3), np.array([0.6, 0.0, -0.6])
    time = rng.normal(size=n_documents)
    alphas = np.exp(np.outer((time - time.mean()) / time.std(), slopes))
    tokens = rng.multinomial(60, np.array([rng.dirichlet(alpha) for alpha in alphas]))
    X = rng.multinomial(tokens, topics).sum(axis=1)
    is_focused = 25 * (tokens.max(axis=1) / 60 - 0.65) > rng.logistic(size=n_documents)
    estimator = topyro.LogisticLDA(
        3,
        head=topyro.GaussianMixtureHead(3),
        prevalence=topyro.DirichletRegression(),
        label_weight=1.0,
        doc_topic_prior=1.0,
    )
    return Variant(
        "Classes of several Gaussians, with a covariate",
        estimator,
        X,
        np.where(is_focused, "focused", "mixed"),
        pd.DataFrame({"time": time}),
        topics,
        "prevalence_coefficients",
        [({"topic": k, "covariate": "time"}, slope) for k, slope in enumerate(slopes)],
    )


def prior_on_t(rng: np.random.Generator, n_documents: int) -> Variant:
    """The last of three classes takes 40% of its shared words from the first one's topic."""
    prior = topyro.DirichletTransform(concentration=10.0, smoothing=0.5)
    estimator = topyro.DiscLDA(1, 1, topic_transform=prior, doc_topic_prior=0.5)
    topics, y = np.kron(np.eye(4), np.full(15, 1 / 15)), np.arange(n_documents) % 3
    transform = np.full((3, 4, 2), 0.04)
    transform[range(3), range(3), 0] = transform[:, 3, 1] = 0.88
    transform[2, :, 1] = 0.4, 0.04, 0.04, 0.52
    shares = np.einsum("dlk,dk->dl", transform[y], rng.dirichlet([0.5, 0.5], n_documents))
    entries = [
        ({"class": c, "topic": topic, "source_topic": 1}, transform[c, topic, 1])
        for c, topic in ((2, 0), (2, 3), (1, 0))
    ]
    X = rng.multinomial(30, shares @ topics)
    return Variant("A Dirichlet prior on T", estimator, X, y, None, topics, "transform", entries)


def in_arviz(variant: Variant, method: Any, train: slice, test: slice) -> Any:
    """The variable's draws, numbered as the truth is, and the `test` labels' log likelihood."""
    settings = {"topic_word_prior": 0.1, "damping": 0.0, "calibrate": False, "random_state": 0}
    model = clone(variant.estimator).set_params(inference=method, estimation_share=0, **settings)
    fit = model.fit(**variant.documents(train)).result_
    if fit.posterior is None:
        # Coordinate ascent keeps these sites as points, which are posteriors of one draw.
        point = {name: value[None, None] for name, value in fit.prevalence_params.items()}
        model.result_ = replace(fit, posterior=Posterior(point, np.zeros(0, int), {}, "guide"))
    order = match_topics(variant.topics, model.components_)
    whole = model.to_arviz(log_likelihood=False).posterior[variant.variable]
    scored = model.to_arviz(**variant.documents(test), thin=5).log_likelihood["label"]
    return whole.assign_coords(topic=np.argsort(order)), scored


def posteriors(n_documents: int = 400, n_draws: int = 200) -> list[dict[str, Any]]:
    """For each variant, a table of the three methods' intervals beside the truth."""
    methods = {
        "VariationalEM": topyro.VariationalEM(),
        "SVI": topyro.SVI(posterior=True, n_draws=n_draws),
        "Gibbs": topyro.Gibbs(n_chains=4, n_burn_in=n_draws, n_draws=n_draws // 2, thin=4),
    }
    train, test, every = slice(n_documents), slice(n_documents, None), []
    for simulate in (gaussian_classes, prior_on_t):
        variant, rows = simulate(np.random.default_rng(0), 2 * n_documents), []
        for name, method in methods.items():
            draws, scored = in_arviz(variant, method, train, test)
            scores = logsumexp(scored, axis=(0, 1), b=1 / np.prod(scored.shape[:2]))
            for place, truth in variant.entries:
                entry = draws.sel(place).to_numpy()
                low, high = az.hdi(entry.ravel(), 0.9) if entry.size > 1 else (np.nan, np.nan)
                is_chains = len(entry) > 1
                rows.append(
                    {
                        "entry": f"{variant.variable}[{', '.join(map(str, place.values()))}]",
                        "method": name,
                        "truth": truth,
                        "mean": entry.mean(),
                        "90% from": low,
                        "to": high,
                        "R-hat": float(az.rhat(entry)) if is_chains else np.nan,
                        "ESS": float(az.ess(entry)) if is_chains else np.nan,
                        "held-out log loss": -scores.mean(),
                    }
                )
        print_table(variant.name, sorted(rows, key=lambda row: row["entry"]))
        every += rows
    return every


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help="posteriors, corpora, or by default both")
    parser.add_argument("--large", action="store_true", help="add both 20 Newsgroups corpora")
    parser.add_argument("--validation", action="store_true", help="leave the test sets unread")
    parser.add_argument("--figure", type=Path, default=FIGURE, help="where the plot goes")
    options = parser.parse_args()
    if unknown := set(options.parts) - {"posteriors", "corpora"}:
        parser.error(f"there is no part {min(unknown)!r}")
    if "posteriors" in options.parts or not options.parts:
        posteriors()
    if "corpora" in options.parts or not options.parts:
        cases = CASES + LARGE_CASES if options.large else CASES
        plot(compare(cases, options.validation), options.figure)


if __name__ == "__main__":
    main()
