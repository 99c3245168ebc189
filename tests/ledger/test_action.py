import os
import re
import shutil
import subprocess
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from lastgood.api.server import serving
from tests.ledger.test_files import ACCURACY, STATUSES
from tests.support.project import TOKEN

ROOT = Path(__file__).parents[2]
ACTION = ROOT / "action"


def needing(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


@needing("actionlint")
def test_the_action_and_the_documented_workflow_pass_actionlint(tmp_path):
    """actionlint reads only workflows, so the action's steps are also checked as those of one."""
    shutil.copytree(ACTION, tmp_path / "action")
    (tmp_path / ".git").mkdir()
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1]
    (workflows / "example.yml").write_text(re.sub(r"uses: \S+/action@\S+", "uses: ./action", example))
    inputs, steps = re.search(r"inputs:\n(.*)runs:.*?steps:\n(.*)", (ACTION / "action.yml").read_text(), re.S).groups()
    typed = textwrap.indent(re.sub(r"(?m)^  \w+:$", r"\g<0>\n    type: string", inputs), "    ")
    job = "jobs:\n  upload:\n    runs-on: ubuntu-latest\n    steps:\n"
    (workflows / "steps.yml").write_text(f"on:\n  workflow_call:\n    inputs:\n{typed}{job}{steps}")
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


class SignInPage(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"<html>Please sign in</html>")


@needing("curl")
def test_the_action_fails_on_an_answer_that_is_not_ours(tmp_path):
    (tmp_path / ACCURACY).write_text(STATUSES)
    job = dict.fromkeys(("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID", "LASTGOOD_TOKEN"), "x")
    job |= {"PATH": os.environ["PATH"], "GITHUB_STEP_SUMMARY": "job.md", "RESULTS": ACCURACY, "COMMITS": "", "CASE": ""}
    with HTTPServer(("127.0.0.1", 0), SignInPage) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        job["LASTGOOD_URL"] = f"http://127.0.0.1:{proxy.server_port}"
        done = subprocess.run(["bash", ACTION / "upload.sh"], cwd=tmp_path, env=job, capture_output=True, text=True)
    assert (done.returncode, "not lastgood's" in done.stderr, (tmp_path / "job.md").exists()) == (1, True, False)


@pytest.mark.slow
@needing("curl")
def test_the_action_uploads_a_night_and_writes_the_job_summary(plain_nights):
    project = plain_nights.project.history()
    (project.folder / "a night").mkdir()
    (project.folder / "a night" / ACCURACY).write_text(STATUSES)
    (project.folder / "a night" / "gone.log").symlink_to("nowhere")
    (project.folder / "a night" / "circle").symlink_to(".")
    (project.folder / "a night" / "a link.csv").symlink_to("../skipped.csv")
    (project.folder / "skipped.csv").write_text("dev,name,accuracy\nxpu,vit,pass_due_to_skip\n")
    job = {
        "PATH": os.environ["PATH"],
        "GITHUB_SERVER_URL": "https://github.test",
        "GITHUB_REPOSITORY": "team/nightly",
        "GITHUB_RUN_ID": "7",
        "GITHUB_STEP_SUMMARY": "job.md",
        "RESULTS": "a night",
        "COMMITS": "".join(f"{repo}={sha}\n" for repo, sha in plain_nights.pair(1).items()),
        "HARDWARE": "bmg-lts",
        "CASE": "suite=a & $(b)",
    }
    nothing = {"RESULTS": "skipped.csv"}
    with serving(project.service, "127.0.0.1", 0) as url:
        refused, taken, warned, strict = (
            subprocess.run(
                ["bash", ACTION / "upload.sh"],
                cwd=project.folder,
                env=job | {"LASTGOOD_URL": url, "LASTGOOD_TOKEN": TOKEN} | more,
                capture_output=True,
                text=True,
                check=False,
            )
            for more in ({"LASTGOOD_TOKEN": "revoked"}, {}, nothing, nothing | {"STRICT": "true"})
        )
    assert (refused.returncode, "The token is unknown" in refused.stderr) == (1, True), refused.stderr
    assert taken.returncode == 0, taken.stderr
    assert "::warning" not in taken.stdout
    assert [(done.returncode, done.stdout.split()[0]) for done in (warned, strict)] == [
        (0, "::warning"),
        (1, "::error"),
    ]
    assert "1 passed, 1 failed" in (project.folder / "job.md").read_text()
    history = plain_nights.get(f"/{plain_nights.case()['id']}/history")
    assert (history["case"]["suite"], history["case"]["hardware"]) == ("a & $(b)", "bmg-lts")
    assert history["items"][0]["source_url"] == "https://github.test/team/nightly/actions/runs/7"
