"""Keeping a reader's place in the report, and finding documents, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from topyro import interpret

TOP = "(element) => Math.round(element.getBoundingClientRect().top)"
TEXTS = [
    "A chart of the charts, and a department's chart.",
    "Modern art.",
    "The state of the ART, they said",
    "An artist paints the state",
    "wave1 " * 200 + "ﬁne Straße art " + "wave2 " * 200,
    "Write C++ or e-mail us? 我用wifi看海浪",
]


@pytest.fixture(scope="module")
def long_report(model, corpus, tmp_path_factory):
    path, columns = tmp_path_factory.mktemp("long") / "report.html", {"dates": corpus["opened"]}
    texts = [f"{text} {'and so on ' * 400}" for text in corpus["text"]]
    return interpret.write_report(model, texts, corpus["label"], path, **columns)


@pytest.fixture(scope="module")
def searched(text_model, tmp_path_factory):
    return interpret.write_report(
        text_model, TEXTS, path=tmp_path_factory.mktemp("find") / "a.html"
    )


def settled(page, heading, top):
    page.wait_for_function(f"Math.abs(({TOP})(document.querySelector('{heading}')) - {top}) < 3")


@pytest.mark.parametrize(
    "expander",
    [
        "#topic-detail .read",
        "#class-detail .rest",
        "#topics summary",
        "#document-list .further",
    ],
)
def test_a_reload_and_back_keep_the_place_after_expanding(visit, long_report, expander):
    page = visit(long_report, "#at=topics&find=wave1")
    short = page.evaluate("document.body.scrollHeight")
    page.locator(expander).first.click()
    page.wait_for_function("Object.keys(history.state.expanded).length")
    assert page.evaluate("document.body.scrollHeight") > short + 100
    page.evaluate("byId('mistakes').scrollIntoView(), scrollBy(0, -200)")
    top = page.locator("#mistakes").evaluate(TOP)
    page.reload()
    settled(page, "#mistakes", top)
    # Not a click of the mouse, for which Playwright would first scroll.
    page.locator("#topic-list .item").last.dispatch_event("click")
    page.locator("#class-list .item").last.dispatch_event("click")
    page.locator(expander).first.click()
    page.get_by_role("link", name="Summary").click()
    for _ in range(3):
        page.go_back()
    settled(page, "#mistakes", top)


@pytest.mark.parametrize("expander", ["#topic-detail .read", "#class-detail .rest"])
def test_showing_less_leaves_the_button_where_it_was(visit, long_report, expander):
    page = visit(long_report, width=400)
    button = page.locator(expander).first
    button.click()
    button.evaluate("(element) => (element.scrollIntoView(), scrollBy(0, -100))")
    top = button.evaluate(TOP)
    button.click()
    expect(button).to_have_attribute("aria-expanded", "false")
    assert button.evaluate(TOP) == pytest.approx(top, abs=2)


@pytest.mark.parametrize(
    ("control", "key"),
    [
        ("#topic-list .item", "ArrowDown"),
        ("#class-list .item", "ArrowDown"),
        ("#group", "ArrowDown"),
        ("#about", "ArrowDown"),
        ("#map-next", "Enter"),
    ],
)
def test_a_run_of_keys_is_one_step_of_the_history(visit, full_report, control, key):
    page, addresses = visit(full_report, "#at=summary"), set()
    page.locator(control).first.focus()
    for _ in range(2):
        page.keyboard.press(key)
        addresses.add(page.evaluate("location.hash"))
    assert len(addresses) == 2
    page.go_back()
    assert page.evaluate("location.hash") == "#at=summary"


@pytest.mark.parametrize(
    ("address", "place", "said"),
    [
        ("at=topics&topic=99", "#topic-detail", "no topic “99”"),
        ("at=topic-99-groups&topic=99", "#topic-detail", "no topic “99”"),
        ("at=classes&class=<b>sky", "#class-detail", "no label “<b>sky”"),
        ("at=groups&group=south", "#group-detail", "no group “south”"),
        ("at=cell&cell=x", "#cell", "no count “x”"),
        ("at=documents&dot=length", "#map-document", "no dot “length”"),
        ("at=document-search&about=99", "#document-list", "no topic “99”"),
    ],
)
def test_a_link_to_what_is_not_there_says_so(visit, full_report, address, place, said):
    page = visit(full_report, f"#{address}")
    expect(page.locator(f"{place} > *")).to_have_count(1)
    expect(page.locator(f"{place} .warning")).to_contain_text(said)
    expect(page.locator(f"{place} .warning")).to_be_in_viewport()


def test_the_menu_is_always_at_hand_on_a_phone(visit, full_report):
    page = visit(full_report, "#at=mistakes", width=320)
    expect(page.locator("#menu")).to_be_in_viewport()
    page.click("#menu")
    for link in page.locator("nav a").all():
        expect(link).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Groups").click()
    expect(page.locator("#sections")).to_be_hidden()
    assert (
        0
        <= page.locator("#groups h2").evaluate(TOP) - page.locator("nav").bounding_box()["height"]
        < 99
    )


def test_a_search_finds_words_and_phrases_and_marks_them(visit, searched):
    page, art = visit(searched), {1: "art", 2: "ART", 4: "art"}
    for query, expected in {
        **dict.fromkeys(["art", "Art.", '"art"', "“art”", "(art)", "'art", '"art'], art),
        "art*": art | {3: "art"},
        "artis": {3: "artis"},
        '"state of the art."': {2: "state of the ART"},
        '"the state" artist': {3: "artistthe state"},
        '"art state"': {},
        "fine strasse": {4: "ﬁneStraße"},
        "c++": {5: "C++"},
        "e-mail": {5: "e-mail"},
        "?": {5: "?"},
        "wifi 海浪": {5: "wifi海浪"},
        "[(\\": {},
    }.items():
        page.fill("#find", query)
        found = {
            int(card.locator("strong").inner_text().split()[1]): "".join(
                card.locator(".match").all_text_contents()
            )
            for card in page.locator("#document-list .document").all()
        }
        assert found == expected, query
        said = page.inner_text("#document-count")
        assert said.startswith(f"{len(expected)} of the 6")
        assert ("parts of words count" in said) == (query == "artis")


def test_quotes_and_a_full_stop_do_not_hinder_a_search_of_the_topics(visit, full_report):
    page, lists = visit(full_report), []
    for query in ("wave1", '"wave1"', "wave1."):
        page.fill("#search", query)
        lists.append(page.locator("#topic-list .number").all_inner_texts())
    assert lists[0] == lists[1] == lists[2] != []
