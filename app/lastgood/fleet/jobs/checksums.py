"""Whatever passes between a worker and the store is checked by its hash."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from lastgood.fleet.jobs.values import Record, Sha256


class Checksum(Record):
    sha256: Sha256
    size: Annotated[int, Field(ge=0, lt=2**63)]


class Summing:
    """Sums the bytes that pass."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = blocks
        self._sha256 = hashlib.sha256()
        self._size = 0

    def __iter__(self) -> Iterator[bytes]:
        for block in self._blocks:
            self._sha256.update(block)
            self._size += len(block)
            yield block

    @property
    def checksum(self) -> Checksum:
        return Checksum(sha256=self._sha256.hexdigest(), size=self._size)
