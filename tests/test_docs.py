"""The code in the manual runs, and its table of methods is true."""

import re
from pathlib import Path

import pytest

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
    namespace = {"__name__": "__main__"}
    for block in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(block, page.name, "exec"), namespace)


def test_the_reference_lists_every_export():
    listed = re.findall(r"^::: topyro\.(\w+)", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert set(listed) == set(topyro.__all__) - {"__version__"}
