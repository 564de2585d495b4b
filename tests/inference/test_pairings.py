"""Each cell of the table in docs/methods.md."""

import re
from pathlib import Path

import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from quick_models import CONSTRAINED
from toy_data import CLASSES, TOPICS, labelled_counts

import topyro
from topyro.kernels.topic_maps import BlockMap

X, Y = labelled_counts()


def own_head(assignment, n_classes):
    prior = dist.Laplace(0, 3).expand([assignment.shape[-1], n_classes]).to_event()
    return assignment @ numpyro.sample("weights", prior)


def own_transform(blocks):
    leak = numpyro.sample("leak", dist.Beta(1.0, 9.0))
    return (1 - leak) * blocks + leak / blocks.shape[1]


PARTS = {
    "your head": own_head,
    "your transform": own_transform,
    "FixedTransform": topyro.FixedTransform(0.94 * BlockMap(3, 1, 3).dense() + 0.01),
}
METHODS = [
    topyro.VariationalEM(max_iter=2, tol=0),
    CONSTRAINED,
    topyro.Gibbs(n_burn_in=10, n_draws=2),
    topyro.MonteCarloEM(n_start_sweeps=10, n_refit_sweeps=2, n_epochs=1, max_iter=1),
    topyro.SVI(n_epochs=10, tol=0),
    topyro.NUTS(n_chains=1, n_warmup=30, n_draws=5, max_tree_depth=4),
]


def cells():
    page = (Path(__file__).parents[2] / "docs/methods.md").read_text("utf-8")
    table = page[page.index("| model") :].split("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in table)
    return {
        (model, variant, method): answer == "yes"
        for model, variant, *answers in rows
        for method, answer in zip(header[2:], answers, strict=True)
    }


CELLS = cells()


OPTIONS = {
    "no head": {},
    "tags": {},
    "a number": {},
    "Ordinal": {"response": topyro.Ordinal(list(CLASSES))},
    "prevalence": {"prevalence": topyro.DirichletRegression()},
    "seed_words": {"seed_words": {"first": ["w0", "w1"]}},
    "init": {"init": TOPICS},
}
TARGETS = {"tags": (Y[:, None] == CLASSES).astype(int), "a number": X[:, :10].sum(axis=1)}


def fit(model, variant, method):
    seam, sizes = ("topic_transform", (1, 3)) if model == "DiscLDA" else ("head", (6,))
    options = OPTIONS.get(variant)
    if options is None:
        options = {seam: PARTS.get(variant) or getattr(topyro, variant)()}
    inference = next(m for m in METHODS if type(m).__name__ == method)
    estimator = getattr(topyro, model)(*sizes, inference=inference, random_state=0, **options)
    return estimator.fit(
        X,
        TARGETS.get(variant, Y),
        vocabulary=[f"w{i}" for i in range(60)],
        covariates=pd.DataFrame({"odd": np.arange(120) % 2}) if variant == "prevalence" else None,
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("model", "variant", "method"), [c for c in CELLS if CELLS[c]])
def test_a_pairing_fits(model, variant, method):
    assert_allclose(fit(model, variant, method).transform(X).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize(("model", "variant", "method"), [c for c in CELLS if not CELLS[c]])
def test_a_refusal_comes_at_once_and_names_a_method_that_fits(model, variant, method, compilations):
    with pytest.raises(ValueError, match=r"topyro\.\w+") as refusal:
        fit(model, variant, method)
    assert compilations == []
    named = re.findall(r"topyro\.(\w+)\(", str(refusal.value))
    assert any(CELLS.get((model, variant, name)) for name in named)
