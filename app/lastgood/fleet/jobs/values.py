"""What the records are made of. The service and a worker each validate what the other sends."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter

from lastgood.logs import Finding

# Names the lease in requests for a job's files.
LEASE_HEADER = "Lastgood-Lease"
_LONGEST_TEXT = 64_000
_FINDING = TypeAdapter(Finding)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def _storable(text: object) -> object:
    """PostgreSQL refuses NUL, and UTF-8 the surrogates that stand for a path's odd bytes."""
    return text[:_LONGEST_TEXT].replace("\0", "").encode(errors="replace").decode() if isinstance(text, str) else text


def _whole_finding(value: dict[str, Any]) -> dict[str, Any]:
    _FINDING.validate_python(value)
    return value


Text = Annotated[str, BeforeValidator(_storable)]
Label = Annotated[str, Field(min_length=1, max_length=300, pattern=r"^[^\x00]*$")]
RunId = Annotated[int, Field(ge=1, lt=2**31)]
# The worker generates it, so a claim whose answer was lost can be repeated. It becomes part of file names.
LeaseId = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
# A SHA, and those reverted or cherry-picked on top of it. It goes to git, which must never take it for an option.
Revision = Annotated[str, Field(pattern=r"^[0-9a-f]+([-+][0-9a-f]+(\.[0-9a-f]+)?)*$")]
FindingJson = Annotated[dict[str, Any], AfterValidator(_whole_finding)]


class Checksum(Record):
    sha256: Sha256
    size: Annotated[int, Field(ge=0, lt=2**63)]


class Summing:
    """Passes blocks through, and computes their checksum on the way."""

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
