"""Reading HTML entities and blanking tags, without losing the places of what is left."""

import html
import re
from collections.abc import Sequence
from html.entities import html5

# Text that was escaped twice, as in "&amp;quot;", is common in exports.
_ENTITY = re.compile(
    r"&(?:amp;){0,3}([A-Za-z][A-Za-z0-9]{1,31};|#[0-9]{1,7};|#[xX][0-9A-Fa-f]{1,6};)"
)
_TAGS = (
    "a|abbr|article|b|big|blockquote|body|br|center|cite|code|dd|del|div|dl|dt|em|figure|font|"
    "footer|form|h[1-6]|head|header|hr|html|i|img|ins|li|main|nav|ol|p|pre|s|section|small|span|"
    "strike|strong|sub|sup|table|tbody|td|tfoot|th|thead|title|tr|tt|u|ul"
)
# A repeat that can fail stops where its own match could next begin, which keeps the time linear.
_TAG = re.compile(
    r"(?i)<(?:(?:script|style)\b[^<>]*+>(?:[^<]++|<(?!/?(?:script|style)))*+</(?:script|style)>"
    r"|!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->|(?:!doctype|\?xml)[^<>]*+>"
    # "List<String>" and "a<b and c>d" are not tags.
    rf"|(?:{_TAGS})>|/[a-z][\w:-]*+\s*+>|[a-z][\w:-]*+(?:\s*+/|\s[^<>=]*+=[^<>]*+)>)"
)
_INLINE_TAG = re.compile(r"(?i)</?(?:a|abbr|b|code|em|font|i|s|span|strong|su[bp]|tt|u)[\s>]")


def unescaped(text: str) -> str:
    """`text` with a character for each entity."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def plain(text: str) -> str:
    """`text` unescaped, and with each tag overwritten by as many "<"."""
    text = unescaped(text)
    return _TAG.sub(lambda tag: "<" * len(tag[0]), text) if "<" in text else text


def without_tags(text: str) -> str:
    """`text` for people to read. A tag that may end a block leaves an empty line."""
    return _TAG.sub(lambda tag: "" if _INLINE_TAG.match(tag[0]) else "\n\n", unescaped(text))


def places(text: str) -> Sequence[int]:
    """Where in `text` each character of `plain(text)` starts, and then the end of `text`."""
    if "&" not in text:
        return range(len(text) + 1)
    starts: list[int] = []
    reached = 0
    for match in _ENTITY.finditer(text):
        starts += range(reached, match.start() + 1)
        reached = match.end()
    return [*starts, *range(reached, len(text) + 1)]


def _character(entity: re.Match[str]) -> str:
    """One character, so that no word ends inside an entity. An unknown entity is a space."""
    name = entity[1]
    found = html.unescape(f"&{name}") if name.startswith("#") else html5.get(name, "")
    return found if len(found) == 1 else " "
