import copy
import inspect
import json
import zipfile
from pathlib import Path

import pytest

from topyro.storage import migrations
from topyro.storage.built_ins import BUILT_INS, ESTIMATOR_NAMES
from topyro.storage.migrations import FORMAT_VERSION, record, upgrade

FILES = sorted((Path(__file__).parents[1] / "fixtures").glob("*/*.topyro"))


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("topyro.json"))


def test_an_upgrade_changes_nothing_in_place_and_is_made_once():
    for manifest in map(manifest_of, FILES):
        before = copy.deepcopy(manifest)
        upgraded = upgrade(manifest)
        assert manifest == before
        assert upgraded["format_version"] == FORMAT_VERSION
        assert upgrade(upgraded) == upgraded


def test_an_upgraded_fit_leaves_no_field_to_a_default():
    """Or a later change of that default would change what the saved model does.

    An estimator's arguments are for its next fit, and may take new defaults.
    """
    lacking = set()

    def check(value):
        names = inspect.signature(BUILT_INS[value["class"]]).parameters
        lacking.update((value["class"], name) for name in names - value["fields"].keys())
        return value

    for path in FILES:
        learned = migrations.rewrite(ESTIMATOR_NAMES.values(), lambda value: value["learned"])
        migrations.rewrite(BUILT_INS, check)(learned(upgrade(manifest_of(path))))
    assert not lacking, "add a step that gives these fields the values of the release"


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (migrations.rename_classes(a="b"), record("b", x=1)),
        (migrations.rename_fields("a", x="y"), record("a", y=1)),
        (migrations.add_fields("a", x=2, y=3), record("a", x=1, y=3)),
        (migrations.drop_fields("a", "x", "y"), record("a")),
        (migrations.rewrite("a", lambda value: value["fields"].pop("x")), 1),
    ],
)
def test_a_step_reaches_its_class_at_any_depth_and_no_other(step, expected):
    def around(value):
        return record("outer", x={"type": "dict", "items": [["class", "a"], ["key", value]]})

    given = around(record("a", x=1))
    assert step(given) == around(expected)
    assert given == around(record("a", x=1))
