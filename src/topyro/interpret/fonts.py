"""How a plot draws the user's own text, in whatever script it is."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font

from topyro.exceptions import warn


def text_style(texts: Iterable[str]) -> dict[str, Any]:
    """The user's fonts, then any installed ones that `texts` need. "$" starts no formula."""
    families = list(rcParams["font.family"])
    missing = {character for text in texts for character in text if not character.isascii()}
    for family, path in _fonts(families) if missing else ():
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):  # it was removed after matplotlib listed it
            continue
        if drawn := {character for character in missing if font.get_char_index(ord(character))}:
            families += [family] * (family not in families)
            missing -= drawn
        if not missing:
            break
    if missing:
        warn(
            f"No installed font has {' '.join(sorted(missing)[:5])}, so the plot shows boxes. "
            "Install one for that script, such as Noto Sans CJK for Chinese, Japanese and Korean."
        )
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def _fonts(first: list[str]) -> Iterator[tuple[str, str]]:
    """The family and the file of each font: `first`, and then the others, plainest first."""
    for family in list(first):
        yield family, font_manager.findfont(font_manager.FontProperties([family]))
    manager = font_manager.fontManager
    # matplotlib lists the fonts once, and so misses any that was installed since.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):
            manager.addfont(path)
    for font in sorted(
        manager.ttflist, key=lambda f: (f.weight != 400, "Sans" not in f.name, f.name)
    ):
        # The last resort has a box for every character.
        if font.style == "normal" and not font.name.replace(" ", "").startswith(
            (".", "LastResort")
        ):
            yield font.name, font.fname
