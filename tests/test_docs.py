"""The code in the manual runs, and the names that it gives exist."""

import re
from pathlib import Path

import pytest
from sklearn.utils import Bunch
from toy_texts import labelled_texts

import topyro

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
TEXTS = {page.name: page.read_text("utf-8") for page in sorted(ROOT.glob("docs/*.md"))}
GUIDES = [name for name, text in TEXTS.items() if BLOCK.search(text) and name != "index.md"]


def run(name, text):
    namespace = {"__name__": "__main__"}
    for block in BLOCK.findall(text):
        exec(compile(block, name, "exec"), namespace)
    return namespace


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """Its variables, and the folder with its model, which other pages load."""
    folder = tmp_path_factory.mktemp("tutorial")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return Bunch(folder=folder, **run("index.md", TEXTS["index.md"]))


def test_the_readme_runs(tmp_path, monkeypatch):
    # .ci/check-wheel runs it on the real corpus.
    texts, labels = labelled_texts()
    corpus = Bunch(texts=texts, labels=labels)
    monkeypatch.setattr(topyro.datasets, "load_scipy_docstrings", lambda: corpus)
    monkeypatch.chdir(tmp_path)
    assert len(run("README.md", (ROOT / "README.md").read_text("utf-8"))["found"]) == 2


@pytest.mark.slow
def test_the_tutorial_finds_what_it_says(tutorial):
    assert tutorial.scores.accuracy > 0.95
    assert set(tutorial.why["class"]) == {"signal"}
    found = tutorial.effects.query("p_adjusted < 0.05 and estimate > 0")
    # Which classes they are depends on SciPy's docstrings.
    assert found["term"].nunique() >= 3


@pytest.mark.slow
@pytest.mark.parametrize("name", GUIDES)
def test_the_code_on_a_page_runs(name, request, tmp_path, monkeypatch):
    goes_on = 'load("docstrings.topyro")' in TEXTS[name]
    monkeypatch.chdir(request.getfixturevalue("tutorial").folder if goes_on else tmp_path)
    run(name, TEXTS[name])


def test_the_reference_lists_every_export():
    listed = re.findall(r"^::: topyro\.(\w+)", TEXTS["api.md"], re.MULTILINE)
    assert set(listed) == set(topyro.__all__) - {"__version__"}


def test_the_guarantees_name_tests_that_exist():
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", TEXTS["guarantees.md"])
    assert named
    for path, test in named:
        assert f"def {test}(" in (ROOT / "tests" / path).read_text("utf-8"), test
