"""What all tables share."""

from __future__ import annotations

import hashlib
import json
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, Double, Enum, MetaData, Text
from sqlalchemy.orm import DeclarativeBase

_JSON = JSON(none_as_null=True)
_canonical = json.JSONEncoder(sort_keys=True).encode


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        float: Double,
        dict[str, Any]: _JSON,
        dict[str, str]: _JSON,
        list[str]: _JSON,
        list[Any]: _JSON,
        StrEnum: Enum(StrEnum, native_enum=False, length=32, values_callable=lambda kind: [it.value for it in kind]),
    }


def digest(*parts: object) -> str:
    """A key for JSON values, short enough for any index."""
    return hashlib.sha256(_canonical(parts).encode()).hexdigest()[:32]
