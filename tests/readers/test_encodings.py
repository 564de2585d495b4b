"""Bytes to text."""

import pytest

from topyro import DataFileError, DataFileWarning, read_documents

PLAIN = ["the parcel came late"]


@pytest.fixture
def read(tmp_path):
    def reading(texts, encoding):
        path = tmp_path / "a.csv"
        path.write_bytes("".join(f'"{text}",a\n' for text in ["text", *texts]).encode(encoding))
        return read_documents(path, text="text").texts

    return reading


@pytest.mark.parametrize("n_plain", [0, 20_000])
@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("gbk", ["送货太慢了", "质量很好，下次再买"]),  # noqa: RUF001
        ("big5", ["送貨太慢了", "品質很好"]),
        ("cp932", ["配達が遅れました", "とても良い商品です"]),
        ("cp949", ["배송이 늦었습니다", "품질이 좋아요"]),
        ("cp1251", ["Доставка опоздала", "Отличное качество"]),
        ("cp1252", ["A naïve résumé"]),
        ("cp1252", ["Perché è così?", "Qualità ottima"]),
        ("cp1252", ["Você é incrível"]),
        ("cp1252", ["25°C and ½ cup for €5", "“Fine” — really…"]),
        ("cp1252", ["5 µm ± 2", "————————"]),
        ("cp1252", ["Þjónustan var góð"]),
    ],
)
def test_a_code_page_is_read_and_named(read, encoding, texts, n_plain):
    texts = PLAIN * n_plain + texts * (1 + n_plain // 100)
    with pytest.warns(DataFileWarning, match="is not UTF-8, and was read as"):
        assert read(texts, encoding) == texts


def test_the_warning_shows_each_letter_that_could_be_wrong(read):
    texts = ["Çok güzel", "Paket açık geldi", "Satıcı ilgilenmedi", "Beş gün sürdü", "Doğru değil"]
    with pytest.warns(DataFileWarning, match="1254.*'Çok', 'güzel', 'açık', 'Beş', 'Doğru'"):
        assert read(texts, "cp1254") == texts


@pytest.mark.parametrize("rest", [[], ["café"], PLAIN * 20_000 + ["café"]], ids=len)
def test_a_charset_that_the_text_quotes_is_not_believed(read, rest, recwarn):
    texts = ["<meta charset=windows-1252>", "# coding: koi8-r", "+AGE- \x1b$B", *rest]
    assert read(texts, "utf-8") == texts
    assert not recwarn


def test_a_file_that_no_encoding_fits_names_the_flag(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"text\n" + bytes(range(128, 256)) + b"\x01\x02")
    with pytest.raises(DataFileError, match=r"cannot be told.*--encoding"):
        read_documents(path)
