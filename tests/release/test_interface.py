"""A call that a release took is still taken."""

import json
from pathlib import Path

import pytest
from public_interface import public_interface

RELEASES = sorted((Path(__file__).parents[1] / "fixtures").glob("*/interface.json"))


def breaks(released, now):
    """The arguments that went, moved or changed their default, and new ones that are required."""
    by_position = [[a for a in each if "POSITIONAL" in a.split()[1]] for each in (released, now)]
    moved = [old for old, new in zip(*by_position, strict=False) if old != new]
    added = [a for a in now if a not in released and a.endswith(" required") and "VAR_" not in a]
    return [a for a in released if a not in now] + moved + added


@pytest.mark.parametrize("path", RELEASES, ids=lambda path: path.parent.name)
def test_every_released_name_and_command_takes_its_arguments(path):
    released, now = json.loads(path.read_text()), public_interface()
    assert released.keys() - now.keys() == set()
    assert {name: found for name in released if (found := breaks(released[name], now[name]))} == {}


def test_the_comparison_sees_a_break():
    a, b = "a POSITIONAL_OR_KEYWORD required", "b POSITIONAL_OR_KEYWORD 1"
    assert not breaks([a, b], [a, b, "c KEYWORD_ONLY None"])
    for changed in ([a], [b, a], [a, b[:-1] + "2"], [a, b, "c KEYWORD_ONLY required"]):
        assert breaks([a, b], changed)
