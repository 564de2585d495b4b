"""Any codebook, vectors, text or content column works, or is refused in a line, at a small cost."""

import datetime
from decimal import Decimal
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from caps import capped, works_or_is_refused
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from toy_data import labelled_counts
from toy_encoder import noise
from toy_texts import WORDS

import topyro
from topyro import LDA, LogisticLDA, interpret
from topyro.corpus.embeddings import with_encoded
from topyro.corpus.passages import MOST_PASSAGES, passages_of
from topyro.estimators.codebook import described_terms
from topyro.text import descriptions
from topyro.text.encoders import TextEncoder
from topyro.text.passages import LONGEST_PASSAGE, passages

pytestmark = pytest.mark.filterwarnings("ignore::topyro.TopyroWarning")

X, Y = labelled_counts()
N = X.shape[0]
ODD = [None, np.nan, pd.NA, pd.NaT, np.inf, True, 0, 1, "1", 0.5, 10**30, 1j, Decimal(2), b"\xff"]
ODD += ["", " ", "\u200b", "a", "a\n", "\0", "\ud800", "x" * 400, (), ("a", 1), frozenset("a")]
ODD += [datetime.date(2020, 1, 1), pd.Timestamp(0, tz="UTC"), np.str_("b"), np.float32(2)]
odd = st.sampled_from(ODD)
cells = odd | st.sampled_from([[], ["a"], [["a"], 1], {"a": 1}, {"a"}, np.arange(2)])


class Checked(Exception):
    """The fit took its arguments, and would now train."""


@pytest.fixture(scope="module")
def check():
    """Run a fit as far as its training."""

    def stop(*args, **options):
        raise Checked

    def run(estimator, *args, **options):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Checked):
            patch.setattr("topyro.estimators.base.train", stop)
            estimator.fit(*args, **options)

    run(LogisticLDA(2), X, codebook={"a": WORDS[0], "b": WORDS[10]}, vocabulary=WORDS)
    return run


@pytest.fixture(scope="module")
def worded():
    model = LDA(3, content="side", random_state=0).fit(X, covariates={"side": Y})
    model.transform(X, covariates={"side": Y})
    interpret.effects(model, X, {"side": Y}, "side")
    return model


@settings(max_examples=120)
@given(
    st.lists(st.tuples(odd, st.just(WORDS[20])) | st.tuples(st.just("c"), cells), max_size=2),
    st.sampled_from([("a", "b"), (7, 8), ()]),
)
def test_any_codebook(check, entries, names):
    codebook = dict(zip(names, WORDS[::10], strict=False)) | dict(entries)
    with works_or_is_refused():
        check(LogisticLDA(2), X, codebook=codebook, vocabulary=WORDS)


def test_the_largest_codebook_meets_few_of_the_words_that_begin_like_its_own(monkeypatch):
    words = np.array(["con" + "".join(each) + "ing" for each in product("abcdefghijkl", repeat=3)])
    met, are_forms = [], descriptions._are_forms
    monkeypatch.setattr(descriptions, "_are_forms", lambda *a: met.append(0) or are_forms(*a))
    counts = sparse.csr_array(sparse.eye_array(len(words)))
    table = descriptions.matching_terms([list(words[:100])] * 20, counts, words)
    assert len(met) < 10 * 100
    expected = [any(are_forms(one, other) for one in words[:100]) for other in words]
    np.testing.assert_array_equal(table[:, -1] > 0, expected)


@given(st.lists(st.text("ab", min_size=1, max_size=11), min_size=2, max_size=40, unique=True))
def test_no_form_of_a_word_is_missed(words):
    words = ["qqq"[: len(word) % 4] + word for word in words]
    words = np.unique(words)
    counts = sparse.csr_array(sparse.eye_array(len(words)))
    table = descriptions.matching_terms([[word] for word in words], counts, words)
    expected = [[a == b or descriptions._are_forms(a, b) for a in words] for b in words]
    np.testing.assert_array_equal(table > 0, expected)


def test_a_codebook_too_large_for_the_vocabulary_is_refused_before_memory_is_taken():
    words = np.broadcast_to(np.array("word", object), 2_000_000)
    with capped(), pytest.raises(ValueError, match="terms x classes"):
        described_terms(dict.fromkeys(range(1000), "a"), [*range(1000)], X, words)


def test_one_long_label_cannot_take_its_room_in_every_row():
    with capped(), pytest.raises(ValueError, match="labels x characters"):
        LogisticLDA().fit(X, ["a"] * (N - 1) + ["x" * 10**7])


FORMS = {
    "array": lambda a: a,
    "lists": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "frame of objects": lambda a: pd.DataFrame(a.astype(object)),
    "nullable frame": lambda a: pd.DataFrame(a.astype(float)).astype("Float64"),
    "column of rows": lambda a: pd.Series(list(a)),
    "columns first": np.asfortranarray,
}


@given(
    st.sampled_from(["f2", "f4", "f8", "i1", "u8"]).flatmap(
        lambda dtype: arrays(
            dtype,
            (3, 2),
            elements={"allow_nan": False, "allow_infinity": False} if dtype[0] == "f" else None,
        )
    ),
    st.sampled_from(list(FORMS)),
)
def test_finite_vectors_in_any_form_and_unit_keep_their_direction(vectors, form):
    sizes = np.abs(vectors.astype(float)).max(axis=1, keepdims=True)
    with capped():
        try:
            found = passages_of(topyro.with_embeddings(X[:3], FORMS[form](vectors))).means()
        except ValueError as error:
            assert (
                "Rescale" in str(error) and ((sizes > 1e25) | (sizes < 1e-25) & (sizes > 0)).any()
            )
            return
    scaled = vectors / np.where(sizes, sizes, 1)
    expected = scaled / np.linalg.norm(scaled, axis=1, keepdims=True).clip(1)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@given(st.recursive(cells, lambda parts: st.lists(parts, max_size=3), max_leaves=8), cells)
def test_anything_else_as_vectors(anything, cell):
    for vectors in (anything, [[1, 2], [3, cell]], pd.Series([[1, 2], cell])):
        with works_or_is_refused():
            found = passages_of(topyro.with_embeddings(X[:2], vectors))
            assert vectors is None or np.isfinite(found.vectors).all()


def test_a_masked_value_is_missing():
    with pytest.raises(ValueError, match="first in row 1"):
        topyro.with_embeddings(X[:2], np.ma.masked_equal([[1, 2], [-99, 3]], -99))


@pytest.mark.slow
@pytest.mark.parametrize(
    "vectors",
    [
        np.ones((N, 2)),
        np.eye(N, 2),
        np.outer(np.arange(N) % 2 - 0.5, [1, 1]),
        1 + 1e-7 * np.eye(2)[np.arange(N) % 2],
    ],
    ids=["all alike", "two of them", "on a line", "alike but for rounding"],
)
def test_vectors_that_say_nothing_are_refused_or_give_shares(vectors):
    with works_or_is_refused(megabytes=300, seconds=60):
        shares = LDA(3).fit(X, embeddings=vectors).transform(X, embeddings=vectors)
        np.testing.assert_allclose(shares.sum(axis=1), 1, 1e-5)


UNITS = [*" .!?;,\n\t\r\0<>&\"')-*|a1好ก\u0301\u200b\u200d\ud800\U0001f1e6\U0001f600\u3002\ufdfa"]
UNITS += ["Dr. ", "<p", "</b>", " but the ", "&#", "1. ", "\n ", "word ", "a.", "Good. "]
runs = st.tuples(
    st.lists(st.sampled_from(UNITS), min_size=1, max_size=2), st.sampled_from([1, 400, 19_000])
)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.lists(runs, max_size=2))
def test_any_text_has_a_few_short_passages(runs):
    text = "".join(("".join(units) * n)[: max(n, 20)] for units, n in runs)
    with capped(seconds=5):
        places = passages(text)
    assert all(0 < end - start <= LONGEST_PASSAGE for start, end in places)
    assert all(one[1] <= other[0] for one, other in pairwise(places))
    encoder = TextEncoder(lambda texts: noise([each.encode().hex() for each in texts]))
    assert passages_of(with_encoded(X[:1], [text], encoder)).rows.shape[1] <= MOST_PASSAGES


def column_of(values):
    return pd.Series([values[row % len(values)] for row in range(N)], dtype=object)


tables = st.sampled_from(
    [
        lambda column: {"side": column},
        lambda column: {"side": column.infer_objects()},
        lambda column: {"side": list(column)},
        lambda column: pd.concat([column, column], axis=1, keys=["side", "side"]),
        lambda column: {"side": column, "day": [1, 2]},
        lambda column: {"side": column[0]},
        list,
    ]
)


@settings(max_examples=60)
@given(st.lists(cells, min_size=1, max_size=3), tables)
def test_any_content_column_in_a_fit(check, values, table):
    with works_or_is_refused():
        check(LDA(2, content="side"), X, covariates=table(column_of(values)))


@pytest.mark.slow
@settings(max_examples=30)
@given(st.lists(cells | st.sampled_from(sorted(set(Y))), min_size=1, max_size=3), tables)
def test_any_content_column_of_new_documents(worded, values, table):
    data = table(column_of(values))
    with works_or_is_refused():
        np.testing.assert_allclose(worded.transform(X, covariates=data).sum(axis=1), 1, 1e-5)
    with works_or_is_refused():
        assert np.isfinite(interpret.wording(worded, X, data)["high"]).all()
