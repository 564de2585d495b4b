"""The code in the manual runs, and its table of methods is true."""

import re
from pathlib import Path

import pytest
from sklearn.utils import Bunch
from toy_texts import labelled_texts

import topyro

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(p.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name in ("README.md", "index.md"):
        # .ci/check-wheel runs the same fit on the real corpus.
        texts, labels = labelled_texts()
        corpus = Bunch(texts=texts, labels=labels)
        monkeypatch.setattr(topyro.datasets, "load_scipy_docstrings", lambda: corpus)
    namespace = {"__name__": "__main__"}
    for block in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(block, page.name, "exec"), namespace)


def test_the_reference_lists_every_export():
    listed = re.findall(r"^::: topyro\.(\w+)", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert set(listed) == set(topyro.__all__) - {"__version__"}
