"""Errors that are the user's to fix. Their text names the cause and the next step."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

_MOST_FAULTS = 5
# By the type of pydantic's error, or the word that it starts with. Its context fills the blanks.
_FAULTS = {
    "missing": "it is missing",
    "extra_forbidden": "there is no such field",
    "value_error": "{error}",
    "enum": "use {expected}",
    "literal_error": "use {expected}",
    "greater_than": "it must be more than {gt}",
    "greater_than_equal": "it must be at least {ge}",
    "less_than": "it must be less than {lt}",
    "less_than_equal": "it must be at most {le}",
    "string_too_short": "it is empty",
    "string_too_long": "it is longer than {max_length:,} characters",
    "string_pattern_mismatch": "it is not written as this field needs",
    "string_unicode": "it holds a character that is not valid Unicode",
    "too_short": "give at least {min_length:,}",
    "too_long": "give at most {max_length:,}",
    "string": "write it as text",
    "int": "write a whole number",
    "float": "write a number",
    "finite": "write a number",
    "bool": "write true or false",
    "date": "write a date as YYYY-MM-DD",
    "datetime": "write a date as YYYY-MM-DD, with a time or without",
    "list": "write a list",
    "dict": "write an object of names and values",
    "model": "write an object of names and values",
}


class InputError(Exception):
    """Bad input. The command line prints the text, and the API answers with `status`."""

    status = 422


class NewerSchemaError(InputError):
    """A newer release has migrated the database."""


class ForbiddenError(InputError):
    status = 403


class NotFoundError(InputError):
    status = 404


class ConflictError(InputError):
    status = 409


class TooLargeError(InputError):
    status = 413


class BusyError(InputError):
    status = 429


def describe_faults(faults: Sequence[Mapping[str, Any]], label: Callable[[str], str] = str) -> str:
    """pydantic's errors as sentences that leave the values out. `label` gives a field's name as its user knows it."""
    sentences = []
    for fault in faults[:_MOST_FAULTS]:
        place = ".".join(str(part)[:100] for part in fault["loc"] if part not in ("body", "query", "path", "[key]"))
        if place and fault["type"] != "json_invalid":
            sentences.append(f"{label(place)}: {fault_words(fault)}.")
        elif fault["type"] == "value_error":
            sentences.append(f"{fault_words(fault)}.")
        else:
            sentences.append("The body must be a whole JSON object, sent as application/json.")
    return " ".join(sentences)


def fault_words(fault: Mapping[str, Any]) -> str:
    words = _FAULTS.get(fault["type"]) or _FAULTS.get(fault["type"].partition("_")[0], "it cannot be read")
    return words.format_map(fault.get("ctx", {}))
