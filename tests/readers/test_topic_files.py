import gzip
import tracemalloc
import warnings

import pandas  # noqa: F401  (loaded here, so that no example is charged for it)
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topyro import DataFileError
from topyro.io import topic_files
from topyro.io.topic_files import read_codebook, read_names, read_seeds

NAMES = "topic,share,name,hidden\n0,0.5,Santé,no\n1,0.3,'=x,\n2,0.2,,Yes\n"
SEEDS = 'name,words\nprice,"cost, too  dear"\nstaff,waiter\nPRICE.,cheap; cost\n'
CODEBOOK = 'class,description\nrefund,"Asks for money, or a voucher"\n2.0,Came late\n'


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    def written(content):
        path = tmp_path_factory.getbasetemp() / "topics.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    read_names(written(NAMES))  # loads the tables of encodings, which no file's size decides
    return written


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_names_as_spreadsheets_save_them(file, separator, encoding):
    content = NAMES.replace(",", separator).replace("name", "Name ").replace("\n", "\r\n")
    assert read_names(file(content.encode(encoding))).to_dict("list") == {
        "topic": [0, 1, 2],
        "name": ["Santé", "=x", ""],
        "hidden": [False, False, True],
    }


def test_seeds_keep_their_order_and_their_phrases(file):
    seeds = read_seeds(file(SEEDS))
    assert list(seeds.items()) == [("price", ["cost", "too dear", "cheap"]), ("staff", ["waiter"])]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_names, "number,name\n0,a\n", "no column 'topic'"),
        (read_names, "topic,name\n0,a\n-1,b\n", "in row 3, '-1' is not a topic's number"),
        (read_names, "topic,hidden\n0,maybe\n", "in row 2, hidden takes yes or no"),
        (read_names, f"topic,name\n0,{'a' * 101}\n", "in row 2, .* over 100 characters"),
        (read_names, gzip.compress(b"topic,name\n" + b"0,a\n" * 2**20), "limit of 4 MiB"),
        (read_seeds, "name,word\na,b\n", "needs the columns 'name' and 'words'"),
        (read_seeds, "name,words\na,b\nc,\n", "in row 3, a topic needs a name and"),
        (read_seeds, "name,words\na,b\nc,d,e\n", "line 3 has 3 cells"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(file, read, content, message):
    with pytest.raises(DataFileError, match=message) as error:
        read(file(content))
    assert "--" not in str(error.value)


@pytest.mark.parametrize("row", ["t{},w\n", "t,w{}\n"])
def test_the_limits_on_seeds(file, row):
    assert topic_files.MOST_SEEDED_TOPICS == topic_files.MOST_SEEDS_OF_A_TOPIC == 1000
    content = "name,words\n" + "".join(map(row.format, range(1000)))
    assert sum(map(len, read_seeds(file(content)).values())) == 1000
    with pytest.raises(DataFileError, match=r"in row 1002, .* over 1,000"):
        read_seeds(file(content + row.format(1000)))


@settings(max_examples=150, deadline=5000)
@given(
    st.sampled_from([(read_names, NAMES), (read_seeds, SEEDS), (read_codebook, CODEBOOK)]),
    st.lists(st.tuples(st.integers(0, 70), st.integers(0, 9), st.binary(max_size=4)), max_size=4),
)
def test_a_damaged_file_is_read_or_refused_in_one_line(file, case, changes):
    read, content = case[0], bytearray(case[1].encode())
    for start, length, new in changes:
        content[start : start + length] = new
    tracemalloc.start()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            assert len(read(file(bytes(content))))
    except DataFileError as error:
        assert str(error).startswith("Cannot read ")
        assert "\n" not in str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 20 * 2**20
