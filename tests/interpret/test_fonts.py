import io
import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure
from toy_data import N_WORDS, labelled_counts

from topyro import LDA, TopyroWarning, VariationalEM, interpret

# Characters for private use, which no installed font has.
WORDS = [chr(0x10FF00 + word) for word in range(N_WORDS)]


@pytest.fixture(scope="module")
def model():
    method = VariationalEM(max_iter=3, tol=0)
    return LDA(6, inference=method, random_state=0).fit(labelled_counts()[0], vocabulary=WORDS)


def write_font(path):
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "sign"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, WORDS), "sign"))
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in (".notdef", "sign")})
    builder.setupHorizontalMetrics({".notdef": (500, 0), "sign": (500, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Signs", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)


def test_a_font_that_was_just_installed_draws_the_words(model, tmp_path, monkeypatch):
    write_font(path := str(tmp_path / "signs.ttf"))
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [path])
    monkeypatch.setattr(font_manager.fontManager, "ttflist", font_manager.fontManager.ttflist[:])
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        ax = interpret.plot_topic_words(model, 0, ax=Figure().subplots())
        ax.figure.savefig(io.BytesIO(), format="png")
    assert ax.get_yticklabels()[0].get_fontfamily()[-1] == "Signs"


def test_without_such_a_font_a_warning_says_what_to_do(model):
    with pytest.warns(TopyroWarning, match="Install one"):
        interpret.plot_topic_words(model, 0, ax=Figure().subplots())
