import csv
import io
import json
import tracemalloc

import chardet
import pandas  # noqa: F401  (loaded here, so that no example is charged for it)
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topyro.io import DataFileError, read_documents

pytestmark = pytest.mark.filterwarnings("ignore::topyro.DataFileWarning")
seeded = settings(derandomize=True, database=None, deadline=2000, max_examples=200)
MOST_BYTES = 20 * 2**20

PIECES = [*",;\t|\"'\\\n\r \0é", "\n", "text", "label", "two words", "1", "sep=", "```", '{"']
COUNT_PIECES = [*"0123 :\n-#.", " 0:1", "\n1 ", "9" * 12, "9" * 5000, "1e999", "nan", "qid:"]
sentences = st.lists(
    st.sampled_from(["red,", "fox;", '"ran"', "it's", "far|off", "in\nto", "the", "étang"]),
    min_size=4,
    max_size=8,
).map(" ".join)
columns = st.sampled_from([None, 1, 2, 3, "text", "label"])


def soup(pieces):
    return st.lists(st.sampled_from(pieces), max_size=40).map("".join).map(str.encode)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    chardet.detect("caf\xe9".encode("cp1252"))  # loads its tables, which no file's size decides
    return tmp_path_factory.mktemp("fuzz") / "data"


def read_or_refuse(path, content, **options):
    """Return the documents, or None for a clean refusal, within a cap on memory."""
    path.write_bytes(content)
    tracemalloc.start()
    try:
        return read_documents(path, **options)
    except DataFileError as error:
        assert len(str(error).splitlines()) == 1
        return None
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < MOST_BYTES


@seeded
@given(soup(PIECES) | st.binary(), columns, columns, st.sampled_from([None, True, False]))
def test_any_table_is_read_or_refused(path, content, text, label, header):
    documents = read_or_refuse(path, content, text=text, label=label, header=header)
    if documents is not None and documents.texts is not None:
        assert len(documents.texts) == len(documents.labels or documents) == len(documents) > 0


@pytest.mark.slow
@seeded
@given(
    st.lists(sentences, min_size=4, max_size=12),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([[], [["label", "text"]], [["Title"], [], ["label", "text"]]]),
)
def test_a_written_table_is_read_back_or_refused_but_never_misread(
    path, texts, separator, quoting, top
):
    labels = ["xy"[index % 2] for index in range(len(texts))]
    writer = csv.writer(stream := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows([*top, *zip(labels, texts, strict=True)])
    content = stream.getvalue().encode()
    documents = read_or_refuse(path, content, text=2, label=1) or read_or_refuse(
        path, content, text=2, label=1, separator=separator
    )
    assert (documents.texts, documents.labels) == (texts, labels)


@seeded
@given(soup(COUNT_PIECES), st.sampled_from(["ldac", "svmlight"]), st.none() | st.integers(1, 5))
def test_any_count_file_is_read_or_refused(path, content, format, n_words):
    documents = read_or_refuse(path, content, format=format, n_words=n_words)
    if documents is not None:
        documents.counts.check_format()
        assert documents.counts.shape[0] == len(documents)
        assert (documents.counts.data >= 0).all()


@seeded
@given(st.lists(st.dictionaries(st.integers(0, 9_999_999), st.integers(1, 99)), min_size=1))
def test_written_ldac_is_read_back(path, bags):
    lines = [f"{len(bag)} " + " ".join(f"{w}:{n}" for w, n in bag.items()) for bag in bags]
    counts = read_or_refuse(path, "\n".join(lines).encode(), format="ldac").counts.tocoo()
    assert set(zip(*counts.coords, counts.data, strict=True)) == {
        (row, word, n) for row, bag in enumerate(bags) for word, n in bag.items()
    }


json_values = st.recursive(
    st.none() | st.integers() | st.sampled_from(["text", "label", "red fox"]),
    lambda parts: (
        st.lists(parts, max_size=3)
        | st.dictionaries(
            st.sampled_from(["text", "label", "0", "data", "columns", "schema"]), parts
        )
    ),
    max_leaves=12,
)


@seeded
@given(st.lists(json_values, min_size=1, max_size=2), columns, columns)
def test_any_json_is_read_or_refused(path, values, text, label):
    content = "\n".join(map(json.dumps, values)).encode()
    documents = read_or_refuse(path, content, format="jsonl", text=text, label=label, keep="all")
    if documents is not None:
        assert len(documents.texts) == len(documents.kept) == len(documents) > 0
