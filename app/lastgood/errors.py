"""Errors that are the user's to fix. Their text names the cause and the next step."""

from collections.abc import Mapping, Sequence
from typing import Any

_MOST_FAULTS = 5


class InputError(Exception):
    """Bad input. The command line prints the text, and the API answers with `status`."""

    status = 422


class NotFoundError(InputError):
    status = 404


class ConflictError(InputError):
    status = 409


class TooLargeError(InputError):
    status = 413


class BusyError(InputError):
    status = 429


def describe_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    """pydantic's errors as sentences that name their fields and leave the values out."""
    sentences = []
    for fault in faults[:_MOST_FAULTS]:
        place = ".".join(str(part)[:100] for part in fault["loc"] if part not in ("body", "query", "path"))
        if fault["type"] == "json_invalid" or not place:
            sentences.append(f"The body must be a JSON object, sent as application/json ({fault['msg']}).")
        else:
            sentences.append(f"{place}: {fault['msg'].removeprefix('Value error, ')}.")
    return " ".join(sentences)
