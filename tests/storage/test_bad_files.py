import io
import pickle
import struct
import sys
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy

import topyro
from topyro.storage import FORMAT_VERSION, ModelFileError


def refusal(path):
    with pytest.raises(ModelFileError) as caught:
        topyro.load(path)
    message = str(caught.value)
    assert message.startswith(f"Cannot load {path}: ")
    assert message.isprintable()
    return message


def npz():
    stream = io.BytesIO()
    np.savez(stream, topics=np.ones(3))
    return stream.getvalue()


@pytest.mark.parametrize(
    "content", [b"text,label\n", pickle.dumps([1]), npz(), npz()[:60]], ids=len
)
def test_a_foreign_file_is_named_as_such(content, path):
    path.write_bytes(content)
    assert "not a topyro model" in refusal(path)


@pytest.mark.parametrize("kept", [0, 4, 35, 1000, -1])
def test_a_truncated_file_is_named_as_such(kept, logistic, path):
    logistic.save(path)
    path.write_bytes(path.read_bytes()[:kept])
    assert ("cut short" if kept else "empty") in refusal(path)


def test_a_flipped_bit_is_noticed(logistic, path):
    logistic.save(path)
    content = bytearray(path.read_bytes())
    content[content.index(logistic.components_.tobytes("F"))] ^= 1
    path.write_bytes(content)
    assert "CRC" in refusal(path)


def test_a_newer_format_or_option_asks_for_an_upgrade(unpacked, path):
    unpacked.learned("inference_")["fields"]["warp"] = 9
    assert "VariationalEM's option 'warp'" in refusal(unpacked.write(path))
    unpacked.manifest = {"format_version": FORMAT_VERSION + 1}
    assert f"format version {FORMAT_VERSION + 1}" in refusal(unpacked.write(path))


@pytest.mark.parametrize("name", ["this", "this.s", "os.system", "Corpus", "Fit", "logistic_lda"])
def test_a_file_can_name_only_built_in_classes(name, unpacked, path):
    unpacked.learned("inference_")["class"] = name
    assert f"the class {name!r}" in refusal(unpacked.write(path))
    assert "this" not in sys.modules


@pytest.mark.parametrize("name", ["predict", "__class__", "components_", "_training_corpus"])
def test_a_file_can_set_only_learned_attributes(name, unpacked, path):
    unpacked.manifest["model"]["learned"][name] = 1
    assert f"sets the attribute {name!r}" in refusal(unpacked.write(path))


def test_a_pickled_array_is_not_unpickled(unpacked, path):
    witness = path.with_name("witness")

    class Touching:
        def __reduce__(self):
            return witness.touch, ()

    unpacked.put_array(unpacked.learned("classes_"), np.array([Touching()]))
    assert "not of numbers or text" in refusal(unpacked.write(path))
    assert not witness.exists()


@pytest.mark.parametrize(
    ("field", "array", "message"),
    [
        ("topics", np.full((6, 50), 0.02), "topics has shape (6, 50), where (6, 60)"),
        ("topics", np.full((6, 60), np.nan), "topics is not finite"),
        ("topics", np.ones((6, 60)), "topics does not hold probabilities"),
        ("doc_topic_prior", np.ones(1), "doc_topic_prior has shape"),
        ("doc_topic_prior", np.zeros(6), "doc_topic_prior is not positive"),
        ("class_prior", np.full(2, 0.5), "class_prior has shape"),
        ("class_topics", np.ones((3, 5)), "class_topics has shape"),
    ],
)
def test_arrays_that_do_not_fit_the_model_are_refused(field, array, message, unpacked, path):
    unpacked.put_array(unpacked.learned("result_")["fields"][field], array)
    assert message in refusal(unpacked.write(path))


def test_classes_and_head_must_fit_the_model(unpacked, path):
    site, reference = unpacked.learned("result_")["fields"]["head_params"]["items"][0]
    unpacked.put_array(reference, np.ones(1))
    assert f"site {site!r} has shape (1,)" in refusal(unpacked.write(path))
    unpacked.put_array(unpacked.learned("classes_"), np.arange(2))
    assert "classes_ has shape (2,)" in refusal(unpacked.write(path))


@pytest.mark.parametrize("model", [topyro.LDA(6), topyro.LogisticLDA(6), topyro.DiscLDA(1, 3)])
def test_a_streams_memory_must_fit_the_model(model, counts, labels, unpack, path):
    classes = {"classes": np.unique(labels)} if hasattr(model, "predict") else {}
    model.partial_fit(counts, labels, **classes).save(path)
    topyro.load(path).partial_fit(counts, labels)
    for name in model.result_.extras:
        unpacked = unpack(path)
        extras = dict(unpacked.learned("result_")["fields"]["extras"]["items"])
        unpacked.put_array(extras[name], np.ones((2, 2)))
        assert "the stream's" in refusal(unpacked.write(path.with_name("changed")))


def test_a_zip_bomb_is_not_opened(unpacked, path):
    unpacked.members["arrays/0.npy"] = bytes(10**7)
    assert "compressed" in refusal(unpacked.write(path, zipfile.ZIP_DEFLATED))


def test_a_member_cannot_claim_more_than_the_file_holds(logistic, path):
    logistic.save(path)
    content = bytearray(path.read_bytes())
    struct.pack_into("<II", content, content.rindex(b"PK\x01\x02") + 20, 2**31, 2**31)
    path.write_bytes(content)
    assert "claims to hold" in refusal(path)


def test_an_array_cannot_claim_more_than_its_member_holds(unpacked, path):
    stream = io.BytesIO()
    npy.write_array_header_1_0(stream, {"descr": "<f4", "fortran_order": False, "shape": (10**12,)})
    unpacked.members["arrays/0.npy"] = stream.getvalue()
    assert "shape does not match its size" in refusal(unpacked.write(path))


def test_an_array_cannot_be_multiplied_by_references(unpacked, path):
    unpacked.manifest["model"]["fields"]["unlabelled"] = [unpacked.learned("classes_")] * 2
    assert "used twice" in refusal(unpacked.write(path))


def test_sizes_cannot_ask_for_a_transform_larger_than_the_file(unpacked, path):
    learned = {"type": "object", "class": "learned_transform", "fields": {}}
    sizes = {"n_words": 60, "n_classes": 3, "n_class_topics": 0, "n_shared_topics": 12_000}
    unpacked.learned("model_").update(
        {"class": "disc_model", "fields": sizes | {"topic_transform": learned}}
    )
    assert "T is larger than the file" in refusal(unpacked.write(path))


def test_a_random_state_cannot_point_outside_itself(unpacked, path):
    def table(**items):
        return {"type": "dict", "items": list(items.items())}

    state = table(bit_generator="MT19937", state=table(key=[1] * 624, pos=10**6))
    unpacked.manifest["model"]["fields"]["random_state"] = {"type": "random_state", "state": state}
    assert "random_state is out of range" in refusal(unpacked.write(path))


def test_deep_nesting_is_refused(unpacked, path):
    unpacked.members["topyro.json"] = b"[" * 10**6
    assert "damaged" in refusal(unpacked.write(path))
