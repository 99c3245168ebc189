import os
import sys
from contextlib import ExitStack

import pytest

from lastgood.config.profiles.scripts import environments

MEGABYTE = 10**6


@pytest.fixture
def use(monkeypatch, tmp_path):
    """Uses the environment of that name, until `use.end()`."""
    for name, value in {"PYTHON": sys.executable, "LASTGOOD_CACHE": tmp_path, "ENVIRONMENTS_GB": 0.0025}.items():
        monkeypatch.setenv(name, str(value))

    def use(name):
        return environments.cached_environment([name], lambda new: (new.folder / "big").write_bytes(bytes(MEGABYTE)))

    with ExitStack() as locks:
        monkeypatch.setattr(environments, "_in_use", locks)
        use.end = locks.close
        yield use


def test_environments_unused_for_longest_make_room_unless_they_are_in_use(use):
    folders = {name: use(name).folder for name in ("busy", "used again", "stale", "recent")}
    use.end()
    for name in ("busy", "used again"):
        use(name)
        use.end()
    use("busy")
    for age, name in enumerate(("recent", "stale", "busy"), start=1):
        os.utime(folders[name] / "pins.json", (0, 1000 / age))
    use("new")
    assert {name for name, folder in folders.items() if folder.exists()} == {"busy", "used again", "recent"}


def test_environment_made_through_a_passing_link_knows_only_its_lasting_place(use, monkeypatch, tmp_path):
    (tmp_path / "control").mkdir()
    (tmp_path / "control/environments").symlink_to(tmp_path / "environments")
    monkeypatch.setenv("LASTGOOD_CACHE", str(tmp_path / "control"))
    assert use("first").folder.parent == tmp_path / "environments"
