"""What a reader does with the report, in headless Chromium."""

import copy
import csv
import io

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from topyro import TextModel, Tokeniser, interpret
from topyro.io.write import csv_text

COPY = """table => {
    getSelection().selectAllChildren(table);
    return getSelection().toString();
}"""
FOCUS = """() => {
    const element = document.activeElement, style = getComputedStyle(element);
    const [line] = element.getClientRects();
    const top = document.elementFromPoint(line.x + line.width / 2, line.y + line.height / 2);
    element.dataset.reached = "";
    const shows = style.outlineStyle !== "none" && parseFloat(style.outlineWidth) >= 2;
    return element === document.body ? null : [element.outerHTML, shows && element.contains(top)];
}"""
UNREACHED = """() => [...document.querySelectorAll("a, button, input, select, summary")]
    .filter((element) => element.checkVisibility() && !("reached" in element.dataset))
    .map((element) => element.outerHTML)"""


def downloaded(page, table):
    with page.expect_download() as waiting:
        table.get_by_text("Download CSV").click()
    text = waiting.value.path().read_bytes().decode()
    assert text.startswith("\ufeff")
    return list(csv.reader(io.StringIO(text[1:], newline="")))


def numbers_listed(page):
    return list(map(int, page.locator("#topic-list .number").all_inner_texts()))


def test_the_first_screen_holds_the_answers(visit, full_report):
    page = visit(full_report)
    for part in page.locator("#headline, #scores, #sureness, .theme:nth-of-type(-n+3)").all():
        expect(part).to_be_in_viewport(ratio=1)
    assert page.locator("main > *").all()[-2].get_attribute("id") == "method"
    theme = page.locator(".theme", has_text="“law”")
    expect(theme.locator("h3 q")).to_contain_text("court")
    theme.locator("h3 a").click()
    expect(page.locator("#topic-detail h3")).to_contain_text("Topic 1: court")
    expect(page.locator("#topic-detail h3")).to_be_in_viewport()


def test_a_document_opens_whole_up_to_the_stated_length(visit, write, text_model):
    whole, long = "wave1 and so on, " * 500 + "the end", "court1 🙂 " * 3000 + "beyond"
    page = visit(write(text_model, [whole, long]), "#find=wave1")
    expect(page.locator("#documents .intro")).to_contain_text("whole up to 20,000 characters")
    text = page.locator("#document-list .text")
    expect(text).not_to_contain_text("the end")
    page.locator("#document-list").get_by_text("Read all of it").click()
    assert text.text_content() == whole

    page.fill("#find", "court1")
    page.locator("#document-list").get_by_text("Read the first 20,000 characters").click()
    assert text.text_content().startswith(long[:20_000] + " …The report holds the first 20,000")
    expect(text).to_contain_text(f"this document's {len(long):,} characters")


def test_a_link_a_reload_and_back_keep_the_topic_class_and_search(visit, full_report):
    def seen():
        headings = (page.inner_text(f"#{name}-detail h3") for name in ("class", "topic"))
        return (*headings, page.input_value("#search"), numbers_listed(page))

    page = visit(full_report)
    steps = [seen()]
    page.locator("#class-list .item", has_text="sea").click()
    steps.append(seen())
    page.locator("#search").press_sequentially("e1")  # wave1 and stone1
    steps.append(seen())
    page.locator("#topic-list .item").last.click()
    steps.append(seen())
    assert len(set(map(str, steps))) == 4

    page.get_by_role("link", name="Method").click()
    page.go_back()
    page.reload()
    assert seen() == steps[-1]
    address = page.evaluate("location.hash")
    for step in steps[-2::-1]:
        page.go_back()
        assert seen() == step
    page = visit(full_report, address)
    assert seen() == steps[-1]
    expect(page.locator("#topic-detail h3")).to_be_in_viewport()
    page = visit(full_report, "#order=%&words=constructor&colour=length&at=data")
    assert seen() == steps[0]


def test_print_holds_every_class_topic_and_group(visit, full_report, model):
    page = visit(full_report, "#search=wave1", width=700)
    page.emulate_media(media="print", color_scheme="dark")
    expect(page.locator("#topic-pages h3")).to_have_count(6)
    assert sorted(page.locator("#class-pages h3").all_inner_texts()) == ["art", "law", "sea"]
    assert page.locator("#group-pages h3").all_inner_texts() == ["east", "north", "west"]
    printed = page.locator("#topic-pages .words tbody th").all_inner_texts()
    assert printed == interpret.top_words(model, 15, "relevance")["word"].tolist()
    expect(page.locator("#settings table")).to_be_visible()
    expect(page.locator("#headline")).to_have_css("color", "rgb(26, 33, 48)")
    cut = """[...document.querySelectorAll("html, main :not(svg *)")].filter((each) =>
        each.checkVisibility() && (each.getBoundingClientRect().right > 700
        || getComputedStyle(each).overflow !== "visible" && each.matches("div"))).length"""
    assert page.evaluate(cut) == 0

    page.emulate_media(media="screen")
    expect(page.locator("#topic-pages h3")).to_have_count(0)
    page.evaluate(
        "addEventListener('beforeprint', () => window.n = byId('topic-pages').children.length)"
    )
    assert page.pdf().count(b"/Type /Page\n") > 6
    assert page.evaluate("window.n") == 6


def test_tables_copy_with_their_columns_and_download(visit, full_report, model):
    page = visit(full_report, "#class=sea")
    page.evaluate("for (const each of document.querySelectorAll('details')) each.open = true")
    assert page.locator("table").count() == page.locator(".frame + * .download").count()
    for table in page.locator("table").all():
        rows = [line.split("\t") for line in table.evaluate(COPY).strip("\n").split("\n")]
        assert len(rows) == table.locator("tr").count()
        assert {len(row) for row in rows} == {table.locator("thead th").count()}

    head, *rows = downloaded(page, page.locator("#class-detail .effects").first)
    found = pd.DataFrame(rows, columns=head).astype({"Topic": int}).sort_values("Topic")
    expected = interpret.effects(model).query("term == 'sea'")[["estimate", "low", "high"]]
    np.testing.assert_allclose(
        found[["Difference", "Low", "High"]].astype(float), expected, 0, 1e-5
    )


def test_a_download_is_as_safe_as_the_command_lines(visit, write, logistic, train):
    model = copy.copy(logistic)
    odd = ["=1+1", "+a", "-1", "-x", "@b", "\tc", " =d", '"e",f', "g\r=h", "\uff1di", "007", "é"]
    model.vocabulary_ = np.array(odd * 5, dtype=object)
    model.classes_ = np.array(["=art", "law", "sea"])
    page = visit(write(model, train[0][:5]), "#topic=0&words=probability")
    found = downloaded(page, page.locator("#topic-detail .words"))
    best = interpret.top_words(model, 15, topics=0)[["word"]]
    expected = list(csv.reader(io.StringIO(csv_text(best, header=False), newline="")))
    assert [row[:1] for row in found[1:]] == expected
    assert ["'=1+1"] in expected or ["'@b"] in expected


def test_search_puts_first_the_topics_where_the_word_weighs_most(visit, full_report, model):
    page, weights = visit(full_report), model.estimator_.components_
    n_listed = []
    for column in range(3, 60, 10):
        page.fill("#search", model.vocabulary_[column].upper())
        listed = numbers_listed(page)
        assert listed[0] == weights[:, column].argmax()
        assert (np.diff(np.ceil(1e6 * weights[listed, column])) <= 0).all()
        expect(page.locator("#topic-detail h3")).to_contain_text(f"Topic {listed[0]}:")
        n_listed.append(len(listed))
    assert max(n_listed) > 1
    page.fill("#search", "4")
    assert numbers_listed(page)[0] == 4
    page.fill("#search", "no such word")
    expect(page.locator("#topic-list")).to_contain_text("No topic matches")


def test_each_cell_of_the_confusion_matrix_opens_its_documents(
    visit, write, text_model, words, unseen
):
    texts = [" ".join(np.repeat(words, row)) for row in unseen[0].toarray()]
    page = visit(write(text_model, texts, unseen[1]))
    frame = pd.DataFrame({"label": unseen[1], "predicted": text_model.predict(texts)})
    cells = frame.groupby(["label", "predicted"]).groups
    expect(page.locator("#confusion td a")).to_have_count(len(cells))
    for (label, predicted), rows in cells.items():
        page.get_by_label(f"labelled {label} and predicted {predicted}").click()
        expect(page.locator("#cell h3")).to_be_in_viewport()
        while page.locator("#cell .further").is_visible():
            page.click("#cell .further")
        names = page.locator("#cell .document strong").all_inner_texts()
        assert sorted(names) == sorted(f"Document {row}" for row in rows)


@pytest.mark.slow
def test_tab_reaches_every_control_and_shows_where_it_is(visit, full_report):
    page = visit(full_report, "#cell=0-0&find=wave")
    page.evaluate("for (const each of document.querySelectorAll('details')) each.open = true")
    page.keyboard.press("Tab")
    while focus := page.evaluate(FOCUS):
        assert focus[1], focus[0]
        page.keyboard.press("Tab")
    assert page.evaluate(UNREACHED) == []


def test_keys_work_the_lists_the_map_and_the_cells(visit, full_report):
    page = visit(full_report)
    page.locator("#topic-list .item").first.press("ArrowDown")
    expect(page.locator("#topic-detail h3")).to_contain_text(f"Topic {numbers_listed(page)[1]}:")
    expect(page.locator("#topic-list .item").nth(1)).to_be_focused()
    page.locator("#topic-detail").get_by_role("button", name="Exclusive").press("Enter")
    expect(page.locator("#topic-detail [aria-pressed=true]")).to_be_focused()
    expect(page.locator("#topic-detail .words h4")).to_have_text("Exclusive words")

    page.locator("#map-legend .chip", has_text="law").press("Space")
    names = set()
    for _ in range(3):
        page.press("#map-next", "Enter")
        expect(page.locator("#map-document")).to_contain_text("labelled law")
        names.add(page.inner_text("#map-document strong"))
    assert len(names) == 3
    page.locator("#confusion td a").first.press("Enter")
    expect(page.locator("#cell")).to_be_focused()


def test_ratings_stand_in_order_of_value(visit, write, logistic, texts, train):
    model = copy.copy(logistic)
    model.classes_ = np.array(["10", "2,5", "9"])
    sizes = {"art": 8, "law": 2, "sea": 6}
    rows = np.concatenate([np.flatnonzero(train[1] == name)[:n] for name, n in sizes.items()])
    labels = np.repeat(model.classes_, list(sizes.values()))
    model = TextModel.from_fitted(model, Tokeniser())
    page = visit(write(model, [texts[row] for row in rows], labels, sources=range(2, 18)))
    for names in ("#class-list strong", "#map-legend .chip", "#confusion tbody th"):
        expect(page.locator(names)).to_have_text(["2,5", "9", "10"])
    expect(page.locator("#confusion tbody tr").nth(1).locator("td")).to_have_text(["0", "6", "0"])
    expect(page.locator("#class-list .few")).to_have_text(["2 documents"])
    expect(page.locator("#class-detail .document").first).to_contain_text("Row 1")


def test_disc_lda_on_one_empty_document(visit, write, disc):
    page = visit(write(disc, np.zeros((1, 60))))
    expect(page.locator("#class-list .item")).to_have_count(3)
    expect(page.locator("#map-document")).to_contain_text("This document is empty")
