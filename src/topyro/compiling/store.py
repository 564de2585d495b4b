"""A private folder of bounded size, which processes share without a lock."""

import hashlib
import math
import os
import uuid
from contextlib import suppress
from pathlib import Path

# The ledger grows by a byte for each block that is written. So its length says how full the folder
# is, and only a write that overfills it has to look at the other entries.
_LEDGER, _BLOCK = "ledger", 4096
_SHARE_LEFT_BY_TRIMMING = 0.75
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Store:
    """Bytes by key, of which the least recently used go first. A fault is only ever a miss.

    It has the interface of JAX's own cache, whose place it takes.
    """

    def __init__(self, folder: Path, max_bytes: float) -> None:
        self._path, self._max_blocks = folder, max_bytes / _BLOCK

    def usable(self) -> bool:
        """Whether this user alone can write the folder. It is made again if it was deleted."""
        try:
            for part in (self._path.parent, self._path):
                part.mkdir(mode=0o700, parents=True, exist_ok=True)
                # The entries are machine code, so nobody else may write them.
                if not _is_private(part.stat()):
                    return False
        except OSError:
            return False
        return os.access(self._path, os.W_OK | os.X_OK)

    def get(self, key: str) -> bytes | None:
        """The value, unless it is missing or damaged."""
        if not self.usable():
            return None
        entry = b""
        with suppress(OSError), self._file(key).open("rb") as file:
            # Whoever can write a folder further up may have swapped ours since it was checked.
            if not _is_private(os.fstat(file.fileno())):
                return None
            entry = file.read()
            os.utime(self._file(key))
        value = entry[_CHECKSUM_BYTES:]
        return value if entry[:_CHECKSUM_BYTES] == _checksum(key, value) else None

    def put(self, key: str, value: bytes) -> None:
        """Keep the value if there is room, in place of any other."""
        entry = _checksum(key, value) + value
        if _blocks(len(entry)) > self._max_blocks or not self.usable():
            return
        unfinished = self._path / f"{uuid.uuid4().hex}.part"
        with suppress(OSError):
            try:
                self._make_room(_blocks(len(entry)))
                unfinished.touch(mode=0o600)
                unfinished.write_bytes(entry)
                unfinished.replace(self._file(key))
            finally:
                unfinished.unlink(missing_ok=True)

    def _file(self, key: str) -> Path:
        return self._path / hashlib.sha256(key.encode()).hexdigest()

    def _make_room(self, n_blocks: int) -> None:
        """Book the blocks before they are written, so that a killed writer's are counted too."""
        with (self._path / _LEDGER).open("ab") as ledger:
            if not 0 < ledger.tell() <= self._max_blocks - n_blocks:
                ledger.truncate(self._trim(_SHARE_LEFT_BY_TRIMMING * self._max_blocks - n_blocks))
            ledger.write(bytes(n_blocks))

    def _trim(self, most_blocks: float) -> int:
        """Delete the oldest files down to this size, and return the size."""
        files = []
        for file in self._path.iterdir():
            with suppress(OSError):  # another process may be trimming too
                if file.name != _LEDGER and file.is_file():
                    status = file.stat()
                    files.append((status.st_mtime_ns, _blocks(status.st_size), file))
        total = sum(size for _, size, _ in files)
        for _, size, file in sorted(files):
            if total <= most_blocks:
                break
            with suppress(OSError):
                file.unlink(missing_ok=True)
                total -= size
        return total


def _is_private(status: os.stat_result) -> bool:
    return os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)


def _blocks(n_bytes: int) -> int:
    return max(math.ceil(n_bytes / _BLOCK), 1)


def _checksum(key: str, value: bytes) -> bytes:
    return hashlib.sha256(key.encode() + value).digest()
