"""Reports on every kind of corpus, in Chromium: accessible, and whole on a narrow screen."""

import copy
import re

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from chance import passes_on_some_draw
from planted import planted
from playwright.sync_api import expect
from quick_models import quick

from topyro import LogisticLDA, NoSignalWarning, TextModel, Tokeniser, VariationalEM, interpret

pytestmark = pytest.mark.slow

OPEN_ALL = "for (const each of document.querySelectorAll('details')) each.open = true"
FIGURE = r"\d+(?:\.\d+)?%?"
# What sticks out of the window, or lies in a box that must be scrolled sideways.
TOO_WIDE = """[...document.querySelectorAll("html, nav *, main :not(svg *, .skip)")]
    .filter((each) => each.checkVisibility() && (each.getBoundingClientRect().right > innerWidth
        || each.matches("html, .frame") && each.scrollWidth > each.clientWidth + 1))
    .map((each) => each.outerHTML.slice(0, 200))"""
# Words of ordinary length that lie on two lines.
BROKEN_WORDS = r"""() => {
    const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    const [range, broken] = [new Range(), []];
    for (let text; (text = texts.nextNode()); ) {
        if (text.parentElement.closest(".long")) continue;
        for (const {0: word, index} of text.data.matchAll(/[A-Za-z0-9_]{2,}/g)) {
            range.setStart(text, index), range.setEnd(text, index + word.length);
            const tops = [...range.getClientRects()].map((line) => line.top);
            if (new Set(tops).size > 1) broken.push(word);
        }
    }
    return broken;
}"""
CHINESE = ["绘画", "法院", "海浪", "北方", "绿色", "石头"], "一二三四五六七八九十"
ARABIC = ["رسم", "محكم", "موج", "شمال", "أخضر", "حجر"], "ابتثجحخدذر"


def translated(tested, corpus, words, language, classes):
    model, (stems, endings) = copy.copy(tested), language
    model.vocabulary_ = np.array([stem + end for stem in stems for end in endings], dtype=object)
    model.classes_ = np.array(classes)
    word_for = dict(zip(words, model.vocabulary_, strict=True))
    texts = [" ".join(map(word_for.get, text.split())) + "!" for text in corpus["text"]]
    labels = corpus["label"].map(dict(zip(tested.classes_, classes, strict=True)))
    return TextModel.from_fitted(model, Tokeniser()), texts, labels


def check_sentences(page):
    """Each figure of a theme stands in the row of the table that its sentence links to."""
    for sentence in page.locator(".theme li", has=page.locator("a")).all():
        text = re.sub(r"With 10 points|a rise of \S+|“.*?”", "", sentence.inner_text())
        figures = set(re.findall(FIGURE, text))
        sentence.locator("a").click()
        table = page.locator(".table:focus")
        expect(table).to_be_in_viewport()
        names = (
            sentence.locator("bdi").all_inner_texts()[-1:]
            if re.search("against|than", text)
            else []
        )
        rows = table.locator("tbody tr").all_inner_texts()
        if names:
            rows = [row for row in rows if re.match(rf"{re.escape(names[0])}\s", row)]
        assert figures
        assert figures <= set(re.findall(FIGURE, " ".join(rows))), (text, rows)


def check(visit, path):
    """Light and wide, then dark and 320 px wide, with a cell and a search open."""
    for width, scheme in ((1280, "light"), (320, "dark")):
        page = visit(path, "#about=0", width)
        page.emulate_media(color_scheme=scheme)
        check_sentences(page)
        page.evaluate(OPEN_ALL)
        for table in page.locator(".table", has=page.locator("th:text-is('Range')")).all():
            expect(table.locator("> .note")).to_contain_text("holds the truth 19 times in 20")
        if page.locator("#confusion").count():
            page.locator("#confusion td a").first.click()
            expect(page.locator("#cell .document").first).to_be_visible()
        assert page.evaluate(TOO_WIDE) == []
        assert page.evaluate(BROKEN_WORDS) == []
        faults = Axe().run(page).response["violations"]
        serious = [each for each in faults if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
    return page


def test_dates_and_groups_and_a_legend_that_reads_in_the_dark(visit, full_report):
    page = check(visit, full_report)
    for kind in ("labelled", "whose region is", "rose on the whole, from"):
        expect(page.locator(".theme li", has_text=kind).first).to_be_visible()
    page.locator("#class-list .item", has_text="sea").click()
    expect(page.locator("#class-detail")).to_contain_text("Beyond chance, it rises on the whole")
    page.locator("#class-list .item", has_text="law").click()
    north = page.locator("#class-detail [data-file$=groups] tr", has_text="north")
    expect(north.locator(".good")).to_have_text("clear")
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 26)")
    legends = Axe().run(page, ".legend", {"runOnly": ["color-contrast-enhanced"]}).response
    assert legends["passes"]
    assert legends["violations"] == []


def test_no_labels(visit, write, lda, train):
    page = check(visit, write(lda, train[0]))
    expect(page.locator("#headline")).to_contain_text("fitted without labels")
    expect(page.locator("#findings .theme")).to_have_count(5)
    expect(page.locator("#scores, #classes, #mistakes")).to_have_count(0)


def test_coin_flips_give_no_finding(visit, write, model, corpus, words):
    def finds_nothing(rng):
        flips, counts = rng.permutation(corpus["label"]), model.count(corpus["text"])
        estimator = quick("logistic-em", estimation_share=0.2)
        with pytest.warns(NoSignalWarning):
            fitted = planted(estimator, counts, flips, vocabulary=words)
        path = write(TextModel.from_fitted(fitted, Tokeniser()), corpus["text"], flips)
        page = check(visit, path)
        expect(page.locator("#headline")).to_contain_text(
            "There is no evidence that these texts predict"
        )
        expect(page.locator("#findings")).to_contain_text("No topic differs by label")
        expect(page.locator("#findings li, .tag.good, .tag.owned, #map-plot text")).to_have_count(0)

    passes_on_some_draw(finds_nothing)


def test_150_classes(visit, write, model, corpus, words):
    labels = [
        f"{label} department, desk {row % 50}"
        for row, label in enumerate(corpus["label"].sort_values())
    ]
    texts = corpus.sort_values("label")["text"]
    fitted = LogisticLDA(
        6, inference=VariationalEM(max_iter=5, tol=0), calibrate=False, random_state=0
    )
    fitted.fit(model.count(texts), labels, vocabulary=words)
    page = check(visit, write(TextModel.from_fitted(fitted, Tokeniser()), texts, labels))
    expect(page.locator("#class-list .item")).to_have_count(150)
    page.locator("#class-list .item", has_text="sea department, desk 49").click()
    expect(page.locator("#class-detail h3")).to_have_text("sea department, desk 49")
    expect(page.locator("#confusion thead th")).to_have_text(["Labelled", "Predicted", "Documents"])


def test_a_number(visit, write, priced, corpus):
    path = write(priced, corpus["text"], corpus["price"], covariates=corpus[["region"]])
    page = check(visit, path)
    expect(page.locator("#slopes tbody tr")).to_have_count(6)
    expect(page.locator("#slopes tbody tr").first).to_contain_text("clear")
    expect(page.locator("#map-legend .chip").first).to_contain_text("under")
    expect(page.locator("#cell h3")).to_contain_text("whose price is")


def test_ordered_classes(visit, write, graded, corpus):
    page = check(visit, write(graded, corpus["text"], corpus["grade"], by=corpus["region"]))
    expect(page.locator("#class-list strong")).to_have_text(["poor", "fair", "good"])
    expect(page.locator(".theme").first).to_contain_text(re.compile(r"“grade” is\s+\S+ steps"))
    expect(page.locator("#drivers tbody tr")).to_have_count(6)


def test_long_names_keep_their_words(visit, nine_labels):
    page = check(visit, nine_labels)
    assert (
        page.evaluate("shorten('International affairs and aid', 26)")
        == "International affairs and…"
    )
    assert page.evaluate("shorten('International affairs and aid', 25)") == "International affairs…"


def test_tags(visit, write, tagger, corpus):
    page = check(visit, write(tagger, corpus["text"], corpus["tags"]))
    expect(page.locator("#classes h2")).to_have_text("What sets each tag apart")
    page.get_by_label("where the tag law was found").click()
    expect(page.locator("#cell .document").first).to_contain_text("tagged law")


def test_wording_and_correlations(visit, write, structural, sided):
    page = check(visit, write(structural, sided["text"], covariates=sided[["side"]]))
    expect(page.locator("#pairs tbody tr").first).to_contain_text(re.compile("paint.*north.*clear"))
    page.locator("#wording tbody tr", has_text=re.compile("left.*wave0")).get_by_role(
        "link"
    ).click()
    expect(page.locator(".table:focus tbody tr").first).to_contain_text("wave0 left")
    page.locator("#pairs").get_by_role("link", name="3 north").first.click()
    partners = page.locator("[data-file=topic-3-correlations] tbody tr")
    expect(partners.first).to_contain_text(re.compile("paint.*clear"))


def test_chinese(visit, write, tested, corpus, words):
    model, texts, labels = translated(tested, corpus, words, CHINESE, ["艺术", "法律", "海洋"])
    page = check(visit, write(model, texts, labels))
    assert sorted(page.locator("#map-plot text").all_text_contents()) == sorted(model.classes_)
    page.fill("#search", "海浪")
    expect(page.locator("#topic-detail")).to_contain_text("It belongs to 海洋")
    expect(page.locator("#topic-detail mark", has_text="海浪").first).to_be_visible()


def test_right_to_left(visit, write, tested, corpus, words):
    model, texts, labels = translated(tested, corpus, words, ARABIC, ["فن", "قانون", "بحر"])
    page = check(visit, write(model, texts, labels, title="تقرير"))
    expect(page.locator("#cell .text").first).to_have_css("direction", "rtl")
    # Unless they are isolated, a name and the figures after it change places.
    page.set_viewport_size({"width": 1280, "height": 720})
    chip = page.locator("#cell .chip").first
    number, name = (chip.locator(part).bounding_box() for part in (".number", "bdi"))
    assert number["x"] < name["x"]
    assert name["x"] + name["width"] < chip.bounding_box()["x"] + chip.bounding_box()["width"] - 30


def test_names_that_look_like_html_stay_text(visit, write, marked_up, markup, corpus):
    model = TextModel.from_fitted(copy.deepcopy(marked_up), Tokeniser())
    interpret.name_topics(model, {0: "<b>bold</b> &amp; {{ 1 }}", 1: markup})
    labels = corpus["label"].replace("art", "art" + markup).rename(markup)
    texts, by = corpus["text"] + " " + markup, (corpus["region"] + markup).rename(markup)
    page = check(visit, write(model, texts, labels, title=markup, by=by))
    expect(page.locator("h1")).to_have_text(markup)
    page.fill("#search", "<b>")
    expect(page.locator("#topic-detail h3")).to_have_text("Topic 0: <b>bold</b> &amp; {{ 1 }}")
    expect(page.locator("main img, main b, main script")).to_have_count(0)
    assert page.evaluate("window.injected") is None
