"""Coordinate ascent, Gibbs sampling and SVI on both models, under the same priors.

    python inference/compare_methods.py [--large] [--validation]

Each fit runs in a fresh process, so its time includes compiling, and its peak memory is its own.
"Agreement" is the mean Bhattacharyya coefficient between a fit's topics and the matching ones of
the first method's fit: 1 for the same topics, and 0 for topics that share no word.

Methods keep their defaults.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import corpora
import numpy as np
from matplotlib.figure import Figure
from measuring import IMAGES, isolated, timed

import topyro
from topyro.diagnostics import match_topics, perplexity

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--large", action="store_true", help="add both 20 Newsgroups corpora")
    parser.add_argument("--validation", action="store_true", help="leave the test sets unread")
    parser.add_argument("--figure", type=Path, default=FIGURE, help="where the plot goes")
    options = parser.parse_args()
    cases = CASES + LARGE_CASES if options.large else CASES
    plot(compare(cases, options.validation), options.figure)


if __name__ == "__main__":
    main()
