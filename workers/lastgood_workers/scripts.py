"""A job that brings a script, which only a worker whose own config allows it runs."""

from __future__ import annotations

from pathlib import Path

from lastgood.config.schema import Config, TestRule
from lastgood.config.scripts import script_rule
from lastgood.fleet.jobs.records import TestJob
from lastgood_workers.build_folder import empty


def rule_for(job: TestJob, config: Config, folder: Path) -> tuple[TestRule, dict[str, str]]:
    """The job's test, and the variables that it needs beside the usual ones. A script is written under `folder`."""
    if job.script is None:
        return config.tests[job.test], {}
    # The service offers it to no such worker, but it is not the service's to decide.
    if not config.scripts.allow:
        raise PermissionError("This worker runs no scripts. Set scripts.allow in its config.")
    # Python imports from a script's folder first, so nothing else lies there.
    path = folder / "script" / "repro.py"
    empty(path.parent)
    path.write_text(job.script, encoding="utf-8")
    return script_rule(config), {"LASTGOOD_SCRIPT": str(path)}
