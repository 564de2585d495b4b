"""From passages to vectors, by a pretrained encoder or by the user's own.

Nothing is imported or downloaded until an encoder is opened, and code that comes with a pretrained
one is never run. A name that a model file gave is looked for on this machine alone.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from tqdm import tqdm

from topyro.exceptions import spelled

# Both are small enough for a laptop's CPU, and under the Apache 2.0 licence.
NAMED_ENCODERS = {
    "english": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
MOST_DIMENSIONS = 4096

_SAMPLE = ("We waited an hour for cold soup.", "Où est la gare ? 谢谢, 42")
# As a share of a vector's length. It allows for another device's arithmetic.
_TOLERANCE = 0.02
_LARGEST = 1e25
_BATCH = 256
_REMEMBERED_BYTES = 1 << 27
# Earlier versions run the code in a local folder without being asked to.
_OLDEST_SAFE_VERSION = 6
_INSTALL = 'Install it with: pip install "topyro[encoder]"'

Encode = Callable[[list[str]], Any]


@runtime_checkable
class HasEncode(Protocol):
    """An object such as a `SentenceTransformer`."""

    def encode(self, texts: list[str], /) -> Any: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class EncoderRecord:
    """What a model keeps of its encoder.

    Attributes:
        name: Its name on the Hugging Face Hub, or its folder. None for the user's own.
        revision: Its commit on the Hub, if it came from there.
        sample_vectors: What it gives for two fixed texts, by which it is known again.
    """

    name: str | None
    revision: str | None
    sample_vectors: np.ndarray


class RecordedName(str):
    """A name that came from a model file and not from the user, so it downloads nothing."""


@dataclass(eq=False)
class _Opened:
    source: Any
    encode: Encode
    record: EncoderRecord
    remembered: dict[str, bytes] = field(default_factory=dict)


# The folds of a search each have an encoder, and share what the latest has encoded.
_latest: list[_Opened] = []


class TextEncoder:
    """An encoder that opens on first use, checks its vectors, and encodes no passage twice.

    Args:
        source: A name or a folder, an object with `encode`, or a function.
        expected: The record of a fit, whose vectors it must give.
    """

    verbose = False

    def __init__(self, source: Any, expected: EncoderRecord | None = None) -> None:
        self._may_download = not isinstance(source, RecordedName)
        if isinstance(source, str | os.PathLike):
            source = _full_name(source) if self._may_download else str(source)
        elif isinstance(source, type) or not (isinstance(source, HasEncode) or callable(source)):
            raise TypeError(
                "encoder must be a sentence-transformers name or folder, an object with encode, "
                f"or a function from texts to vectors, not {type(source).__name__}."
            )
        self._source, self._expected = source, expected

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_opened"}

    def open(self) -> EncoderRecord:
        """Its record. Whatever is wrong with it is found here, before any long work."""
        return self._opened.record

    def __call__(self, passages: list[str]) -> np.ndarray:
        """The vectors of distinct `passages`."""
        opened, width = self._opened, self.open().sample_vectors.shape[1]
        vectors, new = np.empty((len(passages), width), np.float32), []
        for row, passage in enumerate(passages):
            if (known := opened.remembered.get(passage)) is None:
                new.append(row)
            else:
                vectors[row] = np.frombuffer(known, np.float32)
        # A batch is padded to its longest text.
        new.sort(key=lambda row: -len(passages[row]))
        with tqdm(desc="encoding", total=len(new), disable=not (self.verbose and new)) as bar:
            for start in range(0, len(new), _BATCH):
                rows = new[start : start + _BATCH]
                texts = [passages[row] for row in rows]
                vectors[rows] = _encoded(opened.encode, texts, width)
                if 4 * width * len(opened.remembered) < _REMEMBERED_BYTES:
                    opened.remembered.update(zip(texts, map(bytes, vectors[rows]), strict=True))
                bar.update(len(rows))
        return vectors

    @cached_property
    def _opened(self) -> _Opened:
        source, expected = self._source, self._expected
        name = source if isinstance(source, str) else None
        revision = expected.revision if expected and expected.name == name else None
        same = [o for o in _latest if o.source is source or (name and o.record.name == name)]
        if name is None:
            encode = source.encode if isinstance(source, HasEncode) else source
        elif same and same[0].record.revision and revision in (None, same[0].record.revision):
            encode, revision = same[0].encode, same[0].record.revision
        else:
            encode, revision = _pretrained(name, revision, self._may_download)
        sample = _encoded(encode, list(_SAMPLE))
        if expected and not _are_alike(sample, expected.sample_vectors):
            raise ValueError(_mismatch(sample, expected))
        record = EncoderRecord(name=name, revision=revision, sample_vectors=sample)
        opened = _Opened(source, encode, record)
        if same and np.array_equal(sample, same[0].record.sample_vectors):
            opened.remembered = same[0].remembered
        _latest[:] = [opened]
        self._expected = record
        return opened


def checked_vectors(given: Any, n_rows: int, width: int | None, name: str) -> np.ndarray:
    """`given` as finite float32 rows. `name` is what a message calls it."""
    try:
        vectors = np.asarray(given)
        # A DataFrame's column of vectors, or a table of nullable numbers.
        vectors = np.array(vectors.tolist()) if vectors.dtype == object else vectors
    except (TypeError, ValueError, RuntimeError):
        vectors = np.array(None)
    if vectors.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be a dense table of numbers, with a row for each text.")
    if vectors.ndim != 2 or len(vectors) != n_rows:
        raise ValueError(
            f"{name} has shape {vectors.shape}, but needs one row for each of {n_rows:,} texts."
        )
    if width is not None and vectors.shape[1] != width:
        raise ValueError(
            f"{name} has {vectors.shape[1]} dimensions, where {width} are expected. Use the same "
            "encoder throughout."
        )
    if not 2 <= vectors.shape[1] <= MOST_DIMENSIONS:
        raise ValueError(
            f"{name} has {vectors.shape[1]:,} dimensions, and may have 2 to {MOST_DIMENSIONS:,}."
        )
    sizes = np.maximum(vectors.max(axis=1).astype(float), -vectors.min(axis=1).astype(float))
    if np.ma.is_masked(given):
        sizes[given.mask.any(axis=1)] = np.nan
    if not (is_finite := np.isfinite(sizes)).all():
        raise ValueError(f"{name} holds NaN or infinity, first in row {is_finite.argmin()}.")
    if (is_extreme := (sizes > _LARGEST) | ((sizes > 0) & (sizes < 1 / _LARGEST))).any():
        row = is_extreme.argmax()
        raise ValueError(
            f"{name} has numbers of size {sizes[row]:.0e} in row {row}, too far from 1 for single "
            "precision. Rescale them: only a vector's direction counts."
        )
    return vectors.astype(np.float32, copy=False)


def _encoded(encode: Encode, texts: list[str], width: int | None = None) -> np.ndarray:
    # A cut-off emoji leaves half a surrogate pair, which pretrained tokenisers refuse.
    texts = [text.encode(errors="replace").decode() for text in texts]
    return checked_vectors(encode(texts), len(texts), width, "The encoder's output").copy()


def _are_alike(found: np.ndarray, expected: np.ndarray) -> bool:
    if found.shape != expected.shape:
        return False
    return bool(np.linalg.norm(found - expected) <= _TOLERANCE * np.linalg.norm(expected))


def _mismatch(found: np.ndarray, expected: EncoderRecord) -> str:
    ours, theirs = found.shape[1], expected.sample_vectors.shape[1]
    widths = "" if ours == theirs else f", with {ours} dimensions for {theirs}"
    which = "your own" if expected.name is None else repr(expected.name)
    which += f" at revision {expected.revision!r}" if expected.revision else ""
    return f"This encoder gives other vectors{widths}. The model was fitted with {which}."


def _full_name(source: str | os.PathLike[str]) -> str:
    name = os.fspath(source)
    if isinstance(source, str) and name in NAMED_ENCODERS:
        return NAMED_ENCODERS[name]
    if name and (folder := Path(name).expanduser()).is_dir():
        return str(folder.resolve())
    if not isinstance(source, str) or not name or name[0] in "./~" or name.count("/") > 1:
        raise ValueError(f"The encoder {name!r} is neither a folder nor the name of a model.")
    return name


def _pretrained(name: str, revision: str | None, may_download: bool) -> tuple[Encode, str | None]:
    """The model's `encode`, and its commit."""
    try:
        import sentence_transformers
    except ImportError as error:
        raise ImportError(f"An encoder needs sentence-transformers. {_INSTALL}") from error
    if int(sentence_transformers.__version__.split(".")[0]) < _OLDEST_SAFE_VERSION:
        raise ImportError(f"An encoder needs sentence-transformers 6 or newer. {_INSTALL}")
    from transformers.utils import logging

    # A path on a Windows share would reach the network without any download.
    tries = (True, False) if may_download else () if name[:2] in ("\\\\", "//") else (True,)
    had_bars, cause = logging.is_progress_bar_enabled(), None
    for is_local in tries:
        try:
            if is_local and had_bars:
                logging.disable_progress_bar()
            model = sentence_transformers.SentenceTransformer(
                name, revision=revision, local_files_only=is_local, trust_remote_code=False
            )
            return model.encode, revision or _commit([name, f"sentence-transformers/{name}"])
        # The Hub's client, its HTTP library and the readers of weights each have their own errors.
        except Exception as error:
            cause = error
        finally:
            if had_bars:
                logging.enable_progress_bar()
    raise OSError(_not_opened(name, cause, may_download)) from cause


def _not_opened(name: str, cause: Exception | None, may_download: bool) -> str:
    if "trust_remote_code" in str(cause):
        return f"The encoder {name!r} comes with code of its own, which topyro never runs."
    if not may_download:
        how = spelled(f"topyro.load(path, encoder={name!r})", f"--encoder {name!r}")
        return (
            f"The model needs the encoder {name!r}, which is not on this machine. A model file "
            f"downloads nothing by itself. If you trust that name, give it: {how}."
        )
    advice = "" if Path(name).is_dir() else " Check the name and the network, or give a folder."
    first_line = str(cause).strip().partition("\n")[0][:200]
    return f"Cannot open the encoder {name!r}.{advice} The cause: {first_line}"


def _commit(names: Iterable[str]) -> str | None:
    from huggingface_hub import try_to_load_from_cache

    for name in names:
        if Path(name).is_dir():
            break
        for file in ("modules.json", "config.json"):
            if isinstance(path := try_to_load_from_cache(name, file), str):
                return Path(path).parent.name
    return None
