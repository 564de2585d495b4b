"""Bytes to text, in the encodings that editors and spreadsheets save."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

from topyro.io.limits import check_rows
from topyro.io.problems import DataFileError, listed, quoted, warn

# UTF-32 comes first because its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_BINARY_SIGNATURES = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"PK\x03\x04", b"\x1f\x8b")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_SAMPLE = 2**16
_LINE = re.compile(r".*\n|.+")
# Nothing in the bytes tells one single-byte code page from another.
_GUESS = "cp1252"
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_CONTEXT = 15


class Decoded(NamedTuple):
    """A file's text, and whether its encoding was a guess."""

    text: str
    guessed: bool


class BinaryFileError(DataFileError):
    """The bytes are not text in any encoding."""

    def __init__(self) -> None:
        super().__init__(
            "it is a binary file, not text; save it as CSV, JSON Lines, Parquet or xlsx."
        )


def read_text(content: bytes, encoding: str | None, name: str) -> str:
    """Return the text of the one file `name`, with a warning if its encoding was a guess."""
    decoded = decode(content, encoding)
    warn_of_guesses({name: decoded})
    return decoded.text


def warn_of_guesses(files: dict[str, Decoded]) -> None:
    """Show a piece as it was read, by which the user can tell whether the guess was right."""
    if names := [name for name, decoded in files.items() if decoded.guessed]:
        text = files[names[0]].text
        place = next(_NOT_ASCII.finditer(text)).start()
        piece = text[max(place - _CONTEXT, 0) : place + _CONTEXT]
        warn(
            f"The text of {listed(list(map(quoted, names)), 3)} is not UTF-8, and was read as "
            f"Windows-1252, which gives {quoted(piece)}. Confirm that with --encoding {_GUESS}, "
            "or name another, such as cp1250."
        )


def decode(content: bytes, encoding: str | None = None) -> Decoded:
    """Return the text, with every line ending as a line feed and no byte-order mark."""
    if content.startswith(_BINARY_SIGNATURES):
        raise BinaryFileError
    named, encoding = bool(encoding), encoding or _detect_encoding(content)
    try:
        text = content.decode(encoding)
    except LookupError:
        raise DataFileError(
            f"--encoding {encoding} is not known; try utf-8, utf-16, cp1252 or shift_jis."
        ) from None
    except UnicodeDecodeError as error:
        _refuse_binary(content[:_SAMPLE].decode(encoding, "replace"))
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise DataFileError(
            f"line {line} is not valid {encoding}; save the file as UTF-8, or name its encoding "
            "with --encoding (such as cp1251, shift_jis or gb18030)."
        ) from None
    _refuse_binary(text[:_SAMPLE])
    # Joined files have a mark at each join, and DOS tools end a file with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    text = re.sub(r"\r\r?\n|\r", "\n", text) if "\r" in text else text
    check_rows(text.count("\n"))
    return Decoded(text, guessed=encoding == _GUESS and not named)


def lines_of(text: str) -> Iterator[str]:
    """Split at line feeds alone: `str.splitlines` also splits at characters found inside texts."""
    return (match[0] for match in _LINE.finditer(text))


def _detect_encoding(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    sample = content[:_SAMPLE]
    even_zeros, odd_zeros = sample[::2].count(0), sample[1::2].count(0)
    if max(even_zeros, odd_zeros) > max(2, len(sample) / 50, 5 * min(even_zeros, odd_zeros)):
        return "utf-16-be" if even_zeros > odd_zeros else "utf-16-le"
    try:
        content.decode("utf-8")
    except UnicodeDecodeError:
        if _looks_western(content):
            return _GUESS
    return "utf-8"


def _looks_western(content: bytes) -> bool:
    """Tell Windows-1252, whose accents stand among ASCII letters, from other encodings."""
    high = len(content) - len(content.decode("ascii", "ignore"))
    valid_utf8 = len(content.decode("utf-8", "ignore").encode()) - (len(content) - high)
    in_runs = sum(run.end() - run.start() for run in re.finditer(rb"[\x80-\xff]{3,}", content))
    return valid_utf8 <= high / 2 and in_runs <= high / 3


def _refuse_binary(sample: str) -> None:
    if len(_CONTROL.findall(sample)) > max(2, len(sample) / 50):
        raise BinaryFileError
