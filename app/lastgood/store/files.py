"""Builds and logs, in a folder or behind an fsspec URL. Whatever fails, the error is an OSError."""

from __future__ import annotations

import contextlib
import errno
import secrets
import shutil
from collections.abc import Container, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO

from fsspec.core import url_to_fs

from lastgood.errors import InputError
from lastgood.fleet.jobs.values import Checksum, Summing
from lastgood.logs import mask

BLOCK_BYTES = 2**20
# s3fs turns S3's refusals into OSError, but lets through what these raise when it does not answer at all.
_CLIENT_LIBRARIES = ("botocore", "aiobotocore", "aiohttp")


class FileStore:
    def __init__(self, url: str | None, config_folder: Path, home: Path) -> None:
        if not url or "://" not in url:
            url = str(config_folder / Path(url).expanduser() if url else home / "store")
        self.place = mask(url)
        try:
            self._system, self._root = url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(f"store.url: cannot use {self.place}: {error}. Install its fsspec package.") from None
        self._is_s3 = "s3" in self._system.protocol

    @contextlib.contextmanager
    def writing(self, key: str) -> Iterator[IO[bytes]]:
        """The entry appears whole when the block ends, or not at all."""
        with _os_errors(), (self._uploading if self._is_s3 else self._renaming)(self._path(key)) as file:
            yield file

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
        with _os_errors():
            file: IO[bytes] = self._system.open(self._path(key), "rb")
        return file

    def read(self, key: str) -> bytes:
        with _os_errors(), self.open(key) as file:
            return file.read()

    def blocks(self, key: str) -> Iterator[bytes]:
        with _os_errors(), self.open(key) as file:
            while block := file.read(BLOCK_BYTES):
                yield block

    def size(self, key: str) -> int:
        with _os_errors():
            return int(self._system.size(self._path(key)))

    def disk(self) -> tuple[int, int] | None:
        """The free and the total bytes of its disk. None for a remote store, or one that is not there yet."""
        if "file" in self._system.protocol:
            with contextlib.suppress(OSError):
                usage = shutil.disk_usage(self._root)
                return usage.free, usage.total
        return None

    def remove(self, key: str) -> None:
        """Remove an entry, or all entries under a prefix."""
        with _os_errors(), contextlib.suppress(FileNotFoundError):
            self._system.rm(self._path(key), recursive=True)

    def remove_abandoned(self, folder: str, needed: Container[str | None], older_than: timedelta) -> None:
        """Remove what killed writers have left: partial files, and whole ones that are not in `needed`."""
        limit = datetime.now(UTC) - older_than
        with _os_errors(), contextlib.suppress(FileNotFoundError):
            if self._is_s3:
                self._abort_uploads(f"{self._path(folder)}/", limit)
            for path in self._system.ls(self._path(folder), detail=False):
                if f"{folder}/{path.rpartition('/')[2]}" not in needed and self._system.modified(path) < limit:
                    self._system.rm(path)

    @contextlib.contextmanager
    def _renaming(self, path: str) -> Iterator[IO[bytes]]:
        part = f"{path}.{secrets.token_hex(4)}.part"
        self._system.makedirs(path.rpartition("/")[0], exist_ok=True)
        try:
            with self._system.open(part, "wb") as file:
                yield file
            self._system.mv(part, path)
        except BaseException:
            with contextlib.suppress(OSError), _os_errors():
                self._system.rm(part)
            raise

    @contextlib.contextmanager
    def _uploading(self, path: str) -> Iterator[IO[bytes]]:
        """An object appears only when its upload is completed, so it needs no renaming, which on S3 is a copy."""
        file = self._system.open(path, "wb")
        try:
            yield file
            file.close()
        except BaseException:
            # Closing it, as the collector would, completes the upload.
            file.closed = True
            with contextlib.suppress(OSError), _os_errors():
                file.discard()
            raise

    def _abort_uploads(self, prefix: str, limit: datetime) -> None:
        """S3 keeps the parts of an unfinished upload, and bills them, but no listing of objects shows them."""
        bucket, _, keys = prefix.partition("/")
        with contextlib.suppress(PermissionError):
            for upload in self._system.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=keys).get("Uploads", ()):
                if upload["Initiated"] < limit:
                    self._system.abort_mpu(bucket, upload["Key"], upload["UploadId"])

    def _path(self, key: str) -> str:
        return f"{self._root.rstrip('/')}/{key}"


@contextlib.contextmanager
def _os_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in _CLIENT_LIBRARIES:
            raise
        raise OSError(errno.EIO, mask(str(error))) from error
