"""A real encoder, which `make test-encoder` installs."""

import json
from itertools import product

import numpy as np
import pytest

import topyro
from topyro import LogisticLDA, TextModel
from topyro.text import encoders

sentence_transformers = pytest.importorskip("sentence_transformers")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::topyro.TopyroWarning")]

SAYINGS = {
    "food": product(
        ["The soup", "My steak", "The pasta", "Our dessert", "The bread", "Her salad"],
        ["tasted bland", "was delicious", "was too salty", "came burnt", "was fresh"],
    ),
    "service": product(
        ["The waiter", "Our server", "The manager", "The hostess", "The staff", "A bartender"],
        ["was rude", "ignored us", "was friendly", "forgot us", "took ages"],
    ),
}
TEXTS, LABELS = zip(
    *((f"{a} {b}.", label) for label, pairs in SAYINGS.items() for a, b in pairs), strict=True
)
UNKNOWN = ["Overcooked, flavourless chicken", "Impolite, inattentive employees"]


@pytest.fixture(scope="module")
def model():
    return TextModel(LogisticLDA(4, random_state=0), encoder="english").fit(TEXTS, LABELS)


@pytest.fixture
def folder(tmp_path):
    name = encoders.NAMED_ENCODERS["english"]
    sentence_transformers.SentenceTransformer(name).save(str(tmp_path / "encoder"))
    return tmp_path / "encoder"


def test_unknown_words_are_read_by_their_meaning_also_from_a_file(model, folder, tmp_path):
    assert model.count(UNKNOWN).nnz == 0
    assert model.predict(UNKNOWN).tolist() == ["food", "service"]
    assert len(model.encoder_.revision) == 40
    model.save(path := tmp_path / "model.topyro")
    for encoder in (None, folder):
        encoders._latest.clear()
        found = topyro.load(path, encoder=encoder).predict_proba(UNKNOWN)
        np.testing.assert_allclose(found, model.predict_proba(UNKNOWN), atol=1e-4)


def test_code_that_comes_with_an_encoder_is_never_run(model, folder, tmp_path):
    model.save(path := tmp_path / "model.topyro")
    topyro.load(path, encoder=folder).fit(TEXTS, LABELS).save(path)
    mark, modules = tmp_path / "ran", json.loads((folder / "modules.json").read_text())
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w').close()\nclass Own: ...\n")
    (folder / "modules.json").write_text(
        json.dumps([*modules[:-1], modules[-1] | {"type": "own.Own"}])
    )
    with pytest.raises(OSError, match="code of its own"):
        topyro.load(path).predict(UNKNOWN)
    assert not mark.exists()
