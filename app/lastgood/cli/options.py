"""Options that several commands share."""

from __future__ import annotations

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
    from lastgood.bisections.intake.requests import FileFields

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
    from pydantic import ValidationError

    from lastgood.bisections.intake.requests import FileFields

    try:
        return FileFields(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise InputError(describe_faults(error.errors(), lambda name: f"--{name.replace('_', '-')}")) from None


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
