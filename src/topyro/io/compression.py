"""A file's bytes, unpacked if they are compressed."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path, PurePath
from typing import IO

from topyro.io.limits import check_bytes
from topyro.io.problems import DataFileError

ZIP_SIGNATURE = b"PK\x03\x04"
_BZIP2_SIGNATURE = re.compile(rb"BZh[1-9]1AY&SY")
_COMPRESSED_SUFFIXES = {".gz", ".bz2", ".xz", ".zip"}
_CHUNK_BYTES = 2**22


def read_bytes(path: Path) -> tuple[bytes, str]:
    """Return the content, and its suffix in lower case: ".csv" for "NEWS.CSV.gz"."""
    check_bytes(path.stat().st_size)
    with path.open("rb") as stream:
        content = _read_within_limit(stream)
    name = PurePath(path.name.lower())
    suffix = PurePath(name.stem).suffix if name.suffix in _COMPRESSED_SUFFIXES else name.suffix
    packed = io.BytesIO(content)
    try:
        if content.startswith(b"\x1f\x8b"):
            return _read_within_limit(gzip.GzipFile(fileobj=packed)), suffix
        if _BZIP2_SIGNATURE.match(content):
            return _read_within_limit(bz2.BZ2File(packed)), suffix
        if content.startswith(b"\xfd7zXZ\x00"):
            return _read_within_limit(lzma.LZMAFile(packed)), suffix
        if content.startswith(ZIP_SIGNATURE):
            return _unzip(content)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as e:
        raise DataFileError(f"it cannot be unpacked ({e}); it may be damaged or cut short.") from e
    return content, suffix


def _unzip(content: bytes) -> tuple[bytes, str]:
    """Return an archive's only file. A workbook is an archive too, and stays packed."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" in archive.namelist():
            return content, ".xlsx"
        names = [
            name
            for name in archive.namelist()
            if not name.endswith("/") and not PurePath(name).name.startswith(".")
        ]
        if len(names) != 1:
            raise DataFileError(
                f"it is an archive of {len(names)} files, and not an xlsx workbook; "
                "unpack it, or save it as CSV or xlsx."
            )
        with archive.open(names[0]) as member:
            return _read_within_limit(member), PurePath(names[0]).suffix.lower()


def _read_within_limit(stream: IO[bytes] | io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        check_bytes(content.tell() + len(chunk))
        content.write(chunk)
    return content.getvalue()
