"""The terminal asks where a reading is not sure."""

import os
import pty
import subprocess
import sys

import pytest

PROSE = "It crashes since I upgraded from core 2.8.0.\n"


@pytest.mark.slow
def test_with_nobody_to_ask_the_question_is_the_answer(plain_project):
    project = plain_project.history(size=4)
    (project.folder / "issue.md").write_text(PROSE)
    command = [sys.executable, "-m", "lastgood", "bisect", "issue.md"]
    done = subprocess.run(command, cwd=project.folder, input="y\n", capture_output=True, text=True)
    code, said = done.returncode, done.stderr
    assert (code, "Is it a failure all the same?" in said, "2.8.0, which is not used" in said) == (2, True, True)


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "is_started"), [(b"y\n", True), (b"\n", False)])
def test_person_at_the_terminal_is_asked(plain_project, typed, is_started):
    project = plain_project.history(size=4)
    (project.folder / "issue.md").write_text(PROSE)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    command = [sys.executable, "-m", "lastgood", "submit", "issue.md", f"--good=core={project.good['core']}"]
    done = subprocess.run(command, cwd=project.folder, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE)
    shown = os.read(keyboard, 4096)
    os.close(keyboard)
    os.close(terminal)
    assert (b"Bisect it? [y/N]" in shown, b"queued" in done.stdout) == (True, is_started)
