import copy
import dataclasses
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from toy_texts import labelled_texts

import topyro
from topyro import interpret
from topyro.inference.results import Calibration, Posterior
from topyro.storage import model_file
from topyro.storage.built_ins import BUILT_INS


def assert_same(found, expected):
    """Equal in value and in type, all the way down."""
    assert type(found) is type(expected)
    if dataclasses.is_dataclass(expected):
        for field in dataclasses.fields(expected):
            assert_same(getattr(found, field.name), getattr(expected, field.name))
    elif isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        np.testing.assert_equal(found, expected)


def public_parts():
    kinds = dict.fromkeys([*BUILT_INS.values(), *filter(callable, vars(topyro).values())])
    return [
        kind
        for kind in kinds
        if dataclasses.is_dataclass(kind)
        and any(name in vars(kind) for name in ("fit", "__call__"))
    ]


def test_a_classifier_comes_back_whole(logistic, counts, reloaded):
    loaded = reloaded(logistic)
    assert_same(dict(sorted(vars(loaded).items())), dict(sorted(vars(logistic).items())))
    assert_same(loaded.predict_proba(counts), logistic.predict_proba(counts))
    assert loaded.components_.flags.writeable


def test_a_text_model_keeps_its_words_tokeniser_and_held_out_score(text_model, reloaded):
    texts, labels = labelled_texts(seed=1)
    tokeniser = topyro.Tokeniser(stop_words=["é"], min_df=0.1, char_ngrams=(1, 2))
    model = topyro.TextModel.from_fitted(text_model.estimator_, tokeniser)
    model.held_out_ = interpret.evaluate(model, *labelled_texts(), texts, labels)
    loaded = reloaded(model)
    for name in ("tokeniser", "tokeniser_", "vocabulary_", "held_out_"):
        assert_same(getattr(loaded, name), getattr(model, name))
    assert_same(loaded.predict_proba(texts), model.predict_proba(texts))
    assert clone(loaded).estimator.n_components == 6


def test_plain_lda_keeps_a_data_frames_column_names(counts, quick, reloaded):
    frame = pd.DataFrame(counts.toarray(), columns=[f"é{i}" for i in range(60)])
    model = topyro.LDA(6, **quick).fit(frame)
    loaded = reloaded(model)
    assert_same(loaded.transform(frame), model.transform(frame))
    with pytest.raises(ValueError, match="same order"):
        loaded.transform(frame.iloc[:, ::-1])


def test_disc_lda_keeps_a_matrix_given_as_its_transform(disc, counts, reloaded):
    loaded = reloaded(disc)
    assert_same(loaded.topic_transform, disc.topic_transform)
    assert_same(loaded.predict_proba(counts), disc.predict_proba(counts))


@pytest.mark.parametrize("kind", public_parts())
def test_every_public_head_transform_and_method_is_saved_by_its_fields(kind, logistic, reloaded):
    model = copy.copy(logistic)
    model.head = kind(np.ones((3, 1, 1))) if kind is topyro.FixedTransform else kind()
    assert kind in BUILT_INS.values()
    assert_same(reloaded(model).head, model.head)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["01", "NA", "nan"], "U10"),
        np.array(["", "\ud800\0", "日本"], object),
        np.array(["a", "b", "c"], np.dtypes.StringDType()),
        np.array([b"a", b"b", b"\xff"]),
        np.array([-1, 0, 2**62 + 1]),
        np.array([0, 1, 2**64 - 1], np.uint64),
        np.array([1, 2, 3], np.int8),
        np.array([1.0, 2.0, 3.0], np.float32),
        np.array([False, True, 10**30], object),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_keep_their_values_and_type(classes, logistic, reloaded):
    model = copy.copy(logistic)
    model.classes_ = classes
    assert_same(reloaded(model).classes_, classes)


@pytest.mark.parametrize(
    "params",
    [
        {"class_weight": {1: 2.0, "1": 3, False: np.float32(0.1), np.int64(7): 1}},
        {"class_weight": {"type": "array", "index": 0}},
        {"unlabelled": float("nan")},
        {"unlabelled": float("-inf")},
        {"unlabelled": np.str_("?")},
        {"unlabelled": np.True_},
        {"unlabelled": b"?"},
        {"checkpoint": Path("some/folder")},
    ],
    ids=repr,
)
def test_arguments_keep_their_values_and_type(params, logistic, reloaded):
    loaded = reloaded(copy.copy(logistic).set_params(**params))
    assert_same({name: getattr(loaded, name) for name in params}, params)


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_random_generator_goes_on_where_it_was(make, logistic, reloaded):
    generator = make(5)
    generator.normal(size=3)
    loaded = reloaded(copy.copy(logistic).set_params(random_state=generator))
    assert_same(loaded.random_state.normal(size=3), generator.normal(size=3))


def test_draws_calibration_and_extras_are_saved_but_not_the_documents(logistic, reloaded, path):
    model = copy.copy(logistic)
    draws = {"topics": np.random.default_rng(0).random((2, 3, 6, 4), np.float32)}
    model.result_ = dataclasses.replace(
        model.result_,
        posterior=Posterior(draws, np.arange(4), {"diverging": np.zeros((2, 3), bool)}, "mcmc"),
        calibration=Calibration(0.5, -0.25),
        extras={"step": np.array(7), "none": np.zeros((0, 6))},
        history=[{"stage": "a", "loss": float("inf")}],
    )
    model._training_corpus = "private words"
    loaded = reloaded(model)
    assert_same(loaded.result_, model.result_)
    assert loaded._training_corpus is None
    assert b"private" not in path.read_bytes()


def test_a_field_added_since_the_save_takes_its_default(unpacked, path):
    del unpacked.learned("result_")["fields"]["extras"]
    del unpacked.learned("inference_")["fields"]["max_iter"]
    del unpacked.manifest["model"]["fields"]["verbose"]
    loaded = topyro.load(unpacked.write(path))
    assert (loaded.result_.extras, loaded.verbose) == ({}, False)
    assert loaded.inference_.max_iter == topyro.VariationalEM().max_iter


def test_equal_models_give_equal_files_that_numpy_can_open(logistic, reloaded, path):
    loaded = reloaded(logistic)
    first = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == first
    with np.load(path, allow_pickle=False) as arrays:
        assert any(np.array_equal(array, logistic.components_) for array in arrays.values())


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_save_leaves_the_old_file_whole(stop, logistic, path, monkeypatch):
    def write_half(stream, *content):
        stream.write(b"PK\x03\x04")
        raise stop

    logistic.save(path)
    before = path.read_bytes()
    monkeypatch.setattr(model_file, "write_archive", write_half)
    with pytest.raises(type(stop)):
        logistic.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_save_that_cannot_be_made_names_the_users_path(logistic, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere.model'$"):
        logistic.save(tmp_path / "nowhere" / "model")
    os.mkfifo(tmp_path / "pipe")
    for target in (tmp_path, tmp_path / "pipe"):
        with pytest.raises(OSError, match="a folder or a device"):
            logistic.save(target)


def test_a_save_through_a_link_replaces_its_target(logistic, path):
    link = path.with_name("link")
    link.symlink_to(path)
    logistic.save(link)
    assert link.is_symlink()
    assert zipfile.is_zipfile(path)


def test_unfitted_models_and_subclasses_are_refused(logistic, path):
    class Mine(topyro.LogisticLDA):
        pass

    for unfitted in (topyro.LDA(), topyro.TextModel()):
        with pytest.raises(NotFittedError):
            unfitted.save(path)
    mine = Mine()
    vars(mine).update(vars(logistic))
    with pytest.raises(TypeError, match="Cannot save a Mine"):
        mine.save(path)
    assert not path.exists()
