"""One colour for each class, the same in plots, notebooks and the report."""

from colorsys import hls_to_rgb

import numpy as np

from topyro.interpret.fitted import Fitted

GREY = "#8b93a1"
_FIRST = (
    *("#3b7dd8", "#e8833a", "#2fa172", "#d6495f", "#8d62c9"),
    *("#1fa5b8", "#c9a11c", "#d967b0", "#8c6a4f", "#7fa82e"),
)
# For the topics inside a document: pale, as from a marker pen, and unlike the first classes' hues.
HIGHLIGHTS = ("#ffe45c", "#8cecf2", "#ffb3e6", "#c3f27a", "#d3c8ff", "#e0cbb0")
# From low to high. Each shows on a light page and on a dark one.
_RAMP = ("#2f6fd0", "#62b3d9", "#b3a98f", "#eb9a3d", "#d6403f")
_GOLDEN_TURN = 0.381966
_LIGHTNESSES = (0.36, 0.62, 0.48)


def palette(n: int) -> list[str]:
    """`n` colours, of which neighbours differ clearly."""
    return [_FIRST[i] if i < len(_FIRST) else _further(i) for i in range(n)]


def ramp(n: int) -> list[str]:
    """Colours for `n` ranges of a number."""
    return [_RAMP[step] for step in np.linspace(0, len(_RAMP) - 1, n).round().astype(int)]


def class_colours(fitted: Fitted) -> list[str]:
    """A colour for each class. The largest classes get the first ones, which differ most."""
    if not len(fitted.classes) or fitted.result.class_prior is None:
        return []
    colours = palette(len(fitted.classes))
    ranks = np.argsort(np.argsort(-fitted.result.class_prior, kind="stable"))
    return [colours[rank] for rank in ranks]


def _further(i: int) -> str:
    channels = hls_to_rgb(i * _GOLDEN_TURN % 1, _LIGHTNESSES[i % len(_LIGHTNESSES)], 0.58)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
