"""Addresses, long numbers and the terms of one document stay out of models and reports."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_texts import labelled_texts

import topyro
from topyro import LDA, PhraseTokeniser, TextModel, Tokeniser, VariationalEM, interpret
from topyro.text.masking import masked

SEEDED = settings(derandomize=True, database=None, deadline=None)
TOKENISERS = [
    PhraseTokeniser(),
    PhraseTokeniser(tokeniser=str.split),
    PhraseTokeniser(stop_words=["as well"]),
    Tokeniser(char_ngrams=(1, 2)),
]
DETAILS = ("okonkwo", "example", "4477", "4111")


def quick(tokeniser=None):
    return TextModel(LDA(6, inference=VariationalEM(max_iter=3, tol=0), random_state=0), tokeniser)


def with_a_person(n_documents):
    texts, labels = labelled_texts(n_documents)
    texts[0] = f"Okonkwo ann@example.org 555 010 4477, 4111-1111-1111-1111 {texts[0]}"
    return texts, labels


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Mail o'neil.j+x@mail.example.co.uk.", "Mail [email]."),
        ("请写信给li_4@example.cn谢谢", "请写信给[email]谢谢"),
        ("<a href='mailto:a&#64;b.org'>?to=a%40b.org", "<a href='mailto:[email]'>?to=[email]"),
        ("12345678@example.com or 555 010 4477a@b.org", "[email] or 555 010 [email]"),
        ("Ring +44 (0)20 7946 0958, (555) 010-4477", "Ring [number], [number]"),
        ("06.12.34.56.78; 780123/3540; 555&nbsp;010\u20134477", "[number]; [number]; [number]"),
        ("ID12345678 4111 1111\n1111 1111", "ID[number]"),
        ("2012-2019-4477 or 电话" + "\uff11" * 11, "[number] or 电话[number]"),
        ("On 2024-01-31 12:30, 31.01.2024 and 1/31/24 9:15", None),
        ("In 1990-1995 it cost 1,000,000 or 123456, 3@4.50 each, @ann", None),
    ],
)
def test_masks(text, shown):
    assert masked(text) == (shown or text)


@SEEDED
@given(
    st.lists(st.text("3456789", min_size=2, max_size=4), min_size=4, max_size=5),
    st.sampled_from(["", " ", "-", " - ", ".", "\xa0"]),
)
def test_no_piece_of_a_long_number_is_a_term(groups, separator):
    text = f"card x{separator.join(groups)} lost"
    for terms in [*(each.tokens(text) for each in TOKENISERS), TOKENISERS[0].tokens(text.split())]:
        assert {"card", "lost"} <= set(terms)
        assert not any(map(str.isdigit, "".join(terms)))


@pytest.mark.parametrize("tokeniser", TOKENISERS)
def test_a_detail_that_many_documents_share_is_masked_too(tokeniser):
    vocabulary = tokeniser.learn_vocabulary(["write ann@example.org today please"] * 3)
    assert not any("ann" in term or "example" in term for term in vocabulary)


def test_a_mask_has_the_span_of_what_it_hides():
    for tokeniser in (None, str.split):
        spans = PhraseTokeniser(max_phrases=0, tokeniser=tokeniser).spans("a 555 010 4477 b")
        assert spans == [(0, 1, "a"), (2, 14, "[number]"), (15, 16, "b")]


def test_texts_of_numeric_codes_are_not_lost_in_silence():
    codes = [["101", "2023", "2003"], ["101", "7592", "102"]]
    with pytest.warns(topyro.VocabularyWarning, match="mask=False"):
        PhraseTokeniser().learn_vocabulary(codes)
    assert "7592" in PhraseTokeniser(mask=False).learn_vocabulary(codes)


@pytest.mark.parametrize("tokeniser", [*TOKENISERS, PhraseTokeniser(min_df=0.001)])
@pytest.mark.parametrize("again", [[], ["{}"], ["Fwd {}", "{} thanks"]])
def test_no_term_of_one_document_or_of_its_duplicates_is_kept(tokeniser, again):
    texts = labelled_texts(200)[0]
    own = f"Okonkwo Adaeze 欧阳锋 {texts[0]}"
    texts = [own, *(each.format(own) for each in again), *texts[1:]]
    terms = " ".join(tokeniser.learn_vocabulary(texts))
    assert "paint0" in terms
    assert not any(piece in terms for piece in ("okonkwo", "adaeze", *"欧阳锋"))


def test_a_stock_answer_and_a_word_of_two_documents_stay():
    texts = labelled_texts(200)[0]
    texts[:2] = [f"{text} rarely" for text in texts[:2]]
    assert {"pizza", "rarely"} <= set(PhraseTokeniser().learn_vocabulary(texts + ["pizza"] * 10))


def test_arguments_bring_the_details_back():
    terms = PhraseTokeniser(min_df=1, mask=False).learn_vocabulary(with_a_person(200)[0])
    assert set(DETAILS) <= set(terms)


def test_the_file_holds_no_detail(tmp_path, recwarn):
    quick().fit(*with_a_person(200)).save(tmp_path / "model")
    assert not any(each.category is topyro.PrivacyWarning for each in recwarn)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        content = b"".join(map(archive.read, archive.namelist())).replace(b"\0", b"").lower()
    assert b"paint0" in content
    assert not any(piece in content for piece in (b"okonkwo", b"example", b'"4477', b'"4111'))


def test_saving_a_small_corpus_says_what_it_holds(tmp_path, recwarn):
    model = quick(PhraseTokeniser(max_phrases=0)).fit(*with_a_person(120))
    with pytest.warns(topyro.PrivacyWarning, match="3 terms .*min_df=2"):
        model.save(tmp_path / "model")
    quick(PhraseTokeniser(min_df=2)).fit(*with_a_person(120)).save(tmp_path / "model")
    assert not any(each.category is topyro.PrivacyWarning for each in recwarn)


def test_a_released_model_cuts_texts_as_it_did():
    paths = sorted(Path(__file__).parents[1].glob("fixtures/*/text*.topyro"))
    # Masking came with format 3.
    paths = [path for path in paths if path.parent.name != "release_3"]
    tokenisers = [topyro.load(path).tokeniser_ for path in paths]
    assert set(map(type, tokenisers)) == {Tokeniser, PhraseTokeniser}
    for tokeniser in tokenisers:
        assert {"ann", "example", "ışık"} <= set(tokeniser.tokens("ann@example.org ışık"))


@pytest.fixture(scope="module")
def page_of(tmp_path_factory):
    """The page of a model that holds the details, as a released one may."""
    texts, labels = with_a_person(120)
    texts[0] += " 98765432"
    model = quick(PhraseTokeniser(mask=False)).fit(texts)
    columns = {"by": np.resize(["bo@example.net", "cy@example.net"], 120)}
    columns["sources"] = ["from di@example.com", *map(str, range(119))]

    def page(**options):
        path = tmp_path_factory.mktemp("report") / "page.html"
        html = interpret.write_report(model, texts, labels, path, **columns, **options).read_text()
        # A quotation is stored in pieces, each with its topic.
        return re.sub(r'",\["|",\d+\],\[?"', "", html)

    return page


def test_the_report_masks_its_quotations_words_and_captions(page_of):
    details = ("ann@", "bo@", "di@", "010 4477", "4111-1111-1111", "98765432")
    page, unmasked = page_of(), page_of(mask=False)
    assert "Okonkwo" in page
    assert [detail for detail in details if detail in page] == []
    assert [detail for detail in details if detail not in unmasked] == []


def test_a_report_without_quotations_holds_no_document(page_of):
    page = page_of(quotations=False)
    assert "Okonkwo" not in page
    assert page.count('"pieces":[]') == page.count('"pieces":') == 120
