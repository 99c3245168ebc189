"""Builds and logs, in a store that every machine can reach."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO

from fsspec.core import url_to_fs

from lastgood.errors import InputError
from lastgood.jobs.checksums import Checksum, Summing
from lastgood.logs import mask

BLOCK_BYTES = 2**20
_UNFINISHED = ".part"


class FileStore:
    def __init__(self, url: str | None, config_folder: Path, home: Path) -> None:
        if not url or "://" not in url:
            url = str(config_folder / Path(url).expanduser() if url else home / "store")
        self.place = mask(url)
        try:
            self._system, self._root = url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(f"store.url: cannot use {self.place}: {error}. Install its fsspec package.") from None

    @contextlib.contextmanager
    def writing(self, key: str) -> Iterator[IO[bytes]]:
        """The entry appears whole when the block ends, or not at all."""
        path = self._path(key)
        part = f"{path}.{secrets.token_hex(4)}{_UNFINISHED}"
        self._system.makedirs(path.rpartition("/")[0], exist_ok=True)
        try:
            with self._system.open(part, "wb") as file:
                yield file
            self._system.mv(part, path)
        except BaseException:
            with contextlib.suppress(OSError):
                self._system.rm(part)
            raise

    def write(self, key: str, data: bytes) -> None:
        with self.writing(key) as file:
            file.write(data)

    def write_blocks(self, key: str, blocks: Iterable[bytes]) -> Checksum:
        summing = Summing(blocks)
        with self.writing(key) as file:
            for block in summing:
                file.write(block)
        return summing.checksum

    def open(self, key: str) -> IO[bytes]:
        """Raises FileNotFoundError for an entry that is gone."""
        file: IO[bytes] = self._system.open(self._path(key), "rb")
        return file

    def read(self, key: str) -> bytes:
        with self.open(key) as file:
            return file.read()

    def blocks(self, key: str) -> Iterator[bytes]:
        with self.open(key) as file:
            while block := file.read(BLOCK_BYTES):
                yield block

    def size(self, key: str) -> int:
        return int(self._system.size(self._path(key)))

    def remove(self, key: str) -> None:
        """Remove an entry, or all entries under a prefix."""
        with contextlib.suppress(FileNotFoundError):
            self._system.rm(self._path(key), recursive=True)

    def remove_unfinished(self, folder: str, older_than: timedelta) -> None:
        """Remove what writers that were killed have left."""
        with contextlib.suppress(FileNotFoundError):
            for path in self._system.ls(self._path(folder), detail=False):
                if path.endswith(_UNFINISHED) and self._system.modified(path) < datetime.now(UTC) - older_than:
                    self._system.rm(path)

    def _path(self, key: str) -> str:
        return f"{self._root.rstrip('/')}/{key}"
