"""The folder of compiled code: bounded, private, and unharmed by faults."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from topyro.compiling.store import Store

KIB = 1024


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "topyro" / "compiled"


def entries(folder):
    return [file for file in folder.iterdir() if file.name != "ledger"]


def test_it_stays_within_its_size_and_keeps_what_is_used(folder):
    store = Store(folder, 400 * KIB)
    store.put("used", b"often")
    for number in range(200):
        store.put(str(number), bytes(97 * number))
        assert store.get("used") == b"often"
        assert store.get(str(number)) == bytes(97 * number)
        assert sum(file.stat().st_size for file in folder.iterdir()) <= 400 * KIB
    assert store.get("0") is None
    store.put("too large", bytes(401 * KIB))
    assert (store.get("too large"), store.get("used")) == (None, b"often")


@pytest.mark.parametrize("n_entries", [40, 400])
def test_a_write_looks_at_few_entries_however_many_there_are(n_entries, folder, monkeypatch):
    seen, iterdir = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda path: [seen.append(f) or f for f in iterdir(path)])
    for number in range(3 * n_entries):
        Store(folder, n_entries * 4 * KIB).put(str(number), b"x")
    assert 0 < len(seen) < 4 * 3 * n_entries


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"?", lambda b: b + b"\0"]
)
def test_a_damaged_entry_is_a_miss_and_is_written_again(damage, folder):
    store = Store(folder, 400 * KIB)
    store.put("key", b"value")
    (file,) = entries(folder)
    file.write_bytes(damage(file.read_bytes()))
    assert store.get("key") is None
    store.put("key", b"value")
    assert store.get("key") == b"value"


def test_what_killed_writers_and_older_versions_left_goes_in_time(folder):
    store = Store(folder, 100 * KIB)
    assert store.usable()
    for name in ("1234.part", "jit_f-cache"):
        (folder / name).write_bytes(bytes(60 * KIB))
    for number in range(30):
        store.put(str(number), b"x")
        assert store.get(str(number)) == b"x"
    assert max(file.stat().st_size for file in folder.iterdir()) < KIB


def test_a_full_disk_leaves_nothing_behind_and_a_deleted_folder_comes_back(folder, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store = Store(folder, 400 * KIB)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        store.put("key", b"value")
    assert (store.get("key"), entries(folder)) == (None, [])
    shutil.rmtree(folder.parent)
    store.put("key", b"value")
    assert store.get("key") == b"value"


def test_writers_side_by_side_never_read_a_wrong_value(folder):
    def work(worker):
        store, found = Store(folder, 200 * KIB), []
        for step in range(100):
            number = (7 * worker + step) % 30
            store.put(str(number), bytes([number]) * 9000)
            found.append(store.get(str(number)))
            assert found[-1] in (None, bytes([number]) * 9000)
        return any(found)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_it_is_used_only_where_it_is_private(folder, tmp_path):
    store = Store(folder, 400 * KIB)
    store.put("key", b"value")
    assert [path.stat().st_mode & 0o077 for path in (folder, *entries(folder))] == [0, 0]
    for shared in (folder, folder.parent):
        shared.chmod(0o777)
        store.put("other", b"value")
        assert (store.get("key"), len(entries(folder))) == (None, 1)
        shared.chmod(0o700)
    assert store.get("key") == b"value"
    entries(folder)[0].chmod(0o666)
    assert store.get("key") is None
    (tmp_path / "file").touch()
    assert not Store(tmp_path / "file" / "topyro" / "compiled", KIB).usable()
