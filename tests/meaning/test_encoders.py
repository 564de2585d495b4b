"""What an encoder may be, how it is checked, and what a saved model does with it."""

import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from quick_models import quick
from sklearn.base import clone
from toy_encoder import WIDTH, Counting, encode, noise
from toy_texts import labelled_texts

import topyro
from topyro import LDA, SVI, ModelFileError, TextModel
from topyro.corpus.embeddings import encoded_passages
from topyro.text import encoders

TEXTS, LABELS = labelled_texts()


def lda(encoder, **options):
    return TextModel(quick("lda-em", **options), encoder=encoder)


@pytest.fixture(scope="module")
def model():
    return lda(encode).fit(TEXTS)


@pytest.fixture
def hub(monkeypatch):
    """Stands for sentence-transformers. `here` lists the models that are on this machine."""
    state = SimpleNamespace(calls=[], here=set(), online=True, encode=encode)

    def open_model(name, *, revision, local_files_only, trust_remote_code):
        assert trust_remote_code is False
        state.calls.append((name, revision, local_files_only))
        if name not in state.here and (local_files_only or not state.online):
            raise ConnectionError("no route")
        state.here.add(name)
        return state

    bars = SimpleNamespace(is_progress_bar_enabled=bool)
    modules = {
        "sentence_transformers": {"__version__": "6.0.0", "SentenceTransformer": open_model},
        "transformers": {},
        "transformers.utils": {"logging": bars},
        "huggingface_hub": {"try_to_load_from_cache": lambda *_: "/snapshots/abc/config.json"},
    }
    for name, content in modules.items():
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(**content))
    monkeypatch.setattr(encoders, "_latest", [])
    return state


def test_each_distinct_passage_is_encoded_once_over_folds_and_predictions():
    encoder = Counting()
    texts = [f"{text}. The same last words." for text in TEXTS]
    first = lda(encoder).fit(texts[:80])
    first.transform(texts)
    clone(first).fit(texts[40:]).transform(texts)
    passages = [text for text in encoder.seen if text not in encoders._SAMPLE]
    assert sorted(passages) == sorted({each for t in texts for each in encoded_passages(t)})


def test_a_long_text_is_read_from_end_to_end_with_bounded_work():
    found = encoded_passages("Cold soup again. " * 50_000 + "A fine dessert. " * 50_000)
    assert len(found) <= 64
    assert 0.4 < found.count("A fine dessert.") / len(found) < 0.6


@pytest.mark.parametrize(
    ("encoder", "error", "message"),
    [
        (3, TypeError, "encoder must be"),
        (Counting, TypeError, "encoder must be"),
        ("./no/such/folder", ValueError, "neither a folder nor"),
        (lambda texts: np.ones((1, 4)), ValueError, "one row for each"),
        (lambda texts: np.ones(len(texts)), ValueError, "one row for each"),
        (lambda texts: texts, ValueError, "table of numbers"),
        (lambda texts: np.full((len(texts), 4), np.nan), ValueError, "NaN"),
        (lambda texts: np.ones((len(texts), 5000)), ValueError, "2 to 4,096"),
    ],
)
def test_a_bad_encoder_is_refused_before_the_texts_are_read(encoder, error, message):
    texts = iter(TEXTS)
    with pytest.raises(error, match=message):
        lda(encoder).fit(texts)
    assert next(texts) == TEXTS[0]


def test_vectors_that_cannot_serve_are_refused(model):
    counts, vectors = model.tokeniser_.count(TEXTS, model.vocabulary_), encode(TEXTS)
    inner, plain = model.estimator_, quick("lda-em").fit(counts)
    refusals = {
        "where 2 are expected": lambda: lda(lambda t: np.ones((len(t),) * 2)).fit(TEXTS),
        "all zeros": lambda: LDA().fit(counts, embeddings=0 * vectors),
        "needs those of these documents": lambda: inner.transform(counts),
        "with_embeddings": lambda: topyro.interpret.typical_documents(inner, counts),
        f"4 dimensions, where {WIDTH}": lambda: inner.transform(counts, embeddings=vectors[:, :4]),
        "one row for each of 120": lambda: inner.transform(counts, embeddings=vectors[1:]),
        "NaN or infinity": lambda: inner.transform(counts, embeddings=vectors + np.inf),
        "Rescale them": lambda: inner.transform(counts, embeddings=vectors * 1e60),
        "fitted without vectors": lambda: plain.transform(counts, embeddings=vectors),
        "not both": lambda: clone(model).fit(TEXTS, embeddings=vectors),
        "vectors already": lambda: model.transform(TEXTS, embeddings=vectors),
        "of your own": lambda: lda(encode, inference=SVI(program=print)).fit(TEXTS),
        "so it needs those": lambda: inner.partial_fit(counts),
    }
    for message, call in refusals.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_a_saved_model_needs_the_same_encoder(model, tmp_path):
    with pytest.warns(UserWarning, match="your own encoder"):
        model.save(path := tmp_path / "model.topyro")
    for again in (topyro.load(path, encoder=Counting()), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(again.transform(TEXTS), model.transform(TEXTS))
    for encoder, message in ((None, "your own encoder"), (noise, "gives other vectors")):
        with pytest.raises(ModelFileError, match=message):
            topyro.load(path, encoder=encoder)


@pytest.mark.filterwarnings("ignore::topyro.PrivacyWarning")
def test_a_model_file_downloads_nothing_unless_its_encoder_is_named(hub, tmp_path):
    name, fitted = encoders.NAMED_ENCODERS["english"], lda("english").fit(TEXTS)
    assert (fitted.encoder_.name, fitted.encoder_.revision) == (name, "abc")
    fitted.save(path := tmp_path / "model.topyro")
    for each in (hub.calls, hub.here, encoders._latest):
        each.clear()

    loaded = topyro.load(path)
    topyro.interpret.topic_table(loaded)
    assert hub.calls == []
    with pytest.raises(OSError, match="not on this machine"):
        loaded.transform(TEXTS)
    with pytest.raises(OSError, match="not on this machine"):
        clone(loaded).fit(TEXTS)
    assert hub.calls == [(name, "abc", True), (name, None, True)]

    named = topyro.load(path, encoder="english")
    assert hub.calls[-1] == (name, "abc", False)
    np.testing.assert_array_equal(named.transform(TEXTS), fitted.transform(TEXTS))
    hub.encode, encoders._latest[:] = noise, []
    with pytest.raises(ValueError, match="gives other vectors"):
        topyro.load(path).transform(TEXTS)


def test_no_network_and_no_extra_are_named(hub, monkeypatch):
    hub.online = False
    with pytest.raises(OSError, match="Check the name and the network"):
        lda("multilingual").fit(TEXTS)
    for module in (SimpleNamespace(__version__="5.1.0"), None):
        monkeypatch.setitem(sys.modules, "sentence_transformers", module)
        with pytest.raises(ImportError, match=r"topyro\[encoder\]"):
            lda("english").fit(TEXTS)


@pytest.mark.slow
def test_the_commands_take_an_encoder(hub, tmp_path):
    from click.testing import CliRunner

    from topyro.cli import command_line

    def run(*arguments):
        return CliRunner().invoke(command_line, list(map(str, arguments)))

    data, new, path = tmp_path / "data.csv", tmp_path / "new.csv", tmp_path / "model.topyro"
    data.write_text(
        "body,desk\n" + "".join(f"{t},{y}\n" for t, y in zip(TEXTS, LABELS, strict=True))
    )
    new.write_text("body,id\nbrush,1\njudge,2\nsurf,3\n")
    fit = "fit", data, "--text", "body", "--label", "desk", "--topics", 6, "-o", path
    assert "--encoder" not in run(*fit, "--encoder", "english").output
    assert run("report", path, data, "-o", tmp_path / "report.html").exit_code == 0
    hub.here.clear(), encoders._latest.clear()
    assert "--encoder 'sentence-transformers/" in run("predict", path, new).output
    result = run("predict", path, new, "--encoder", "english")
    assert [line.split(",")[0] for line in result.stdout.split()[1:]] == sorted(
        set(map(str, LABELS))
    )
    assert "none of the model's words" not in result.output


@pytest.mark.slow
def test_nothing_of_an_encoder_is_imported_without_one():
    names = "{'torch', 'transformers', 'sentence_transformers', 'huggingface_hub'}"
    code = f"import sys, topyro.cli; assert not {names} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
