import re
from functools import partial

import pytest
from quick_models import quick
from toy_data import labelled_counts
from tqdm import tqdm

from topyro import progress


@pytest.fixture
def drawn(monkeypatch):
    """The bar, its share and its text, after each update."""
    found, update = [], tqdm.update

    def record(bar, more):
        update(bar, more)
        found.append((id(bar), bar.n, str(bar)))

    monkeypatch.setattr(tqdm, "update", record)
    return found


def test_a_stage_takes_its_share_of_what_is_left_and_gives_back_what_it_spares(drawn):
    def share():
        return pytest.approx(drawn[-1][1] / 0.99)

    with progress.shown(True):
        with progress.stage("first", 0.2):
            progress.reach(0.5)
            assert share() == 0.1
        assert share() == 0.2
        with progress.stage("second", 0.5), progress.shown(True), progress.stage("inner", 0.5):
            progress.reach(0.5, "5/10")
            assert share() == 0.3
            assert re.search(r"30%.* about [\d:]+ left, second: inner 5/10", drawn[-1][2])
            progress.reach(0.1)
            assert share() == 0.3
        assert share() == 0.6
    assert len({bar for bar, *_ in drawn}) == 1


def test_a_fit_that_fails_does_not_say_that_it_is_done(capsys):
    with pytest.raises(KeyboardInterrupt), progress.shown(True), progress.stage("reading"):
        raise KeyboardInterrupt
    assert "100%" not in capsys.readouterr().err


@pytest.mark.slow
def test_the_default_fit_has_one_bar_that_rises_through_every_block(drawn, capsys):
    model = quick("logistic-constrained", verbose=True, estimation_share=0.5)
    model.fit(*labelled_counts())
    bars, shares, texts = zip(*drawn, strict=True)
    assert len(set(bars)) == 1 and list(shares) == sorted(shares) and max(shares) < 1
    names = "duplicates", "block 1 of 2: reading", "block 2 of 2: reading", "refit"
    firsts = [next(s for s, text in zip(shares, texts, strict=True) if n in text) for n in names]
    assert firsts == sorted(set(firsts)) and firsts[-1] < 0.9
    printed = capsys.readouterr().err
    assert printed.count("\n") == 1 and re.search(r"100%.* done\s*$", printed)


def test_a_bar_that_the_environment_switches_off_stops_nothing(monkeypatch, capsys):
    monkeypatch.setattr(progress, "tqdm", partial(tqdm, disable=True))
    progress.tqdm.format_interval = tqdm.format_interval
    with progress.shown(True), progress.stage("first"):
        progress.reach(0.5)
        progress.reach(0.6)
    assert capsys.readouterr().err == ""
