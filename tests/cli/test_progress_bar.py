import re

import pytest

from topyro.cli import training
from topyro.cli.commands import fit


@pytest.mark.slow
def test_one_bar_runs_from_counting_words_to_the_baseline(run, data, tmp_path, monkeypatch):
    for module in (fit, training):
        monkeypatch.setattr(module, "shows_bars", lambda: True)
    result = run(
        "fit", data, "--text", "body", "--label", "desk", "--topics", 6, "-o", tmp_path / "m"
    )
    shares = [int(share) for share in re.findall(r"(\d+)%\|", result.stderr)]
    assert shares == sorted(shares) and shares[-1] == 100 and "%|" not in result.stdout
    assert re.search("counting words.*refit.*fitting the baseline.*done", result.stderr, re.DOTALL)
    # A message has a line to itself.
    assert re.search(r"\rRead \d+ documents", result.stderr)
