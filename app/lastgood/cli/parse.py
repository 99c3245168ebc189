"""`lastgood parse`."""

from __future__ import annotations

from lastgood.cli import options
from lastgood.cli.terminal import say, say_json
from lastgood.errors import InputError


def parse(log: options.Log, config: options.ConfigPath = None, as_json: options.Json = False) -> None:
    """Show what is read from a log. It needs no config, but uses one that is there."""
    from lastgood import logs
    from lastgood.config.load import config_path, load_config
    from lastgood.logs.questions import question_of, unused_versions

    rules = load_config(config).log_rules if config or config_path().exists() else logs.Rules()
    with options.open_log(log) as file:
        reading = logs.read(file, rules, str(log))
    if reading.is_unknown_format:
        raise InputError(reading.why)
    if as_json:
        say_json(logs.as_json(reading))
        return
    for finding in reading.findings:
        case = [finding.test_id, finding.model, finding.device, finding.hardware]
        case += [finding.mode, finding.dtype, finding.suite, finding.variant]
        say(f"{finding.kind}: {' '.join(filter(None, case)) or 'no case is named'}")
        say(f"  cause: {finding.cause or 'not shown'}{f' (line {finding.line})' if finding.line else ''}")
        if finding.machine_trouble:
            say("  The machine is at fault, and no commit.")
        say(f"  signature: {finding.signature}")
    if question := question_of(reading):
        say(f"Not sure. {question}\nIt starts nothing until you confirm it, as with `lastgood bisect --failed`.")
    elif reading.why:
        say(reading.why)
    if reading.findings and reading.left_out:
        say(f"It was not read whole. {reading.left_out}")
    if reading.results:
        passed = sum(result.passed for result in reading.results)
        say(f"results: {passed:,} passed, {len(reading.results) - passed:,} failed")
    for label, versions in (("good", reading.good), ("bad", reading.bad)):
        if versions:
            say(f"{label}: " + ", ".join(f"{repo} {version}" for repo, version in versions.items()))
    if not reading.good and (unused := unused_versions(reading)):
        say(unused)
