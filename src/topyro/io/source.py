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
from contextlib import ExitStack, contextmanager
from math import inf
from pathlib import Path, PurePath
from typing import IO, Any

from charset_normalizer import from_bytes

from topyro.io.atomic import naming
from topyro.io.limits import check_bytes
from topyro.io.problems import DataFileError, listed, quoted, warn

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
# In order of preference, each with the most disorder that its text may show. Nothing in the bytes
# tells one single-byte code page from another, so only the commonest is offered.
_CERTAIN = {"utf_32": inf, "utf_16": inf, "utf_8": 2.5}
_ENCODINGS = _CERTAIN | {"cp1252": 0.6, "utf_16_le": 0.5, "utf_16_be": 0.5}
# The first line that is not ASCII, in whole characters of any of those encodings.
_SAMPLE = re.compile(
    rb"(?s)(?:[\0-\x7f]{4})*+((?:[^\n]{4}){0,99}+(?:....)*?..[^\xd8-\xdb][\0-\x7f]|.*)"
)
_BINARY = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"PK\x03\x04", b"\x1f\x8b")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_BLOCK = 2**16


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
        guess: If the encoding was a guess, its name and a piece of the text as it was read.
    """

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        start, self.guess = peek(stream, _BLOCK), None
        if not encoding:
            sample = _sample(stream)
            matches = from_bytes(sample, cp_isolation=list(_ENCODINGS), threshold=inf)
            fitting = {m.encoding for m in matches if m.chaos <= _ENCODINGS[m.encoding]}
            encoding = next((name for name in _ENCODINGS if name in fitting), "utf_8")
            if encoding not in _CERTAIN:
                piece = re.search(r".{0,15}[^\0-\x7f].{0,15}|.*$", sample.decode(encoding))
                self.guess = encoding, piece[0] if piece else ""
        try:
            self._file = io.TextIOWrapper(stream, encoding, newline="")
        except LookupError:
            raise DataFileError(
                f"--encoding {encoding} is not known; try utf-8, utf-16, cp1252 or shift_jis."
            ) from None
        head = start.decode(encoding, "replace")
        if start.startswith(_BINARY) or len(_CONTROL.findall(head)) > max(2, len(head) / 50):
            raise BinaryFileError(
                "it is a binary file, not text; save it as CSV, JSON Lines, Parquet or xlsx."
            )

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
                f"line {number} is not valid {self._file.encoding.replace('_', '-')}; save the "
                "file as UTF-8",
                "or name its encoding with --encoding (such as cp1251 or gb18030).",
            ) from None


def _sample(stream: IO[bytes]) -> bytes:
    block = b""
    while block.isascii() and (more := stream.read(_BLOCK)):
        block = block[-_BLOCK:] + more
    match = _SAMPLE.match(block := block + stream.read(_BLOCK))
    return block[max(match.start(1) - 200, 0) : match.end()] if match else block


def warn_of_guesses(guesses: dict[str, tuple[str, str] | None]) -> None:
    """Show a piece as it was read, by which the user can tell whether the guess was right."""
    if guessed := {quoted(name): guess for name, guess in guesses.items() if guess}:
        encoding, piece = next(iter(guessed.values()))
        warn(
            f"The text of {listed(list(guessed), 3)} is not UTF-8, and was read as "
            f"{encoding.replace('cp', 'Windows-')}, which gives {quoted(piece)}. Confirm that "
            f"with --encoding {encoding}, or name another, such as cp1250."
        )
