"""How a model shows in a notebook."""

import copy
import html
import re

from topyro import interpret
from topyro.interpret.notebook import summary_html


def test_the_notebook_display_escapes_markup(marked_up, markup, lda):
    fragment = marked_up._repr_mimebundle_()["text/html"]
    assert not re.search("<script|<img|<!--", fragment)
    assert "art" + markup in html.unescape(fragment)
    assert summary_html(lda).count("<tr>") == 1 + 6


def test_the_notebook_display_gives_the_held_out_accuracy(logistic, train, unseen):
    model = copy.copy(logistic)
    model.held_out_ = interpret.evaluate(model, *train, *unseen)
    assert f"{model.held_out_.accuracy:.1%}" in summary_html(model)
