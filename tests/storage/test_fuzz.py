"""A damaged file is refused with a ModelFileError, or gives a model that works."""

import copy
import dataclasses
import random
from pathlib import Path

import numpy as np
import pytest
from caps import capped

import topyro
from topyro import interpret
from topyro.evaluation.scores import HeldOut, Measure
from topyro.storage import ModelFileError, consistency
from topyro.storage.built_ins import BUILT_INS
from topyro.storage.migrations import upgrade

SAVED = Path(__file__).parents[1] / "fixtures" / "saved_models"
N_ROUNDS = 150
ODD_VALUES = [None, True, 0, -1, 2, 1000, 10**9, 10**400, 0.5, -1e308, "", "x\n", [], {}, [[]]]
ODD_VALUES += [{"type": "float", "value": "nan"}, {"type": "tuple", "items": []}, *BUILT_INS]


def try_to_load(path):
    with capped(megabytes=300):
        try:
            return topyro.load(path)
        except ModelFileError as error:
            assert str(error).isprintable()
            return None


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    # Long lists would otherwise draw all the changes to their words and history.
    for key in keys if isinstance(node, dict) else keys[:2]:
        yield node, key
        yield from places(node[key])


def test_changed_bytes_are_refused_or_change_nothing(logistic, path):
    logistic.save(path)
    original, rng, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(300):
        content = bytearray(original)
        # Checksums guard the members, so half of the changes go to the zip directory.
        start = rng.randrange(rng.choice([0, original.index(b"PK\x01\x02")]), len(content))
        content[start : start + rng.choice([0, 1, 4, 4, 100])] = rng.randbytes(rng.choice([1, 4]))
        path.write_bytes(content)
        if (loaded := try_to_load(path)) is None:
            refused += 1
        else:
            np.testing.assert_array_equal(loaded.components_, logistic.components_)
    assert refused > 200


def changed(original, rng):
    manifest = copy.deepcopy(original)
    (node, key), (other, other_key) = rng.sample(list(places(manifest)), 2)
    if rng.random() < 0.15:
        del node[key]
    else:
        node[key] = copy.deepcopy(rng.choice([*ODD_VALUES, *[other[other_key]] * 8]))
    return manifest


@pytest.mark.slow
@pytest.mark.parametrize(("name", "version"), [("text", upgrade), ("disc_dirichlet", dict)])
def test_changed_json_is_refused_or_gives_a_working_model(name, version, counts, unpack, path):
    unpacked, rng, refused = unpack(SAVED / f"{name}.topyro"), random.Random(0), 0
    original = version(unpacked.manifest)
    for _ in range(N_ROUNDS):
        unpacked.manifest = changed(original, rng)
        if (loaded := try_to_load(unpacked.write(path))) is None:
            refused += 1
        else:
            probabilities = getattr(loaded, "estimator_", loaded).predict_proba(counts)
            np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    assert N_ROUNDS / 4 < refused < N_ROUNDS


@pytest.fixture(scope="module")
def with_new_parts(counts, labels, quick, tmp_path_factory):
    beside = {"covariates": {"side": labels}, "embeddings": counts[:, :4].toarray() + 0.1}
    model = topyro.LDA(3, content="side", prevalence=topyro.LogisticNormal(), **quick)
    model.fit(counts, **beside).save(path := tmp_path_factory.mktemp("new") / "model.topyro")
    return path, beside


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::topyro.TopyroWarning")
@pytest.mark.parametrize("name", ["named", "number", "steered", "new parts"])
def test_a_changed_file_that_opens_can_be_read_and_saved(name, request, counts, unpack, path):
    source, beside = SAVED.parent / "release_2" / f"{name}.topyro", {}
    if name == "new parts":
        source, beside = request.getfixturevalue("with_new_parts")
    unpacked, rng, refused = unpack(source), random.Random(0), 0
    original = unpacked.manifest
    for _ in range(N_ROUNDS // 3):
        unpacked.manifest = changed(original, rng)
        if (loaded := try_to_load(unpacked.write(path))) is None:
            refused += 1
            continue
        inner = getattr(loaded, "estimator_", loaded)
        shares = inner.transform(np.ones((counts.shape[0], inner.n_features_in_)), **beside)
        np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
        assert len(interpret.topic_table(loaded))
        loaded.save(path)
    assert 0 < refused < N_ROUNDS // 3


def test_no_field_of_a_fit_goes_unchecked():
    for kind in consistency._FIELDS.keys() - {HeldOut, Measure}:
        rules = [consistency._FIELDS.get(each, {}) for each in kind.__mro__]
        checked = {name.rstrip("?") for each in rules for name in each}
        assert {field.name for field in dataclasses.fields(kind)} == checked


def test_an_upgrade_cannot_be_made_to_multiply_a_file(unpack, path):
    unpacked, nested = unpack(SAVED / "lda.topyro"), [[]] * 50_000
    for _ in range(100):
        nested = {"class": "TextModel", "fields": {}, "learned": {"estimator_": nested}}
    many = [{"class": "LogisticModel", "fields": {}}] * 50_000
    for extra, message in ((nested, "nested over 64 deep"), (many, "over 10,000 objects")):
        unpacked.manifest["extra"] = extra
        with capped(), pytest.raises(ModelFileError, match=message):
            topyro.load(unpacked.write(path))
