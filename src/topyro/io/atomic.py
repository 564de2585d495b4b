"""Writing a file so that it is either whole or untouched."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import SoftFileLock, Timeout

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SECONDS_TO_WAIT = 60


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream that takes the place of `path` only if the block ends without an error."""
    target = Path(path).resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        with naming(path), partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(path)
        raise
    finally:
        if partial.exists():
            partial.unlink()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Take turns with other processes that read `path`, change it and write it back."""
    target = path.resolve()
    # Unlike the system's locks, this one leaves no file behind.
    lock = SoftFileLock(target.with_name(f".{target.name[:100]}.lock"), _SECONDS_TO_WAIT)
    try:
        with lock:
            yield
    except Timeout:
        advice = f"Another command is changing it. If none is running, delete {lock.lock_file}"
        raise TimeoutError(errno.ETIMEDOUT, advice, str(path)) from None


@contextmanager
def naming(destination: str | os.PathLike[str]) -> Iterator[None]:
    """Name what was being written when the disk filled, which the system's error does not."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and error.filename is None:
            error.filename = str(destination)
        raise
