"""How a fitted model shows in a notebook."""

import numpy as np

from topyro.evaluation.signal import no_signal
from topyro.interpret.colours import GREY, class_colours
from topyro.interpret.evaluation import stored_held_out
from topyro.interpret.findings.ownership import NO_OWNER, ownership
from topyro.interpret.fitted import LEFTOVER_HEADING, AnyModel, unwrap
from topyro.interpret.templates import render
from topyro.interpret.words import shown_words

_OPEN_ROWS = 12


def summary_html(model: AnyModel) -> str:
    """A fragment of HTML, with no script: the model's size and its topics, largest first."""
    fitted = unwrap(model)
    lines = fitted.names.shown
    owners, status, _ = ownership(fitted).merged(lines)
    words, shares = shown_words(fitted, lines, 8), fitted.names.summed(fitted.topic_shares)
    colours = class_colours(fitted)
    rows = [
        {
            "topic": "+".join(map(str, lines[topic])),
            "name": fitted.names.names[lines[topic][0]],
            "share": shares[topic],
            "width": round(60 * shares[topic] / shares.max()),
            "owner": None if owners[topic] == NO_OWNER else fitted.classes[owners[topic]],
            "status": status[topic],
            "colour": GREY if owners[topic] == NO_OWNER else colours[owners[topic]],
            "words": words[topic],
            "is_theme": fitted.is_theme[lines[topic][0]],
        }
        for topic in np.argsort(-shares, kind="stable")
    ]
    themes = [row for row in rows if row["is_theme"]]
    return render(
        "notebook.html",
        fitted=fitted,
        no_signal=no_signal(fitted.result.sample, fitted.names.tested),
        held_out=stored_held_out(model),
        first=themes[:_OPEN_ROWS],
        rest=themes[_OPEN_ROWS:],
        leftovers=[row for row in rows if not row["is_theme"]],
        leftover_heading=LEFTOVER_HEADING,
    )
