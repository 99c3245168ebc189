"""`lastgood bisect` and `lastgood plan`: a report, with no server."""

from __future__ import annotations

import gc
from contextlib import nullcontext
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from lastgood.cli import options
from lastgood.cli.terminal import Exit, confirms, say, say_json, say_table, tell
from lastgood.errors import InputError, describe_faults

if TYPE_CHECKING:
    from lastgood.bisections.intake.accept import Accepted
    from lastgood.bisections.intake.requests import ReportFields
    from lastgood.service import Service


def bisect(
    log: Annotated[Path | None, typer.Argument(help="A log or report; - reads standard input.")] = None,
    script: Annotated[
        Path | None, typer.Option(help="Run in place of a test: Python, unless it has a #! line. The log is optional.")
    ] = None,
    good: options.Good = None,
    bad: options.Bad = None,
    goal: options.Goal = "break",
    rate: options.Rate = None,
    failed: options.Failed = False,
    patch: options.Patch = None,
    use: options.Use = None,
    model: options.Model = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
    mode: options.Mode = None,
    suite: options.Suite = None,
    test: options.Test = None,
    test_id: options.TestId = None,
    hardware: options.Hardware = None,
    variant: options.Variant = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Find the commit behind a failure, here and now. After Ctrl-C, the same command goes on from where it was.

    Exits with 0 when commits are named, 1 on an error, 2 on bad input, 3 when no commit is at fault, and 4 when the
    budget ran out.
    """
    from lastgood.bisections.intake.accept import accept_report
    from lastgood.cli.processes import log_to_terminal, stop_on_sigterm
    from lastgood.service import open_service

    case = {"model": model, "device": device, "dtype": dtype, "mode": mode, "suite": suite, "test": test}
    case |= {"hardware": hardware, "variant": variant, "test_id": test_id}
    given = options.file_fields(good=good, bad=bad, goal=goal, rate=rate, failed=failed, use=use, **case)
    fields = options.with_patches(given.report_fields(), patch)
    if not (log or script):
        raise InputError("Name a log, or a Python script that shows the failure with --script.")
    fields = _with_script(fields, script) if script else fields
    service = open_service(config)
    log_to_terminal()
    stop_on_sigterm()
    for mirror in service.mirrors:
        if not mirror.path.exists():
            tell(f"Cloning {mirror.name}.")
    with options.copy_of_log(log) if log else BytesIO() as file:
        accepted = accept_report(service, fields, file, str(log or ""), git_timeout=None)
        if (question := accepted.remarks.question) and confirms(question, *accepted.remarks.notes):
            fields = fields.model_copy(update={"failed": True})
            accepted = accept_report(service, fields, file, str(log or ""), git_timeout=None)
    tell_what_was_accepted(accepted, config)
    search_here(service, [row.id for row in accepted.bisections], config, as_json, "the same command")


def tell_what_was_accepted(accepted: Accepted, config: Path | None) -> None:
    from lastgood.cli.status import command_line

    if not accepted.bisections:
        lead = "Nothing was started." if accepted.remarks.question else "There is nothing to bisect."
        raise InputError("\n".join([lead, *accepted.notes]))
    for note in accepted.notes:
        tell(note)
    for row in accepted.bisections:
        if not row.state.is_active:
            reopen = command_line(None, config).of(f"reopen {row.id} --afresh")
            tell(
                f"Bisection {row.id} has answered this already. "
                f"If you have changed the test since, run `{reopen}`, and then this again."
            )


def _with_script(fields: ReportFields, path: Path) -> ReportFields:
    from pydantic import ValidationError

    try:
        script = path.read_text(encoding="utf-8-sig")
        return fields.model_validate(fields.model_dump() | {"script": script, "script_name": path.name[-100:]})
    except ValidationError as error:
        raise InputError(describe_faults(error.errors(), "--{}".format)) from None
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. Name a Python file, in UTF-8.") from None


def adopt(
    number: options.Number, url: options.Url = None, config: options.ConfigPath = None, as_json: options.Json = False
) -> None:
    """Where the bad pair fails but not as reported, search for the failure that was seen.

    Without a service, the search is made here and now, and it exits as `bisect` does.
    """
    from lastgood.cli.client import connect

    client = connect(url, config)
    answer = client.call("POST", f"/bisections/{number}/adopt")
    if (service := client.service) and service.settings.embedded:
        search_here(service, [answer["id"]], config, as_json, "the same `lastgood bisect`")
    elif as_json:
        say_json(answer)
    else:
        say(f"Bisection {answer['id']} goes on. {answer['assumed'][-1]}")


def search_here(service: Service, numbers: list[int], config: Path | None, as_json: bool, resuming: str) -> NoReturn:
    from lastgood.cli.processes import working_here
    from lastgood.cli.status import command_line
    from lastgood.cli.watch import Verdicts, look_in, until_it_changes, watch

    verdicts = Verdicts(as_json, command_line(None, config))
    look = look_in(service, service.config.project.url or "")
    try:
        with working_here(service, numbers):
            views = watch(look, numbers, until_it_changes(service), verdicts)
    except KeyboardInterrupt:
        tell(f"Stopped. Run {resuming} to go on from here.")
        raise typer.Exit(Exit.INTERRUPTED) from None
    raise typer.Exit(verdicts.finish(views))


def plan(
    log: Annotated[Path | None, typer.Argument(help="A log or report; without one, give --good.")] = None,
    good: options.Good = None,
    bad: options.Bad = None,
    goal: options.Goal = "break",
    rate: options.Rate = None,
    failed: options.Failed = False,
    model: options.Model = None,
    device: options.Device = None,
    dtype: options.Dtype = None,
    mode: options.Mode = None,
    suite: options.Suite = None,
    test: options.Test = None,
    test_id: options.TestId = None,
    hardware: options.Hardware = None,
    variant: options.Variant = None,
    config: options.ConfigPath = None,
    as_json: options.Json = False,
) -> None:
    """Show the candidates, top suspects, first pairs and expected hours, without building anything."""
    # Most of a plan's time goes to imports, and it ends before its garbage could matter.
    gc.disable()
    from lastgood.bisections.intake.plan import plan_report
    from lastgood.service import open_service
    from lastgood.views.runs import how_words
    from lastgood.views.words import count_words, duration_words, pair_words

    case = {"model": model, "device": device, "dtype": dtype, "mode": mode, "suite": suite, "test": test}
    case |= {"hardware": hardware, "variant": variant, "test_id": test_id}
    fields = options.file_fields(good=good, bad=bad, goal=goal, rate=rate, failed=failed, **case).report_fields()
    with options.open_log(log) if log else nullcontext() as file:
        planned = plan_report(open_service(config), fields, file, str(log or "")).answer
    if as_json:
        say_json(planned.model_dump(mode="json"))
        return
    for one in planned.plans:
        sizes = ", ".join(f"{count:,} in {name}" for name, count in one.commits.items())
        say(f"{one.title} (tests.{one.test})\n  good: {pair_words(one.good)}\n  bad:  {pair_words(one.bad)}")
        for line in one.assumed:
            say(f"  {line}")
        say(f"  commits: {sizes}; {count_words(one.candidates, 'candidate')} after `ignore`")
        for first in one.first_pairs:
            how = how_words("ready" if first.source == "fetched" and not first.how else first.how, first.binary)
            say(f"  first: {pair_words(first.pair)}{f' ({how})' if how else ''}")
        say(f"  expected: {duration_words(one.hours * 3600)} of machine time\n")
        if one.suspects:
            rows = ((it.commit.name, f"{it.weight:.0f}x", it.commit.subject[:60], it.reason) for it in one.suspects)
            say_table(("suspect", "weight", "subject", "why"), rows)
            say()
    for note in planned.notes:
        say(note)
