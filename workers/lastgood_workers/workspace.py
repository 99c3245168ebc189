"""The folders and the shell with which a slot does one run."""

from __future__ import annotations

import errno
import io
import shutil
import signal
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lastgood.commands.guard import SIGNALLED
from lastgood.commands.running import Ending, StoppedError
from lastgood.commands.shell import Shell
from lastgood.commands.transcript import Transcript
from lastgood.logs import clean_text
from lastgood_workers.cache import Archive, empty, pack
from lastgood_workers.checkouts import Checkouts
from lastgood_workers.leases import Lease

T = TypeVar("T")

_MOST_FILES, _MOST_FILE_BYTES = 200, 256 * 2**20
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGKILL)
# With less than this, a disk counts as full.
_LEAST_FREE_BYTES = 16 * 2**20
# The waits for a store that fails. Together they are a quarter of an hour, which is less than building again.
_STORE_WAITS = (1, 2, 4, 8, 15, *[30] * 29)


@dataclass(frozen=True)
class Output:
    ending: Ending
    # Masked.
    text: str

    @property
    def succeeded(self) -> bool:
        return self.ending.status == 0 and not self.ending.timed_out


def need_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise OSError(errno.ENOSPC, f"The disk of {folder} is full. Make room, or lower store.cache_size.")


class Workspace:
    def __init__(self, lease: Lease, folder: Path, variables: Mapping[str, str]) -> None:
        self.lease = lease
        self.service = lease.service
        self.folder = folder
        self.build = folder / "build"
        self._out = empty(folder / "out")
        self._checkouts = Checkouts(self.service.mirrors, folder / "src", lease.stop)
        cache = self.service.settings.home / "cache"
        cache.mkdir(exist_ok=True)
        own = {
            "LASTGOOD_BUILD": str(self.build),
            "LASTGOOD_OUT": str(self._out),
            "LASTGOOD_CACHE": str(cache),
            "LASTGOOD_PYTHON": sys.executable,
            "LASTGOOD_TRAIN_CHECK": str(Path(__file__).with_name("train_check.py")),
        }
        self.shell = Shell(self.service.config, {**variables, **own}, lease.stop)

    def check_out(self) -> dict[str, str]:
        return self._checkouts.put_at(self.lease.run.pair)

    def run(self, command: str, timeout: float, variables: Mapping[str, str] | None = None) -> Output:
        """Run a command with the checkouts at the run's pair."""
        shell = self.shell.adding({**self.check_out(), **(variables or {})})
        self.lease.transcript = Transcript()
        ending = shell.run(command, self.lease.transcript, timeout)
        self.lease.seconds += ending.seconds
        # On a full disk a command can leave half a build, or skip half a test, and still exit with 0.
        need_room(self.folder)
        text = "".join(clean_text(io.BytesIO(self.lease.transcript.whole())))
        # A shell that runs one command lets it die silently.
        if not ending.timed_out and ending.status - SIGNALLED in _CRASHES:
            words = signal.strsignal(ending.status - SIGNALLED) or ""
            text += "" if words in text[-1000:] else f"\n{words}\n"
        return Output(ending, text)

    def keep_build(self) -> Archive:
        key = f"builds/{self.lease.run.build}-{self.lease.token}.tar"
        return self._patiently(lambda: pack(self.service.files, key, self.build))

    def keep_build_log(self, text: str) -> str:
        """It lies apart from the run's files, because other runs use the build too."""
        return self._keep(f"build-logs/{self.lease.run.id}-{self.lease.token}.log", text.encode(errors="replace"))

    def keep_test_log(self, text: str) -> str:
        return self._keep(f"{self._prefix}/test.log", text.encode(errors="replace"))

    def keep_files(self) -> dict[str, str]:
        """Store what the command left in $LASTGOOD_OUT."""
        kept: dict[str, str] = {}
        room = _MOST_FILE_BYTES
        for path in sorted(self._out.rglob("*")):
            name = path.relative_to(self._out).as_posix()
            if (
                path.is_file()
                and not path.is_symlink()
                and name.isprintable()
                and path.stat().st_size <= room
                and len(kept) < _MOST_FILES
            ):
                room -= path.stat().st_size
                kept[name] = self._keep(f"{self._prefix}/file-{len(kept)}", path.read_bytes())
        return kept

    def _keep(self, key: str, data: bytes) -> str:
        self._patiently(lambda: self.service.files.write(key, data))
        return key

    def _patiently(self, store: Callable[[], T]) -> T:
        for seconds in _STORE_WAITS:
            try:
                return store()
            except OSError as error:
                self.lease.warn("store_away", f"waits for the store: {error}")
                if self.lease.stop.wait(seconds):
                    raise StoppedError from error
        return store()

    @property
    def _prefix(self) -> str:
        """Keys hold the lease, so a late worker never overwrites the files of the run that counted."""
        return f"runs/{self.lease.run.id}/{self.lease.token}"
