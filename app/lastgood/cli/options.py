"""Options that several commands share."""

from __future__ import annotations

import codecs
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

from typer import Argument, Option

from lastgood.errors import InputError, describe_faults

if TYPE_CHECKING:
    from lastgood.bisections.intake.requests import FileFields, ReportFields

_CASE = "What failed (read from the log when left out)"

ConfigPath = Annotated[
    Path | None, Option("--config", help="The config; by default $LASTGOOD_CONFIG or ./lastgood.toml.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Url = Annotated[
    str | None,
    Option(
        "--url", envvar="LASTGOOD_URL", help="A service to call, with $LASTGOOD_TOKEN. Without it, the local database."
    ),
]
Log = Annotated[Path, Argument(help="A log or report, in any encoding, gzipped or not; - reads standard input.")]
Number = Annotated[int, Argument(help="The bisection's id.")]
Good = Annotated[list[str] | None, Option(metavar="REPO=REV", help="Where it passed; once for each repository.")]
Bad = Annotated[
    list[str] | None, Option(metavar="REPO=REV", help="Where it fails; by default the log's, or the heads.")
]
Goal = Annotated[str, Option(metavar="break|fix", help="Find the commit that broke it, or the one that fixed it.")]
Rate = Annotated[str | None, Option(metavar="SHARE", help="How often it fails, if not always: 0.1, 10% or 1/10.")]
Failed = Annotated[
    bool, Option("--failed", help="It is a failure, whatever is read from the log. The bad pair's run defines it.")
]
Patch = Annotated[
    list[str] | None,
    Option(metavar="REV|FILE", help="A commit or a patch file to apply to each commit that lacks it; repeatable."),
]
Use = Annotated[
    list[str] | None,
    Option(metavar="PATH", help="A file or folder, such as a test, that is the bad pair's in every checkout."),
]
Priority = Annotated[int, Option(help="Higher goes first, from -100 to 100.")]
Model = Annotated[str | None, Option(rich_help_panel=_CASE, help="The model, such as dla102.")]
Device = Annotated[str | None, Option(rich_help_panel=_CASE, help="xpu, cuda, cpu and so on.")]
Dtype = Annotated[str | None, Option(rich_help_panel=_CASE, help="float32, float16, bfloat16, amp_fp16 or amp_bf16.")]
Mode = Annotated[str | None, Option(rich_help_panel=_CASE, help="training or inference.")]
Suite = Annotated[str | None, Option(rich_help_panel=_CASE, help="The benchmark suite, such as timm_models.")]
Hardware = Annotated[str | None, Option(rich_help_panel=_CASE, help="The card, such as pvc or bmg-lts.")]
Variant = Annotated[str | None, Option(rich_help_panel=_CASE, help="How it was run, such as dynamic.")]
Test = Annotated[str | None, Option(rich_help_panel=_CASE, help="The name of a test in the config.")]
TestId = Annotated[str | None, Option(rich_help_panel=_CASE, help="A unit test's id.")]


def file_fields(**given: Any) -> FileFields:
    """A report's fields, from the options that were given."""
    from lastgood.bisections.intake.requests import FileFields

    with naming_options():
        return FileFields(**{name: value for name, value in given.items() if value is not None})


def with_patches(fields: ReportFields, patch: list[str] | None) -> ReportFields:
    """Each of `patch` that names a file is replaced by its text."""
    with naming_options():
        return fields.model_validate(fields.model_dump() | {"patch": list(map(patch_text, patch or ()))})


def patch_text(written: str) -> str:
    repo, is_split, rest = written.partition("=")
    prefix, name = (f"{repo}=", rest) if is_split and not os.path.exists(written) else ("", written)  # noqa: PTH110
    if not (os.path.isfile(name) or name.endswith((".patch", ".diff")) or name.startswith("/")):  # noqa: PTH113
        return written
    try:
        data = Path(name).read_bytes()
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {name}: {error}. Name a patch file in UTF-8, or a commit.") from None
    if "\n" not in text.strip():
        raise InputError(f"{name} holds no patch. Make it with git diff.")
    return prefix + text


@contextmanager
def naming_options(**options: str) -> Iterator[None]:
    """`options` has those that are not named as their fields are."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        faults = describe_faults(error.errors(), lambda name: f"--{options.get(name, name).replace('_', '-')}")
        raise InputError(faults) from None


@contextmanager
def open_log(path: Path) -> Iterator[BinaryIO]:
    if str(path) == "-":
        yield sys.stdin.buffer
        return
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name a log file, or - for standard input.") from None
    with file:
        yield file


@contextmanager
def copy_of_log(path: Path) -> Iterator[BinaryIO]:
    """A pipe can be read only once, and a retry or a confirmation sends the log again."""
    with open_log(path) as file, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        yield copy
