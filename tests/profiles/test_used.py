"""What the profiles write to $LASTGOOD_USED."""

import os
import subprocess
import sys

import pytest

from lastgood.config.profiles.scripts.programs import IN_PAIR
from tests.profiles.machine import Machine
from tests.profiles.upstream import Repository

pytestmark = pytest.mark.slow
HARNESS = """
import torch
from common import BenchmarkRunner
BenchmarkRunner().validate_model(torch.nn.SiLU())
print("pass", torch.ones(1).cos().shape)
"""
COMMON = """
import torch
class BenchmarkRunner:
    def validate_model(self, model):
        model(torch.ones(2, requires_grad=True)).sum().backward()
"""


def test_operators_of_the_model_s_first_pass_are_recorded_and_no_others(tmp_path):
    (tmp_path / "suite.py").write_text(HARNESS)
    (tmp_path / "common.py").write_text(COMMON)
    command = [sys.executable, IN_PAIR / "record_operators.py", tmp_path / "suite.py"]
    variables = os.environ | {"LASTGOOD_USED": str(tmp_path / "used")}
    assert subprocess.run(command, env=variables, capture_output=True, text=True).stdout.startswith("pass")
    used = set((tmp_path / "used").read_text().splitlines())
    assert used & {"aten::silu", "aten::silu_backward", "aten::cos"} == {"aten::silu", "aten::silu_backward"}


@pytest.mark.xdist_group("profiles")
def test_files_whose_code_ran_are_recorded_unless_speed_is_measured(upstream, tmp_path):
    project = Repository(tmp_path / "project")
    files = {
        "src/nets/__init__.py": "from . import called, idle",
        "src/nets/called.py": "class Net:\n    def run(self): pass",
        "src/nets/idle.py": "def run(): pass",
        "src/nets/unloaded.py": "",
    }
    commit = project.commit("Start", files)
    machine = Machine(tmp_path / "machine", "python", upstream, [project])
    (machine.folder / "repro.py").write_text("import nets\nnets.called.Net().run()\nraise SystemExit(1)")
    for kind in ("crash", "performance"):
        machine.run(machine.config.tests["script"].command, [commit], LASTGOOD_USED=tmp_path / kind, LASTGOOD_KIND=kind)
    assert (tmp_path / "crash").read_text().splitlines() == ["src/nets/__init__.py", "src/nets/called.py"]
    assert not (tmp_path / "performance").exists()
