"""The report, driven in headless Chromium."""

import copy
import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from topyro import TextModel, Tokeniser, interpret

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a report, and at the end checks that it logged nothing and fetched only itself."""
    page, path = browser.new_page(offline=True), tmp_path / "report.html"
    messages, requests = [], []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", lambda error: messages.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def open_(*args, width=1280, **options):
        page.set_viewport_size({"width": width, "height": 720})
        page.goto(interpret.write_report(*args, path=path, **options).as_uri())
        return page

    yield open_
    page.close()
    assert messages == []
    assert requests == [path.as_uri()]


def test_searching_and_selecting(open_report, text_model, texts, train, unseen):
    held_out = interpret.evaluate(text_model, *train, *unseen)
    page = open_report(text_model, texts[:40], train[1][:40], held_out=held_out)
    expect(page.locator("#scores")).to_contain_text(f"{held_out.accuracy:.1%}")
    topics, detail = page.locator("#topic-list .item"), page.locator("#topic-detail")
    sea_topic = interpret.class_topics(text_model, 1)["topic"][2]

    page.fill("#search", "no such word")
    expect(topics).to_have_count(0)
    page.fill("#search", "WAVE wave1")
    expect(topics).to_have_count(1)
    expect(detail.locator("h3")).to_contain_text(f"Topic {sea_topic}:")

    page.fill("#search", "")
    expect(topics).to_have_count(6)
    page.click("#topic-list [data-number='4']")
    detail.get_by_text("Frequent", exact=True).click()
    best = interpret.top_words(text_model, 15, topics=4)["word"].tolist()
    expect(page.locator("#topic-words .clip")).to_have_text(best)

    page.click("#class-list [data-number='2']")
    expect(page.locator("#class-detail h3")).to_have_text("sea")
    expect(page.locator("#class-detail .document").first).to_contain_text("labelled sea")
    expect(page.locator("#class-detail mark").first).to_be_visible()
    page.locator("#class-detail .bar", has_text="own").first.click()
    expect(detail.locator("h3")).to_contain_text(f"Topic {sea_topic}:")

    page.locator("#map-legend .chip", has_text="law").click()
    expect(page.locator("#map-document")).to_contain_text("labelled law")
    expect(page.locator("#map-plot circle:not(.dimmed)")).to_have_count(
        list(train[1][:40]).count("law")
    )
    expect(page.locator("#confusion .cell")).to_have_count(int((held_out.confusion > 0).sum()))


def test_ratings_on_a_narrow_screen(open_report, logistic, texts, train):
    model = copy.copy(logistic)
    model.classes_ = np.array(["10", "2,5", "9"])
    sizes = {"art": 8, "law": 2, "sea": 6}
    rows = np.concatenate([np.flatnonzero(train[1] == name)[:n] for name, n in sizes.items()])
    labels = np.repeat(model.classes_, list(sizes.values()))
    documents = [f"{texts[row]} {'and so on, wave1 ' * 30}the end" for row in rows]
    model = TextModel.from_fitted(model, Tokeniser())
    page = open_report(model, documents, labels, sources=range(2, 18), width=400)

    expect(page.locator("#class-list strong")).to_have_text(["2,5", "9", "10"])
    expect(page.locator("#map-legend .chip")).to_have_text(["2,5", "9", "10"])
    expect(page.locator("#confusion text:not(.count)")).to_have_text(["2,5", "9", "10"] * 2)
    cell = page.locator("#confusion .cell", has_text="9 predicted as 9:")
    middle_row = page.locator("#confusion .ground").nth(1)
    assert cell.get_attribute("y") == middle_row.get_attribute("y")
    assert float(cell.get_attribute("x")) == float(middle_row.get_attribute("x")) + 40
    expect(page.locator("#class-list .few")).to_have_text(["2 documents"])
    expect(page.locator("#class-detail")).to_contain_text("The bar is how common the word is")

    document = page.locator("#class-detail .document").first
    expect(document).to_contain_text("Row 1")
    expect(document).not_to_contain_text("the end")
    document.get_by_text("show more").click()
    expect(document).to_contain_text("the end")
    assert document.locator(".text").evaluate("text => text.scrollHeight <= text.clientHeight")

    colours = "items => items.map(item => item.style.getPropertyValue('--colour'))"
    of_classes = page.locator("#class-list .item").evaluate_all(colours)
    assert set(page.locator("mark").evaluate_all(colours)).isdisjoint(of_classes)
    for drawing in page.locator("#map-plot svg, #calibration svg, #convergence svg").all():
        assert drawing.bounding_box()["width"] > 0.95 * float(drawing.get_attribute("width"))


def test_markup_is_shown_as_text(open_report, marked_up, markup, texts, train):
    labels = np.where(train[1] == "art", "art" + markup, train[1])[:20]
    documents = [f"{markup} {text}" for text in texts[:20]]
    model = TextModel.from_fitted(marked_up, Tokeniser())
    page = open_report(model, documents, labels, title=markup)
    page.click("#class-list [data-number='0']")
    page.fill("#search", "<img")
    assert page.title() == markup
    expect(page.locator("h1")).to_have_text(markup)
    expect(page.locator("#class-detail h3")).to_have_text("art" + markup)
    expect(page.locator("#class-detail .text").first).to_contain_text(markup)
    expect(page.locator("#topic-words")).to_contain_text(markup)
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2


def test_plain_lda_on_counts_without_labels(open_report, lda, train):
    page = open_report(lda, train[0][:20])
    expect(page.locator("#topic-list .item")).to_have_count(6)
    expect(page.locator("#map-plot circle")).to_have_count(20)
    expect(page.locator("#classes, #confusion, .score")).to_have_count(0)


def test_disc_lda_on_one_empty_document(open_report, disc):
    page = open_report(disc, np.zeros((1, 60)))
    expect(page.locator("#class-list .item")).to_have_count(3)
    expect(page.locator("#map-document")).to_contain_text("This document is empty")
