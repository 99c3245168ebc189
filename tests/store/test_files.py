import os
import secrets
from datetime import timedelta

import pytest

from lastgood.errors import InputError
from lastgood.store.files import FileStore


@pytest.fixture(params=["a folder [1]", "memory://"])
def store(request, tmp_path):
    return FileStore(f"{request.param}{secrets.token_hex(4)}", tmp_path, tmp_path)


def test_entry_appears_only_when_it_is_whole(store):
    with store.writing("builds/one") as file:
        file.write(b"half")
        with pytest.raises(FileNotFoundError):
            store.read("builds/one")
    assert store.read("builds/one") == b"half"


def test_failed_write_leaves_the_entry_as_it_was(store):
    def fail():
        with store.writing("one") as file:
            file.write(b"new")
            raise OSError("no room")

    store.write("one", b"old")
    with pytest.raises(OSError, match="no room"):
        fail()
    assert store.read("one") == b"old"


def test_removing_a_prefix_spares_its_neighbours(store):
    for key in ("runs/1/test.log", "runs/10/test.log"):
        store.write(key, b"log")
    for _ in range(2):
        store.remove("runs/1")
    assert store.read("runs/10/test.log") == b"log"
    with pytest.raises(FileNotFoundError):
        store.read("runs/1/test.log")


def test_only_old_files_that_nothing_needs_are_swept_up(tmp_path):
    store = FileStore(None, tmp_path, tmp_path)
    for name in ("old.tar", "old.tar.1.part", "old-orphan.tar", "new.tar.1.part"):
        store.write(f"builds/{name}", b"")
    for path in (tmp_path / "store/builds").glob("old*"):
        os.utime(path, (0, 0))
    store.remove_abandoned("builds", {"builds/old.tar"}, timedelta(days=1))
    assert sorted(path.name for path in (tmp_path / "store/builds").iterdir()) == ["new.tar.1.part", "old.tar"]


def test_unknown_kind_of_store_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"store\.url"):
        FileStore("s4://bucket", tmp_path, tmp_path)
