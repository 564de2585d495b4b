"""Cutting texts into passages."""
# ruff: noqa: RUF001

from itertools import pairwise

import numpy as np
import pytest

from topyro.text.passages import LONGEST_PASSAGE, MOST_CHARACTERS, passages

WRAPPED = "The committee met on a wet morning to hear the report that\nAnna had written."


def cut(text):
    return [text[start:end] for start, end in passages(text)]


@pytest.mark.parametrize(
    ("joiner", "expected"),
    [
        (" ", ["Great food!", "Would we go again?", '"Never."', "So he said..."]),
        (" ", ["The soup was lovely,", "but the waiter was rude;", "we left no tip at all."]),
        (" ", ["The soup was lovely", "but the waiter was rude."]),
        (" ", ["It was nothing but the best of soups.", "Cheap, but good."]),
        (" ", ["Dr. J. Smith paid $3.50, e.g. for tea etc. in the U.S. Senate.", "I gave it 5."]),
        (" ", ["See https://a.org/b.html?c=1;d=2 or node.js for more.", "It didn't.", "Fine."]),
        (" ", ["Ring [number] today.", "Or write to [email]."]),
        (" ", ["the film is slow .", "it never ends ."]),
        (" ", ["The fish and the chips &amp; the peas were cold."]),
        (" ", ["Wir kamen am 3. Oktober an,", "aber das Hotel war zu."]),
        ("", ["房间很干净，", "但是早餐太差了。", "下次不来了！", "价格3.5元."]),
        ("", ["部屋は広かったですが、", "朝食は残念でした。", "「また来ます。」"]),
        (" ", ["खाना अच्छा था।", "सेवा बहुत धीमी थी।"]),
        (" ", ["هل الطعام جيد؟", "الخدمة بطيئة جدا،", "لكن المكان جميل جدا."]),
        (" ", ["อาหารที่ร้านนี้อร่อยมากและราคาไม่แพงเลยสักนิด", "พนักงานบริการช้ามากต้องรอนานเกือบหนึ่งชั่วโมง"]),
        ("\n", ["Dear all", "no parking", WRAPPED]),
        ("\n- ", ["Faults:", "the door sticks", "the tap drips"]),
        ("<br /><br />", ["A <b>bold</b> start", "A weak end"]),
    ],
)
def test_a_text_is_cut_where_a_reader_would_cut_it(joiner, expected):
    assert cut(joiner.join(expected)) == expected


@pytest.mark.parametrize("text", ["", " \n ", "... 12 !!", "<br>"])
def test_a_text_without_words_has_no_passage(text):
    assert passages(text) == []


@pytest.mark.parametrize(("unit", "joiner"), [("word", " "), ("ที่", ""), ("好", ""), ("a b,", " ")])
def test_a_text_without_stops_is_cut_between_its_units_and_loses_none(unit, joiner):
    text = joiner.join([unit] * 700)
    found = cut(text)
    assert joiner.join(found) == text
    assert all(each.startswith(unit) and 40 < len(each) <= LONGEST_PASSAGE for each in found)


def test_passages_of_any_text_are_short_in_order_and_hold_all_its_words():
    rng = np.random.default_rng(0)
    units = [*' .,;!?\n。，é好ก\u0301)"', " but ", "Dr.", "<p>", "&amp;", "3", "x" * 170, "zz "]
    for _ in range(200):
        text = "".join(rng.choice(units, rng.integers(80), p=rng.dirichlet([0.3] * len(units))))
        places = passages(text)
        assert all(0 < end - start <= LONGEST_PASSAGE for start, end in places)
        assert all(one[1] <= other[0] for one, other in pairwise(places))
        assert all("".join(cut(text)).count(each) == text.count(each) for each in "xz好ก")


@pytest.mark.parametrize("unit", ["One whole sentence. ", "x", "a\u0301", "a;", "好"])
def test_a_huge_text_is_sampled_from_end_to_end(unit):
    text = unit * 2_000_000
    places = passages(text)
    assert MOST_CHARACTERS / 2 < sum(end - start for start, end in places) <= MOST_CHARACTERS
    assert places[0][0] == 0
    assert places[-1][0] > 0.85 * len(text)
    if unit.endswith(" "):
        assert set(cut(text)) == {unit.strip()}
