"""Virtual environments, kept on each machine under the pins that they were made from."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .commands import NoEvidenceError, Word, call, output_of, path_in, setting


@dataclass(frozen=True)
class Environment:
    folder: Path
    # The code under test. It is found before any installed package, and never installed here.
    paths: tuple[Path, ...] = ()

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    def with_paths(self, *paths: Path) -> Environment:
        return replace(self, paths=(*self.paths, *paths))

    def variables(self) -> dict[str, str]:
        # Wheels put Intel's and NVIDIA's runtimes here, where a torch from outside would not look.
        libraries = [self.folder / "lib", *self.folder.glob("lib/*/site-packages/nvidia/*/lib")]
        return os.environ | {
            "VIRTUAL_ENV": str(self.folder),
            "PATH": search_path(self.python.parent, setting("PATH")),
            "LD_LIBRARY_PATH": search_path(*libraries, setting("LD_LIBRARY_PATH")),
            "PYTHONPATH": search_path(*self.paths),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }

    def install(self, *arguments: Word, cwd: Path | None = None) -> None:
        call(base_python(), "-m", "pip", "--python", self.python, "install", *arguments, cwd=cwd, env=self.variables())

    def run(self, *arguments: Word, cwd: Path | None = None) -> int:
        return subprocess.run([self.python, *arguments], cwd=cwd, env=self.variables()).returncode


def search_path(*entries: Word) -> str:
    return os.pathsep.join(str(entry) for entry in entries if entry)


def base_python() -> str:
    """By its full path, since an environment's own python comes first on PATH."""
    if found := shutil.which(setting("PYTHON")):
        return found
    raise NoEvidenceError(f"there is no {setting('PYTHON')} on this machine. Set PYTHON in the profile's settings")


def cached_environment(pins: Sequence[str], fill: Callable[[Environment], None]) -> Environment:
    """The environment for these pins. `fill` installs its packages, once, while other slots wait."""
    key = json.dumps([output_of(base_python(), "-VV"), *pins], indent=1)
    folder = path_in("LASTGOOD_CACHE") / "environments" / hashlib.sha256(key.encode()).hexdigest()[:16]
    environment, finished = Environment(folder), folder / "pins.json"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            try:
                call(base_python(), "-m", "venv", "--without-pip", folder)
                fill(environment)
            except subprocess.CalledProcessError as error:
                raise NoEvidenceError("the packages that this pair asks for could not be installed") from error
            finished.write_text(key, encoding="utf-8")
    return environment
