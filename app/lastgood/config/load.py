"""Reads lastgood.toml, and words its faults."""

from __future__ import annotations

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.logs import decode, mask

FILE_NAME = "lastgood.toml"
# Tables whose keys are the operator's own names, and so keep their case.
_OWN_KEYS = {"tests", "ignore"}
_LONGEST_QUOTE = 120


def config_path(given: Path | None = None) -> Path:
    return (given or Path(os.environ.get("LASTGOOD_CONFIG") or FILE_NAME)).expanduser().absolute()


def load_config(given: Path | None = None) -> Config:
    path = config_path(given)
    try:
        text = decode(path.read_bytes())
    except FileNotFoundError:
        raise InputError(f"There is no config at {path}. Run `lastgood init`, or set LASTGOOD_CONFIG.") from None
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}. Name a readable file.") from None
    try:
        config = Config.model_validate(_fold_case(tomllib.loads(text)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}.{_quote_line(text, error)} "
            "Put text in quotes, write decimals with a point, and start a comment or title with #."
        ) from None
    except ValidationError as error:
        faults = "\n".join(f"  {_describe(fault)}" for fault in error.errors())
        raise InputError(f"{path} needs fixing:\n{faults}") from None
    config._folder = path.parent
    return config


def _quote_line(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Quote the line with escapes, since a pasted no-break space or curly quote looks right in an editor."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    return f" The line reads {mask(line)[:_LONGEST_QUOTE]!a}." if line else ""


def _fold_case(value: object, own_keys: bool = False) -> object:
    if isinstance(value, list):
        return [_fold_case(item) for item in value]
    if not isinstance(value, dict):
        return value
    folded = {}
    for key, item in value.items():
        name = key if own_keys else key.lower()
        if name in folded:
            raise InputError(f'The config sets "{name}" twice, in different letter case. Remove one.')
        folded[name] = _fold_case(item, not own_keys and name in _OWN_KEYS)
    return folded


def _describe(fault: ErrorDetails) -> str:
    place = fault["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    match fault["type"]:
        case "missing" if len(place) == 1:
            table = "[[repos]] table with a name and a url" if key == "repos" else "[tests.NAME] table with a command"
            return f"{key}: is missing. Add a {table}."
        case "missing":
            return f"{key}: is missing. Add it."
        case "extra_forbidden":
            known = _keys_at(place[:-1])
            close = difflib.get_close_matches(str(place[-1]), known, n=1)
            advice = f'Did you mean "{close[0]}"?' if close else f"Remove it, or use one of: {', '.join(known)}."
            return f"{key}: is not a known key. {advice}"
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return f"{key}: {message}." if key else f"{message}."


def _keys_at(place: tuple[int | str, ...]) -> list[str]:
    table: type[BaseModel] = Config
    own_key = False
    for part in place:
        if isinstance(part, str) and not own_key and part in table.model_fields:
            annotation = table.model_fields[part].annotation
            kinds = (annotation, *get_args(annotation))
            table = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), table)
        own_key = not own_key and part in _OWN_KEYS
    return list(table.model_fields)
