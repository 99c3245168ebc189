"""Virtual environments, kept on each machine under the pins that they were made from."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from .commands import NoEvidenceError, Word, call, output_of, path_in, setting

# A shared lock on each environment that this process uses, held until it ends.
_in_use = ExitStack()


@dataclass(frozen=True)
class Environment:
    folder: Path
    # The code under test. It is found before any installed package, and never installed here.
    paths: tuple[Path, ...] = ()
    # For a torch that was built against these packages' libraries, and not against the machine's.
    own_libraries_first: bool = False

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    def with_paths(self, *paths: Path) -> Environment:
        return replace(self, paths=(*self.paths, *paths))

    def variables(self) -> dict[str, str]:
        # Wheels put Intel's and NVIDIA's runtimes here, where a torch from outside would not look.
        libraries: list[Word] = [self.folder / "lib", *self.folder.glob("lib/*/site-packages/nvidia/*/lib")]
        libraries.insert(len(libraries) if self.own_libraries_first else 0, setting("LD_LIBRARY_PATH"))
        return os.environ | {
            "VIRTUAL_ENV": str(self.folder),
            "PATH": search_path(self.python.parent, setting("PATH")),
            "LD_LIBRARY_PATH": search_path(*libraries),
            "PYTHONPATH": search_path(*self.paths),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }

    def install(self, *arguments: Word, cwd: Path | None = None) -> None:
        call(base_python(), "-m", "pip", "--python", self.python, "install", *arguments, cwd=cwd, env=self.variables())

    def status_of(self, code: str) -> int:
        """Run some Python silently, away from any checkout."""
        command: list[Word] = [self.python, "-c", code]
        return subprocess.run(command, cwd=self.folder, env=self.variables(), capture_output=True).returncode


def search_path(*entries: Word) -> str:
    return os.pathsep.join(str(entry) for entry in entries if entry)


def base_python() -> str:
    """By its full path, since an environment's own python comes first on PATH."""
    if found := shutil.which(setting("PYTHON")):
        return str(Path(found).absolute())
    raise NoEvidenceError(f"there is no {setting('PYTHON')} on this machine. Set PYTHON in the profile's settings")


def lasting_folder(name: str) -> Path:
    """A control's cache links to it and is then deleted, so what is installed must not know the way through there."""
    folder = (path_in("LASTGOOD_CACHE") / name).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached_environment(pins: Sequence[str], fill: Callable[[Environment], None]) -> Environment:
    """The environment for these pins. `fill` installs its packages, once, while other slots wait."""
    key = json.dumps([output_of(base_python(), "-VV"), *pins], indent=1)
    folder = lasting_folder("environments") / hashlib.sha256(key.encode()).hexdigest()[:16]
    environment, finished = Environment(folder), folder / "pins.json"
    fcntl.flock(_in_use.enter_context(folder.with_suffix(".use").open("w")), fcntl.LOCK_SH)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            evict(folder.parent)
            shutil.rmtree(folder, ignore_errors=True)
            try:
                call(base_python(), "-m", "venv", "--without-pip", folder)
                fill(environment)
            except subprocess.CalledProcessError as error:
                raise NoEvidenceError("the packages that this pair asks for could not be installed") from error
        # Its time is that of the last use.
        finished.write_text(key, encoding="utf-8")
    return environment


def cached_packages(*requirements: str) -> Environment:
    return cached_environment(requirements, lambda new: new.install(*requirements))


def evict(environments: Path) -> None:
    """Delete those unused for longest, until the others fit in ENVIRONMENTS_GB. Those in use stay, and do not count."""
    room = float(setting("ENVIRONMENTS_GB") or "inf") * 10**9
    with ExitStack() as locks:
        idle = []
        for folder in filter(Path.is_dir, environments.iterdir()):
            with suppress(BlockingIOError):
                lock = locks.enter_context(folder.with_suffix(".use").open("w"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                finished = folder / "pins.json"
                idle.append((finished.stat().st_mtime if finished.exists() else 0, folder))
        for _, folder in sorted(idle, reverse=True):
            room -= sum(Path(place, name).lstat().st_size for place, _, names in os.walk(folder) for name in names)
            if room < 0:
                # First, so that one that is half deleted is never taken for finished.
                (folder / "pins.json").unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
