"""Where a control's commands run: beside the slot's own checkouts and caches, with nothing left from earlier runs."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lastgood_workers.build_folder import empty


class CleanRoom:
    def __init__(self, folder: Path, lasting_cache: Path, keep: Sequence[str]) -> None:
        # The paths never change, since what a command leaves in a kept folder may name them.
        self.checkouts = folder / "src"
        self._cache, self._compiled = folder / "cache", folder / "compiled"
        self._lasting, self._keep = lasting_cache, keep

    @property
    def leaves_out_something(self) -> bool:
        """Whether the lasting cache has anything that a command could miss."""
        return any(entry.name not in self._keep for entry in self._lasting.iterdir())

    @contextmanager
    def variables(self, lasting_cache: bool) -> Iterator[dict[str, str]]:
        """For one command."""
        self._reset()
        # Not in the slot's folder: the path of a socket in it must be short.
        with tempfile.TemporaryDirectory(prefix="lastgood-", ignore_cleanup_errors=True) as temporary:
            try:
                yield {
                    "LASTGOOD_CACHE": str(self._lasting if lasting_cache else self._cache),
                    "TMPDIR": temporary,
                    "TORCHINDUCTOR_CACHE_DIR": str(self._compiled / "inductor"),
                    "TRITON_CACHE_DIR": str(self._compiled / "triton"),
                }
            finally:
                self._reset()

    def _reset(self) -> None:
        for name in ("inductor", "triton"):
            empty(self._compiled / name)
        self._cache.mkdir(parents=True, exist_ok=True)
        for entry in list(self._cache.iterdir()):
            if not (entry.name in self._keep and entry.is_symlink()):
                empty(entry).rmdir()
        for name in self._keep:
            (self._lasting / name).mkdir(parents=True, exist_ok=True)
            if not (self._cache / name).is_symlink():
                (self._cache / name).symlink_to(self._lasting / name)
