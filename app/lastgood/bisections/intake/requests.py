"""What a sender may say about a failure."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from lastgood.config.values import Lowercase
from lastgood.errors import InputError
from lastgood.logs.decoding import storable
from lastgood.search.records import Goal

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_RATE = re.compile(r"(?P<part>(?:\d+\.?\d*|\.\d+)(?:e-?\d{1,3})?)\s*(?:(?P<percent>%)|(?:/|in|of)\s*(?P<of>\d+))?")
_MOST_EDITS = 20
_SPELLINGS = {"train": "training", "eval": "inference", "fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}


def _one_line(value: object) -> object:
    if not isinstance(value, str):
        return value
    if _UNPRINTABLE.search(value.strip()):
        raise ValueError("it holds a control character. Send it as one line of text")
    return value.strip()


def _blank_is_unsaid(value: object) -> object:
    return _one_line(value) or None if isinstance(value, str) else value


def _usual_spelling(word: str | None) -> str | None:
    return word and _SPELLINGS.get(word.lower(), word.lower())


def _kind_of_device(device: str | None) -> str | None:
    """Which card of its kind a run gets is the worker's affair."""
    return device and re.sub(r"(?<=\w)\s*:\s*\d+$", "", device)


def _share(value: object) -> object:
    if not isinstance(value, str | int | float) or isinstance(value, bool):
        return value
    if not (text := str(value).strip().lower().replace(",", ".")):
        return None
    written = _RATE.fullmatch(text)
    whole = written and (100 if written["percent"] else float(written["of"] or 1))
    if not (written and whole and 0 < (rate := float(written["part"]) / whole) <= 1):
        raise ValueError("write how often it fails as 0.3, 30% or 3/10: more than never, and at most always")
    return rate


def _runnable(script: str | None) -> str | None:
    if script is not None and (not script.strip() or "\0" in script):
        raise ValueError("it is empty, or no text. Give Python source in UTF-8")
    return script


def is_patch_file(patch: str) -> bool:
    return "\n" in patch


def _patch(patch: str) -> str:
    if not patch.strip() or storable(patch) != patch:
        raise ValueError(
            "it is empty, or no text. Give a revision, or what git diff prints, with --binary for binary files"
        )
    return patch if is_patch_file(patch.strip()) else patch.strip()


def _one_or_more(value: object) -> object:
    return [value] if isinstance(value, str) else [] if value is None else value


def _web_address(url: str | None) -> str | None:
    if url and not re.fullmatch(r"https?://\S+", url):
        raise ValueError("write a whole web address, which starts with https:// and has no spaces")
    return url


def _in_order(variant: str | None) -> str | None:
    return "+".join(sorted(set(re.findall(r"[^\s+,]+", variant or "")))) or None


Line = Annotated[str, Field(min_length=1, max_length=1000), BeforeValidator(_one_line)]
Text = Annotated[Line | None, BeforeValidator(_blank_is_unsaid)]
Word = Annotated[Text, AfterValidator(_usual_spelling)]
Tag = Annotated[Text, Lowercase]
Variant = Annotated[Tag, AfterValidator(_in_order)]
Device = Annotated[Word, AfterValidator(_kind_of_device)]
Rate = Annotated[Annotated[float, Field(gt=0, le=1)] | None, BeforeValidator(_share)]
Script = Annotated[Annotated[str, Field(max_length=2**18)] | None, AfterValidator(_runnable)]
Lines = Annotated[list[Line], Field(max_length=_MOST_EDITS), BeforeValidator(_one_or_more)]
_Patch = Annotated[str, Field(max_length=2**18), AfterValidator(_patch)]
Patches = Annotated[list[_Patch], Field(max_length=_MOST_EDITS), BeforeValidator(_one_or_more)]
_FileName = Annotated[str, Field(max_length=1000), BeforeValidator(_one_line)]
SourceUrl = Annotated[Text, AfterValidator(_web_address)]
Versions = Annotated[dict[Line, Line], BeforeValidator(lambda value: {} if value is None else value)]


class CaseFields(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: Text = None
    device: Device = None
    dtype: Word = None
    mode: Word = None
    suite: Text = None
    test: Text = Field(None, description="The name of a test in the config.")
    test_id: Text = Field(None, description="A unit test's id.")
    hardware: Tag = Field(None, description="The card, and its driver if that matters, such as pvc or bmg-lts.")
    variant: Variant = Field(None, description="How the test was run, such as dynamic or cpp_wrapper+dynamic.")


class _SearchFields(CaseFields):
    goal: Annotated[Goal, Lowercase] = Field(Goal.BREAK, description="Find the commit that broke it, or fixed it.")
    rate: Rate = Field(None, description='How often it fails, if not always: 0.3, or "30%".')
    failed: bool = Field(False, description="It is a failure, whatever is read from the log. The bad pair defines it.")
    priority: int = Field(0, ge=-100, le=100, description="Higher goes first.")
    source_url: SourceUrl = None
    use: Lines = Field([], description="Paths that are the bad pair's in every checkout, each as PATH or REPO=PATH.")


class ReportFields(_SearchFields):
    """Each overrides what the log says."""

    good: Versions = Field({}, description="By repository. Defaults to the log's, then the ledger's.")
    bad: Versions = Field({}, description="By repository. Defaults to the log's, then the current heads.")

    script: Script = Field(None, description="Python to run in place of a test of the config. Needs the admin scope.")
    script_name: Annotated[Line, Field(max_length=100)] | None = Field(None, description="For its title: repro.py.")
    patch: Patches = Field(
        [],
        description="Applied to each commit that lacks them: revisions, or the texts of patch files, which need the "
        "admin scope. Each may start with REPO=.",
    )

    @property
    def holds_code(self) -> bool:
        return bool(self.script) or any(map(is_patch_file, self.patch))

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        if self.script and self.test:
            raise ValueError("A script is run in place of a test. Leave out one of the two")
        return self

    @property
    def identifying(self) -> dict[str, object]:
        """What makes two reports of one log differ. Defaults are left out, so a new field changes no stored digest."""
        return self.model_dump(exclude={"log", "name", "priority"}, exclude_defaults=True)


class ReportRequest(ReportFields):
    log: str = Field("", description="It may be left out only beside a script.")
    name: _FileName = Field("", description="The log's file name, which may say part of its case.")

    @model_validator(mode="after")
    def _has_a_log(self) -> Self:
        if "log" not in self.model_fields_set and not self.script:
            raise ValueError("log: it is missing")
        return self


class FileFields(_SearchFields):
    """A report's fields as a query or a command line gives them."""

    good: list[Line] = Field([], description="REPO=REV, once for each repository.")
    bad: list[Line] = Field([], description="REPO=REV, once for each repository.")
    patch: Lines = Field([], description="Revisions to apply to each commit that lacks them, as REV or REPO=REV.")
    name: _FileName = Field("", description="The file's name.")

    def report_fields(self) -> ReportFields:
        rest = self.model_dump(exclude={"good", "bad", "name"})
        return ReportFields(good=versions_of(self.good), bad=versions_of(self.bad), **rest)


def versions_of(written: Sequence[str]) -> dict[str, str]:
    """From REPO=REV, given once for each repository."""
    versions: dict[str, str] = {}
    for item in written:
        repo, _, version = (part.strip() for part in item.partition("="))
        if not (repo and version):
            raise InputError(
                f"{item[:100]!r} must be REPO=REV, with a name from the config's [[repos]], such as pytorch=3515090."
            )
        if versions.setdefault(repo, version) != version:
            raise InputError(f"{repo} is given two versions for one end of the range. Keep one.")
    return versions
