"""The kinds of value that a config holds."""

from __future__ import annotations

import re
from typing import Annotated

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BaseModel, BeforeValidator, ByteSize, ConfigDict, Field

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:[.,]\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)\s*"


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _seconds(value: object) -> float:
    text = value.strip().lower() if isinstance(value, str) else ""
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError('write a time with its unit, in quotes, such as "90s", "45m", "1h30m" or "2d"')
    return sum(float(number.replace(",", ".")) * _UNITS[unit[0]] for number, unit in re.findall(_PART, text))


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"this is no regular expression ({error}). Fix it, and keep it in single quotes") from None
    return text


def _globs(globs: list[str]) -> list[str]:
    GitIgnoreSpec.from_lines(globs)
    return globs


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}", text):
        raise ValueError("use up to 64 letters, digits, '_', '-' and '.', and start with a letter or digit")
    return text


def _command(text: str) -> str:
    if not text.strip():
        raise ValueError("the command is empty. Write the shell command to run")
    return text


Lowercase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Minutes = Annotated[float, Field(ge=0)]
Bytes = Annotated[int, ByteSize]
Pattern = Annotated[str, AfterValidator(_pattern)]
Globs = Annotated[list[str], AfterValidator(_globs)]
Name = Annotated[str, AfterValidator(_name)]
Command = Annotated[str, AfterValidator(_command)]
