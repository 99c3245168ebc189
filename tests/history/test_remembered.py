from pathlib import Path

import pytest
from diskcache import Cache
from pydantic import TypeAdapter

from lastgood.history.remembered import remembered

TEXT = TypeAdapter(str)


class Touching:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("answer", ["short", "long" * 100_000], ids=["short", "long"])
def test_answer_is_worked_out_once_for_each_question(tmp_path, answer):
    assert remembered(tmp_path, "one", TEXT, lambda: answer) == answer
    assert remembered(tmp_path, "one", TEXT, lambda: "again") == answer
    assert remembered(tmp_path, "other", TEXT, lambda: "its own") == "its own"


def test_entry_that_holds_a_pickle_is_worked_out_again_and_never_unpickled(tmp_path):
    remembered(tmp_path, "one", TEXT, lambda: "first")
    with Cache(tmp_path / "remembered") as cache:
        [key] = cache
        cache.set(key, Touching(tmp_path / "unpickled"))
    assert remembered(tmp_path, "one", TEXT, lambda: "again") == "again"
    assert not (tmp_path / "unpickled").exists()


def test_cache_that_cannot_be_opened_costs_only_time(tmp_path):
    (tmp_path / "remembered").mkdir()
    (tmp_path / "remembered/cache.db").write_text("no database" * 100)
    assert remembered(tmp_path, "one", TEXT, lambda: "answer") == "answer"
