"""The container: an uncompressed zip file of one JSON document and numbered .npy arrays.

Nothing is compressed, so a file can never ask for more memory than a multiple of its own size.
"""

import io
import json
import math
import os
import sys
import zipfile
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from topyro.storage.migrations import FORMAT_VERSION, upgrade
from topyro.storage.problems import ModelFileError, require
from topyro.version import __version__

ARRAY_KINDS = "biufSU"
MAX_JSON_BYTES = 128 * 2**20

# A model has a few dozen objects, about a dozen levels deep.
_MOST_OBJECTS, _DEEPEST = 10_000, 64
_MANIFEST = "topyro.json"
_NAME_OFFSET = 30  # of the first member's name in a zip file


def write_archive(stream: BinaryIO, content: dict[str, Any], arrays: list[np.ndarray]) -> None:
    """Write `content`, which refers to each of `arrays` by its index."""
    manifest = {"format_version": FORMAT_VERSION, "written_by": __version__} | content
    text = json.dumps(manifest, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # For a lone surrogate, Python's escape is also JSON's.
    encoded = text.encode("utf-8", "backslashreplace")
    if len(encoded) > MAX_JSON_BYTES:
        raise ValueError(
            f"The model's words and settings take {len(encoded):,} bytes, past the limit of "
            f"{MAX_JSON_BYTES:,} for a saved model. Prune rare words."
        )
    with zipfile.ZipFile(stream, "w") as archive:
        # A bare ZipInfo has a fixed date, so equal models give equal files.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), encoded)
        for index, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(_array_name(index)), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


class Archive:
    """An open model file. `manifest` is its upgraded JSON, and `size` its length in bytes."""

    def __init__(self, stream: BinaryIO) -> None:
        self._zip = _open_zip(stream)
        self.size = stream.seek(0, os.SEEK_END)
        self._unread = {member.filename: member for member in self._zip.infolist()}
        _check_sizes(self._zip.infolist(), self.size)
        if self._unread[_MANIFEST].file_size > MAX_JSON_BYTES:
            raise ModelFileError(f"its JSON is past the limit of {MAX_JSON_BYTES:,} bytes.")
        manifest = json.loads(self._take(_MANIFEST))
        version = manifest["format_version"]
        require(type(version) is int and version >= 1, "its format version is no whole number")
        if version > FORMAT_VERSION:
            raise ModelFileError(
                f"it has format version {version}, and topyro {__version__} reads up to version "
                f"{FORMAT_VERSION}. Upgrade topyro."
            )
        _check_nesting(manifest)
        self.manifest = upgrade(manifest)

    def array(self, index: int) -> np.ndarray:
        """Read an array, after checking its header against the bytes that are there."""
        content = self._take(_array_name(index))
        stream = io.BytesIO(content)
        require(npy.read_magic(stream) == (1, 0), "an array is not in .npy format 1.0")
        shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
        require(dtype.kind in ARRAY_KINDS and dtype.itemsize, "an array is not of numbers or text")
        fits = math.prod(shape) * dtype.itemsize == len(content) - stream.tell()
        require(fits and min(shape, default=0) >= 0, "an array's shape does not match its size")
        values = np.frombuffer(content, dtype, offset=stream.tell()).astype(dtype.newbyteorder("="))
        if dtype.kind == "U":
            require(values.view(np.uint32).max(initial=0) <= sys.maxunicode, "text is not Unicode")
        return values.reshape(shape, order="F" if fortran_order else "C")

    def _take(self, name: str) -> bytes:
        """Each member can be read once, so that references cannot multiply it."""
        require(name in self._unread, f"{name} is missing, or is used twice")
        return self._zip.read(self._unread.pop(name))


def _array_name(index: int) -> str:
    return f"arrays/{index:d}.npy"


def _open_zip(stream: BinaryIO) -> zipfile.ZipFile:
    start = stream.read(_NAME_OFFSET + len(_MANIFEST))
    if not start:
        raise ModelFileError("it is empty.")
    if start.startswith(b"PK\x03\x04"):
        try:
            archive = zipfile.ZipFile(stream)
        except zipfile.BadZipFile:
            if _MANIFEST.encode().startswith(start[_NAME_OFFSET:]):
                raise ModelFileError("it is cut short or damaged. Copy or save it again.") from None
        else:
            if _MANIFEST in archive.namelist():
                return archive
    raise ModelFileError("it is not a topyro model, as `save` and `topyro fit` write them.")


def _check_nesting(manifest: dict[str, Any]) -> None:
    """An upgrade adds fields to each object, and walks again what some of them hold."""
    level: list[Any] = [manifest]
    n_objects = 0
    for _ in range(_DEEPEST):
        n_objects += sum(isinstance(each, dict) and "class" in each for each in level)
        inner = (x for each in level for x in (each.values() if isinstance(each, dict) else each))
        level = [each for each in inner if isinstance(each, dict | list)]
    require(not level, f"its JSON is nested over {_DEEPEST} deep")
    require(n_objects <= _MOST_OBJECTS, f"it has over {_MOST_OBJECTS:,} objects")


def _check_sizes(members: list[zipfile.ZipInfo], file_size: int) -> None:
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ModelFileError(
            "its contents are compressed, which topyro never does, and could be of any size. "
            "Use the file as it was saved."
        )
    claimed = sum(max(member.file_size, member.compress_size) for member in members)
    require(claimed <= file_size, f"it claims to hold {claimed:,} bytes in {file_size:,}")
