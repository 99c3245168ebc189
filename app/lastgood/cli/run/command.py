"""The `lastgood run` command."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lastgood.cli import options
from lastgood.cli.bisect import search_here, tell_what_was_accepted
from lastgood.cli.terminal import tell
from lastgood.errors import InputError

_SPEED = "For a slowdown"
# The branches that the two ends get in lastgood's mirror, since they may be on none of the user's.
_NEWER, _OLDER = "work-tree", "work-tree-good"


def run(
    command: Annotated[
        list[str], Argument(help="Exits with 0 for a pass, 125 to skip a commit, and else for a failure.")
    ],
    good: Annotated[str, Option(metavar="REV", help="Where it passed.")],
    bad: Annotated[str, Option(metavar="REV", help="Where it fails.")] = "HEAD",
    build: Annotated[str | None, Option(metavar="COMMAND", help="Builds a checkout in place, before the test.")] = None,
    log: Annotated[Path | None, Option(help="A log of the failure. Without one, the bad commit is run first.")] = None,
    goal: options.Goal = "break",
    rate: options.Rate = None,
    patch: options.Patch = None,
    use: options.Use = None,
    metric: Annotated[
        str | None, Option(metavar="REGEX", rich_help_panel=_SPEED, help="Its group is the number that got worse.")
    ] = None,
    better: Annotated[
        str, Option(metavar="lower|higher", rich_help_panel=_SPEED, help="Which way is better.")
    ] = "lower",
    tolerance: Annotated[float, Option(rich_help_panel=_SPEED, help="The smallest relative change to blame.")] = 0.05,
    no_follow_up: Annotated[bool, Option("--no-follow-up", help="End with the verdict, and try no revert.")] = False,
    as_json: options.Json = False,
) -> None:
    """Find the commit that broke a command, in this git work tree: `lastgood run --good v1.0 -- python train.py`.

    The command runs in checkouts of lastgood's own, with your environment. After Ctrl-C, the same line goes on. It
    exits as `bisect` does.
    """
    from lastgood.bisections.intake.accept import accept_report
    from lastgood.cli.processes import log_to_terminal, stop_on_sigterm
    from lastgood.cli.run.resuming import suite_to_search
    from lastgood.cli.run.setup import write_setup
    from lastgood.cli.run.work_tree import WorkTree
    from lastgood.config.load import load_config
    from lastgood.config.schema import MetricRule
    from lastgood.service import service_of
    from lastgood.views.words import MOST_NAMED, list_words

    tree = WorkTree.around(Path.cwd())
    good, bad = tree.commit("--good", good), tree.commit("--bad", bad)
    if good == bad:
        raise InputError("--good and --bad are the same commit. Give one where it passed as --good.")
    with options.naming_options(pattern="metric"):
        rule = MetricRule(pattern=metric, better=better, tolerance=tolerance) if metric else None
    setup = write_setup(tree, bad, command, build, rule.model_dump(exclude_none=True) if rule else {}, not no_follow_up)
    config = load_config(setup.config)
    config.repos[0] = config.repos[0].model_copy(update={"branch": _NEWER, "branches": [_OLDER]})
    service = service_of(config)
    ends = {"good": [f"{setup.repo}={good}"], "bad": [f"{setup.repo}={bad}"]}
    suite = suite_to_search(service, setup.key)
    given = options.file_fields(goal=goal, rate=rate, use=use, test=setup.test, suite=suite, **ends)
    fields = options.with_patches(given.report_fields(), patch)
    log_to_terminal()
    stop_on_sigterm()
    older, newer = fields.goal.good_first(good, bad)
    # A follow-up looks whether the user's own head has the fix already.
    head = tree.commit("HEAD", "HEAD") if tree.ask("merge-base", "--is-ancestor", newer, "HEAD") is not None else newer
    service.mirrors[setup.repo].own_branches = {_NEWER: head, _OLDER: older}
    for path in setup.copied:
        tell(f"Every checkout gets your {path}.")
    if left_out := [path for path in tree.uncommitted if path not in setup.copied]:
        tell(f"No checkout has your uncommitted changes to {list_words(left_out, MOST_NAMED)}.")
    with options.copy_of_log(log) if log else BytesIO() as file:
        accepted = accept_report(service, fields, file, str(log or ""), git_timeout=None, unseen=True)
    tell_what_was_accepted(accepted, setup.config)
    tell(f"To keep this setup as a config, copy {setup.config} to lastgood.toml.")
    search_here(service, [row.id for row in accepted.bisections], setup.config, as_json, "the same command")
