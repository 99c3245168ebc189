import json

import pytest

from tests.support.project import BUG, MASKED, failure_log


@pytest.mark.slow
def test_other_failure_is_shown_beside_the_reported_one_and_found_by_one_more_command(plain_project, plain_processes):
    project = plain_project.history(core={2: MASKED}, size=3)
    stopped = plain_processes.run("bisect", "-", "--good", f"core={project.core.line[0]}", stdin=failure_log())
    assert stopped.returncode == 1
    assert "reported: Accuracy failed for key name stem.weight.grad seen: ImportError" in " ".join(
        stopped.stdout.split()
    )
    assert "lastgood adopt 1" in stopped.stdout
    found = plain_processes.run("adopt", 1)
    assert (found.returncode, project.core.line[2] in found.stdout) == (0, True)


@pytest.mark.slow
def test_log_with_no_failure_is_refused_until_its_sender_insists(plain_project, plain_processes):
    project = plain_project.history(core={2: BUG}, size=3).configure(test="")
    (project.folder / "test.sh").write_text('[ -e "$LASTGOOD_BUILD/bug" ] && echo "sum 43" || echo "sum 42"')
    command = "bisect", "-", "--good", f"core={project.core.line[0]}"
    refused = plain_processes.run(*command, stdin="sum 43\n")
    assert (refused.returncode, "--failed" in refused.stderr) == (2, True)
    sent = plain_processes.run("submit", *command[1:], "--failed", "--wait", "--json", stdin="sum 43\n")
    (done,) = json.loads(sent.stdout)["bisections"]
    again = plain_processes.run(*command, "--failed", stdin="sum 43\n")
    assert (again.returncode, f"see bisection {done['id']}" in again.stderr) == (0, True)
    assert [commit["sha"] for commit in done["verdict"]["commits"]] == [project.core.line[2]]
