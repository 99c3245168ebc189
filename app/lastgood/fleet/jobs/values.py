"""What the records are made of. Each side checks what it is sent, since neither has the other's rights."""

from __future__ import annotations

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
# The worker makes it up, so a claim whose answer was lost can be sent again. It becomes part of files' names.
LeaseId = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
# A SHA, and those reverted on top of it. It goes to git, which must never take it for an option.
Revision = Annotated[str, Field(pattern=r"^[0-9a-f]+(-[0-9a-f]+)*$")]
FindingJson = Annotated[dict[str, Any], AfterValidator(_whole_finding)]
