"""`lastgood submit`."""

from __future__ import annotations

import os
import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer
from typer import Argument, Option

from lastgood.cli import options
from lastgood.cli.status import command_line
from lastgood.cli.terminal import Exit, confirms, say, say_json, say_table, tell
from lastgood.errors import InputError
from lastgood.logs.file_types import HEAD_BYTES, is_hidden, is_read, listed

if TYPE_CHECKING:
    from lastgood.bisections.intake.requests import ReportFields
    from lastgood.cli.client import Client
    from lastgood.cli.watch import Verdicts
    from lastgood.ledger.uploads.receipt import Linked

_LOOK_SECONDS = 1.0
# A benchmark's file is named by its suite's folder, its dtype's folder and itself, at the least.
_NAMING_PARTS = 3
_QUICK_GZIP = 1


@dataclass
class _Sent:
    answer: dict[str, Any]
    sentences: list[str]
    bisections: list[Linked]
    warning: str | None = None


def submit(
    paths: Annotated[
        list[Path], Argument(help="Logs, benchmark CSVs or JUnit XML, gzipped or not; folders of them; or -.")
    ],
    commit: Annotated[
        list[str] | None, Option(metavar="REPO=REV", help="The pair that was tested: enter its results in the ledger.")
    ] = None,
    good: options.Good = None,
    bad: options.Bad = None,
    goal: options.Goal = "break",
    rate: options.Rate = None,
    failed: options.Failed = False,
    patch: options.Patch = None,
    use: options.Use = None,
    priority: options.Priority = 0,
    model: options.Model = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
    mode: options.Mode = None,
    suite: options.Suite = None,
    test: options.Test = None,
    test_id: options.TestId = None,
    hardware: options.Hardware = None,
    variant: options.Variant = None,
    source_url: Annotated[str | None, Option(help="A link to the job or the issue.")] = None,
    wait: Annotated[bool, Option("--wait", help="Wait for the verdicts, and exit as `bisect` does.")] = False,
    strict: Annotated[
        bool, Option("--strict", help="Exit with 1 if an upload enters nothing, or has results that cannot be read.")
    ] = False,
    summary: Annotated[
        Path | None, Option(envvar="GITHUB_STEP_SUMMARY", help="A file to append a Markdown summary to.")
    ] = None,
    url: options.Url = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Send a night's results (with --commit), or report failures to bisect (without).

    It tries again for two minutes when the service is unreachable; a repeat does no harm.
    """
    from lastgood.cli.client import connect
    from lastgood.ledger.uploads.receipt import summary_markdown

    if commit and (good or bad or rate or failed or patch or use or priority or goal.lower() != "break"):
        raise InputError(
            "--commit enters results; --good, --bad, --goal, --rate, --failed, --patch, --use and --priority "
            "go with a report. Drop one."
        )
    if not (commit or good or bad) and any(path.is_dir() for path in paths):
        raise InputError(
            "Say which pair this folder is about: --commit REPO=REV, or --bad to bisect every failure in it."
        )
    case = {"model": model, "device": device, "dtype": dtype, "mode": mode, "suite": suite, "test": test}
    case |= {"hardware": hardware, "variant": variant}
    about = case | {"test_id": test_id, "source_url": source_url, "failed": failed, "use": use}
    fields = options.file_fields(good=good, bad=bad, goal=goal, rate=rate, priority=priority, **about)
    query = fields.model_dump(mode="json", exclude_defaults=True)
    patched = options.with_patches(fields.report_fields(), patch) if patch else None
    files, unsent = _files_in(paths)
    client = connect(url, config)
    sent = _upload(client, files, query | {"commit": commit}) if commit else _report(client, files, query, patched)
    if unsent:
        sent.sentences.append(f"Not sent, since they are source code or no text: {listed(unsent)}.")
    if summary:
        _append(summary, summary_markdown(sent.sentences, sent.bisections, sent.warning))
    if sent.warning:
        tell(f"Warning: {sent.warning}")
    if not as_json:
        say("\n".join(sent.sentences))
        if sent.bisections:
            # Without project.url, nothing here knows where the dashboard is.
            shown = 3 if client.service and not client.service.config.project.url else 4
            rows = ((it.id, it.state, it.title, it.url)[:shown] for it in sent.bisections)
            say_table(("id", "state", "case", "url")[:shown], rows)
    refused = strict and sent.warning
    if wait and not refused:
        from lastgood.cli.watch import Verdicts

        raise typer.Exit(_wait(client, sent, summary, Verdicts(as_json, command_line(url, config))))
    if as_json:
        say_json(sent.answer)
    if refused:
        raise typer.Exit(Exit.FAILED)


def _files_in(paths: Sequence[Path]) -> tuple[dict[Path, str], list[str]]:
    """Each with the name to send it under, and the files of the folders that are not worth sending."""
    files: dict[Path, str] = {}
    unsent: list[str] = []
    for path in paths:
        below = [
            file for file in sorted(path.rglob("*")) if file.is_file() and not is_hidden(str(file.relative_to(path)))
        ]
        found = dict.fromkeys(filter(_is_worth_sending, below))
        if path.is_dir() and not found:
            raise InputError(f"{path} holds no log and no results. Name the folder that the tests write to.")
        files |= {file: _name(file, path) for file in found or [path]}
        unsent += (str(file) for file in below if file not in found)
    return files, unsent


def _is_worth_sending(path: Path) -> bool:
    with options.open_log(path) as file:
        return is_read(path.name, file.read(HEAD_BYTES))


def _name(file: Path, given: Path) -> str:
    """Hardware and variant are read from folders too, so it keeps all that were typed, or lie below those."""
    if str(file) == "-":
        return "-"
    typed = 1 if given.is_absolute() else len([part for part in given.parts if part != ".."]) or 1
    parts = Path(os.path.normpath(file.absolute())).parts[1:]
    return "/".join(parts[-max(_NAMING_PARTS, typed + len(file.relative_to(given).parts)) :])


@contextmanager
def _archive_of(files: Mapping[Path, str]) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as packed:
        with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=_QUICK_GZIP) as archive:
            for path, name in files.items():
                # A file that is named is read whatever its ending.
                member = tarfile.TarInfo(name if is_read(path.name, b"") else f"{name}.log")
                with options.copy_of_log(path) as copy:
                    member.size = copy.tell()
                    copy.seek(0)
                    archive.addfile(member, copy)
        packed.flush()
        yield packed


def _upload(client: Client, files: Mapping[Path, str], query: dict[str, Any]) -> _Sent:
    from lastgood.ledger.uploads.receipt import Receipt

    with _archive_of(files) as body:
        answer = client.call("POST", "/results/file", params=query, file=body, retry=True)
    receipt = Receipt.model_validate(answer)
    return _Sent(answer, [receipt.sentence, *receipt.notes], receipt.bisections, receipt.warning)


def _report(client: Client, files: Mapping[Path, str], query: dict[str, Any], patched: ReportFields | None) -> _Sent:
    from lastgood.ledger.uploads.receipt import Linked
    from lastgood.logs import clean_text

    def send(log: BinaryIO, **more: Any) -> Any:
        if not patched:
            return client.call("POST", "/reports/file", params=query | more, file=log, retry=True)
        # A patch file does not fit in a query.
        log.seek(0)
        body = patched.model_dump(mode="json", exclude_defaults=True) | more | {"log": "".join(clean_text(log))}
        return client.call("POST", "/reports", json=body, retry=True)

    reports, sentences, refusals = [], [], []
    for path, name in files.items():
        try:
            with options.copy_of_log(path) as body:
                report = send(body, name=name)
                # The last note says how to confirm with a flag.
                if report["question"] and len(files) == 1 and confirms(*report["notes"][:-1]):
                    report = send(body, name=name, failed=True)
                reports.append(report)
        except InputError as refusal:
            refusals.append(refusal)
            sentences.append(f"{path}: {refusal}")
        else:
            assumed = (line for started in reports[-1]["bisections"] for line in started["assumed"])
            sentences += [f"{path}: {line}" for line in dict.fromkeys([*reports[-1]["notes"], *assumed])]
    if not reports:
        raise refusals[0]
    numbers = dict.fromkeys(started["id"] for report in reports for started in report["bisections"])
    linked = [Linked.model_validate(client.call("GET", f"/bisections/{number}", retry=True)) for number in numbers]
    answer = {"reports": reports, "bisections": [it.model_dump(mode="json") for it in linked], "notes": sentences}
    return _Sent(answer, [f"Reported {len(reports):,} of {len(files):,} files.", *sentences], linked)


def _wait(client: Client, sent: _Sent, summary: Path | None, verdicts: Verdicts) -> int:
    from lastgood.cli.processes import working_here
    from lastgood.cli.watch import watch
    from lastgood.views.bisection import BisectionView
    from lastgood.views.markdown import as_markdown

    def look(number: int) -> BisectionView:
        return BisectionView.model_validate(client.call("GET", f"/bisections/{number}", retry=True))

    numbers, service = [linked.id for linked in sent.bisections], client.service
    # With an embedded broker, there may be no server to do the work.
    with working_here(service, numbers) if service and service.settings.embedded and numbers else nullcontext():
        # The cases of a red night may all end in one verdict.
        views = list({it.id: it for it in watch(look, numbers, lambda: time.sleep(_LOOK_SECONDS), verdicts)}.values())
    if summary:
        _append(summary, "".join(f"\n{as_markdown(view, verdicts.line)}" for view in views))
    return verdicts.finish(views)


def _append(path: Path, text: str) -> None:
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(
            f"It was sent, but {path} cannot be written: {error.strerror}. Name another --summary."
        ) from None
