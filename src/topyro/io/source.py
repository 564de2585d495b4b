"""A file's bytes, unpacked if they are compressed, and its lines of text."""

import bz2
import gzip
import io
import lzma
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import filterfalse
from pathlib import Path, PurePath
from typing import IO, Any

import chardet

from topyro.io.atomic import naming
from topyro.io.problems import DataFileError, check_bytes, listed, quoted, warn

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_BINARY = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"PK\x03\x04", b"\x1f\x8b")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_BLOCK = 2**16
_PAGE = 2**12
_WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]{1,20}")
# On small files, chardet finds Czech in "naïve" and Russian in Italian by up to this factor.
_ODDS_FOR_WINDOWS_1252 = 2.5
_NO_EVIDENCE = 0.01
_SAVE_IT = "save the file as UTF-8"
_NAME_IT = "or name its encoding with --encoding (such as cp1251 or gb18030)."

# A code page that was detected, and some words as they were read in it.
Guess = tuple[str, list[str]]


class BinaryFileError(DataFileError):
    """The bytes are not text in any encoding."""


@contextmanager
def opened(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """Yield content that can be read again, and its suffix: ".csv" for "NEWS.CSV.gz"."""
    suffix = PurePath(re.sub(r"\.(gz|bz2|xz|zip)$", "", path.name.lower())).suffix
    with ExitStack() as stack:
        stream = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        if str(path) == "-" or not stream.seekable():
            stream = stack.enter_context(_copied(stream))
        start = peek(stream, 10)
        try:
            for signature, unpack in _UNPACKERS.items():
                if re.match(signature, start):
                    stream = stack.enter_context(_copied(unpack(stream)))
            if start.startswith(b"PK\x03\x04"):
                archive = zipfile.ZipFile(stream)
                check_bytes(sum(member.file_size for member in archive.infolist()))
                if "xl/workbook.xml" not in archive.namelist():
                    stream = stack.enter_context(_copied(archive.open(name := _only_file(archive))))
                    suffix = PurePath(name).suffix.lower()
        except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.error) as e:
            if isinstance(e, OSError) and e.filename:
                raise
            raise DataFileError(f"it cannot be unpacked ({e}); it may be cut short.") from e
        yield stream, suffix


def peek(stream: IO[bytes], size: int) -> bytes:
    stream.seek(0)
    start = stream.read(size)
    stream.seek(0)
    return start


@contextmanager
def _copied(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(2**23) as copy:
        while block := stream.read(_BLOCK):
            check_bytes(copy.tell() + len(block))
            with naming("the folder for temporary files (TMPDIR)"):
                copy.write(block)
        yield copy


def _only_file(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if re.search(r"(^|/)[^./][^/]*$", name)]
    if len(names) != 1:
        raise DataFileError(
            f"it is an archive of {len(names)} files, and not an xlsx workbook; "
            "unpack it, or save it as CSV or xlsx."
        )
    return names[0]


class Text:
    """A file's lines, each ended by a line feed alone. Every iteration starts from the top.

    Attributes:
        guess: If a legacy code page was detected, its name and some words as they were read.
    """

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        self.guess: Guess | None = None
        start = peek(stream, _BLOCK)
        sample = b"" if encoding else _beyond_ascii(stream)
        encoding = encoding or _detected(sample)
        try:
            self._file = io.TextIOWrapper(stream, encoding or "latin-1", newline="")
        except LookupError:
            raise DataFileError(
                f"--encoding {encoding} is not known; try utf-8, utf-16, cp1252 or shift_jis."
            ) from None
        head = start.decode(self._file.encoding, "replace")
        if start.startswith(_BINARY) or len(_CONTROL.findall(head)) > max(2, len(head) / 50):
            raise BinaryFileError(
                "it is a binary file, not text; save it as CSV, JSON Lines, Parquet or xlsx."
            )
        if encoding is None:
            raise DataFileError(f"its encoding cannot be told; {_SAVE_IT}", _NAME_IT)
        if sample and not encoding.startswith("utf"):
            self.guess = encoding, _unusual_words(sample.decode(encoding, "ignore"))

    def __iter__(self) -> Iterator[str]:
        self._file.seek(0)
        number, previous = 1, ""
        try:
            for line in iter(self._file.readline, ""):
                # Joined files have a mark at each join, and DOS tools end a file with Ctrl-Z.
                text = line.replace("\ufeff", "").removesuffix("\x1a")
                if text and not (line == "\r\n" and previous.endswith("\r")):
                    yield text.rstrip("\r\n") + "\n"
                    number += 1
                previous = line
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                number += error.object[: error.start].count(b"\n")
            raise DataFileError(
                f"line {number} is not valid {self._file.encoding.replace('_', '-')}; {_SAVE_IT}",
                _NAME_IT,
            ) from None


def _beyond_ascii(stream: IO[bytes]) -> bytes:
    """The bytes from where they stop being ASCII, as chardet judges by the first that it gets."""
    while page := stream.read(_PAGE):
        if not page.isascii() or b"\0" in page:
            return page + stream.read(chardet.DEFAULT_MAX_BYTES)
    return b""


def _detected(sample: bytes) -> str | None:
    """chardet's choice among the encodings in use today. No bytes at all are UTF-8."""
    found = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )
    encoding, confidence = found[0]["encoding"], found[0]["confidence"]
    if encoding and encoding.startswith("utf"):
        return encoding
    # UTF-8 with a broken byte further on must stop there, and not be garbled throughout.
    with suppress(UnicodeError):
        next(filterfalse(bytes.isascii, sample.splitlines()), b"").decode()
        return "utf-8"
    western = [each["confidence"] for each in found if each["encoding"] == "cp1252"]
    is_close = western and confidence < max(_ODDS_FOR_WINDOWS_1252 * western[0], _NO_EVIDENCE)
    return "cp1252" if is_close else encoding


def _unusual_words(text: str) -> list[str]:
    """For each character beyond ASCII, the word in which it first stands."""
    words: dict[str, str] = {}
    for word in _WORD.findall(text):
        for character in filterfalse(str.isascii, word):
            words.setdefault(character, word)
    return list(words.values())


def warn_of_guesses(guesses: dict[str, Guess | None]) -> None:
    """Name each code page, with words by which the user can tell whether it is the right one."""
    guessed = {quoted(name): guess for name, guess in guesses.items() if guess}
    for encoding in dict.fromkeys(encoding for encoding, _ in guessed.values()):
        names = [name for name, guess in guessed.items() if guess[0] == encoding]
        words = dict.fromkeys(quoted(word) for name in names for word in guessed[name][1])
        warn(
            f"The text of {listed(names, 3)} is not UTF-8, and was read as "
            f"{encoding.replace('cp', 'Windows-')}, which gives {listed(list(words))}. Confirm "
            f"that with --encoding {encoding}, or name another."
        )
