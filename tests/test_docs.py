"""The code in the manual runs, and the names that it gives exist.

So does the code of the released manual and recipes, which stands for users' programs.
"""

import re
import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import Bunch
from toy_texts import labelled_texts

import topyro

ROOT = Path(__file__).parent.parent
RELEASE = ROOT / "tests" / "fixtures" / "manual_0_1_0"
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
TEXTS = {page.name: page.read_text("utf-8") for page in sorted(ROOT.glob("docs/*.md"))}


def blocks(page):
    return tuple(BLOCK.findall(page.read_text("utf-8")))


def runs_today(released):
    """Whether the present page or recipe of that name begins with the same code."""
    present = ROOT / released.relative_to(RELEASE)
    if not present.exists():
        return False
    if released.suffix == ".py":
        return present.read_bytes() == released.read_bytes()
    return blocks(present)[: len(blocks(released))] == blocks(released)


def to_run(pattern):
    """The present files that have code, and the released ones whose code is not among it."""
    released = [path for path in sorted(RELEASE.glob(pattern)) if not runs_today(path)]
    return [path for path in sorted(ROOT.glob(pattern)) if blocks(path)] + released


def named(path):
    return "released-" * path.is_relative_to(RELEASE) + path.name


def run(code):
    namespace = {"__name__": "__main__"}
    for number, block in enumerate(code, 1):
        exec(compile(block, f"block {number}", "exec"), namespace)
    return namespace


def write_reviews(n_reviews=240):
    """A stand-in for the restaurant reviews, which the manual reads but the project cannot ship."""
    aspects = {
        "food positive": "wonderful delicious food steak fresh tasty",
        "food negative": "bland cold dry food tasteless soggy",
        "service positive": "friendly staff attentive service helpful kind",
        "service negative": "rude slow waiter waited hour ignored",
        "noise negative": "loud noisy tables music shout crowded",
        "price negative": "overpriced expensive bill money small portions",
    }
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(n_reviews):
        marked = rng.choice(list(aspects), 2, replace=False)
        words = rng.choice(" ".join(aspects[aspect] for aspect in marked).split(), 8)
        stars = 1 + 2 * sum("positive" in aspect for aspect in marked)
        rows.append({"review": " ".join(words), "stars": stars, "aspects": ";".join(marked)})
    pd.DataFrame(rows).to_csv("reviews.csv", index=False)


@pytest.fixture(scope="module")
def tutorial_beside(tmp_path_factory):
    """The variables of a page's tutorial, and the folder with its model, which other pages load."""

    @cache
    def run_once(code):
        folder = tmp_path_factory.mktemp("tutorial")
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            return Bunch(folder=folder, **run(code))

    return lambda page: run_once(blocks(page.with_name("index.md")))


@pytest.mark.parametrize("page", to_run("README.md"), ids=named)
def test_the_readme_runs(page, tmp_path, monkeypatch):
    # .ci/check-wheel runs it on the real corpus.
    texts, labels = labelled_texts(400)
    corpus = Bunch(texts=texts, labels=labels)
    monkeypatch.setattr(topyro.datasets, "load_scipy_docstrings", lambda: corpus)
    monkeypatch.chdir(tmp_path)
    assert len(run(blocks(page))["found"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize("page", to_run("docs/index.md"), ids=named)
def test_the_tutorial_finds_what_it_says(page, tutorial_beside):
    tutorial = tutorial_beside(page)
    assert tutorial.scores.accuracy > 0.95
    assert set(tutorial.why["class"]) == {"signal"}
    found = tutorial.effects.query("p_adjusted < 0.05 and estimate > 0")
    # Which classes they are depends on SciPy's docstrings.
    assert found["term"].nunique() >= 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in to_run("docs/*.md") if page.name != "index.md"], ids=named
)
def test_the_code_on_a_page_runs(page, tutorial_beside, tmp_path, monkeypatch):
    goes_on = 'load("docstrings.topyro")' in page.read_text("utf-8")
    monkeypatch.chdir(tutorial_beside(page).folder if goes_on else tmp_path)
    write_reviews()
    run(blocks(page))


@pytest.mark.slow
@pytest.mark.parametrize("recipe", to_run("models/*.py"), ids=named)
def test_a_released_recipe_that_has_since_changed_runs(recipe, capsys):
    runpy.run_path(str(recipe))
    assert capsys.readouterr().out


def test_the_reference_lists_every_export():
    listed = re.findall(r"^::: topyro\.(\w+)", TEXTS["api.md"], re.MULTILINE)
    warnings = {name for name in vars(topyro.exceptions) if name.endswith("Warning")}
    assert {*listed, *warnings} == {*topyro.__all__, "exceptions"} - {"__version__"}


def test_the_guarantees_name_tests_that_exist():
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", TEXTS["guarantees.md"])
    assert named
    for path, test in named:
        assert f"def {test}(" in (ROOT / "tests" / path).read_text("utf-8"), test
