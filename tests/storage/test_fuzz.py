"""A damaged file is refused with a ModelFileError, or gives a model that works."""

import copy
import random
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import topyro
from topyro.storage import ModelFileError
from topyro.storage.built_ins import BUILT_INS
from topyro.storage.migrations import upgrade

SAVED = Path(__file__).parents[1] / "fixtures" / "saved_models"
N_ROUNDS = 150
MOST_BYTES = 300e6
MOST_SECONDS = 10
ODD_VALUES = [None, True, 0, -1, 2, 1000, 10**9, 10**400, 0.5, -1e308, "", "x\n", [], {}, [[]]]
ODD_VALUES += [{"type": "float", "value": "nan"}, {"type": "tuple", "items": []}, *BUILT_INS]


def try_to_load(path):
    began = time.process_time()
    tracemalloc.start()
    try:
        return topyro.load(path)
    except ModelFileError as error:
        assert str(error).isprintable()
        return None
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < MOST_BYTES
        assert time.process_time() - began < MOST_SECONDS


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


@pytest.mark.slow
@pytest.mark.parametrize(("name", "version"), [("text", upgrade), ("disc_dirichlet", dict)])
def test_changed_json_is_refused_or_gives_a_working_model(name, version, counts, unpack, path):
    unpacked, rng, refused = unpack(SAVED / f"{name}.topyro"), random.Random(0), 0
    original = version(unpacked.manifest)
    for _ in range(N_ROUNDS):
        unpacked.manifest = copy.deepcopy(original)
        (node, key), (other, other_key) = rng.sample(list(places(unpacked.manifest)), 2)
        if rng.random() < 0.15:
            del node[key]
        else:
            node[key] = copy.deepcopy(rng.choice([*ODD_VALUES, *[other[other_key]] * 8]))
        if (loaded := try_to_load(unpacked.write(path))) is None:
            refused += 1
        else:
            probabilities = getattr(loaded, "estimator_", loaded).predict_proba(counts)
            np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    assert N_ROUNDS / 4 < refused < N_ROUNDS
