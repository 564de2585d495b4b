import io
import json
import zipfile

import numpy as np
import pytest
from toy_data import labelled_counts
from toy_texts import labelled_texts

import topyro

QUICK = {"inference": topyro.VariationalEM(max_iter=3, tol=0), "random_state": 0}


@pytest.fixture(scope="session")
def quick():
    """Arguments for a short fit."""
    return QUICK


@pytest.fixture(scope="session")
def counts():
    return labelled_counts()[0]


@pytest.fixture(scope="session")
def labels():
    return labelled_counts()[1]


@pytest.fixture(scope="session")
def logistic(counts, labels):
    return topyro.LogisticLDA(6, **QUICK).fit(counts, labels)


@pytest.fixture(scope="session")
def disc(counts, labels):
    """Fitted with a plain array as its transform."""
    blocks = topyro.DiscModel(n_words=60, n_classes=3, n_class_topics=1, n_shared_topics=3).blocks
    return topyro.DiscLDA(topic_transform=blocks.dense(), **QUICK).fit(counts, labels)


@pytest.fixture(scope="session")
def text_model():
    return topyro.TextModel(topyro.LogisticLDA(6, **QUICK)).fit(*labelled_texts())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.topyro"


@pytest.fixture
def reloaded(path):
    def save_and_load(model, **parts):
        model.save(path)
        return topyro.load(path, **parts)

    return save_and_load


class Unpacked:
    """A model file's members, to be changed and written again."""

    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.manifest = json.loads(self.members.pop("topyro.json"))

    def learned(self, name):
        return self.manifest["model"]["learned"][name]

    def put_array(self, reference, array):
        stream = io.BytesIO()
        np.save(stream, array)
        self.members[f"arrays/{reference['index']}.npy"] = stream.getvalue()

    def write(self, path, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(path, "w", compression) as archive:
            for name, content in (
                {"topyro.json": json.dumps(self.manifest)} | self.members
            ).items():
                archive.writestr(name, content)
        return path


@pytest.fixture(scope="session")
def unpack():
    return Unpacked


@pytest.fixture
def unpacked(logistic, path):
    logistic.save(path)
    return Unpacked(path)
