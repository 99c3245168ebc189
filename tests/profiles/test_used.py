"""What the profiles write to $LASTGOOD_USED."""

import os
import subprocess
import sys

import pytest

from lastgood.config.profiles.scripts.programs import IN_PAIR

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


COMPARISON = """
import torch
from torch._dynamo.testing import same
exact = torch.zeros(2000, dtype=torch.float64)
eager = exact.float() + 0.5
assert same([eager], [eager], fp64_ref=None, tol=0)
print(same([eager, {"grad": eager}], [eager, {"grad": eager + 0.3}], [exact, {"grad": exact}], tol=0.01))
"""


def test_margin_of_a_comparison_that_passes_is_printed(tmp_path):
    (tmp_path / "suite.py").write_text(COMPARISON)
    (tmp_path / "common.py").write_text(COMMON)
    command = [sys.executable, IN_PAIR / "record_operators.py", tmp_path / "suite.py"]
    done = subprocess.run(command, env=os.environ | {"LASTGOOD_KIND": "accuracy"}, capture_output=True, text=True)
    assert done.stdout == f"True\naccuracy margin: {0.8 / (2 * 0.5 + 0.01 / 10):.4f} of the tolerance\n"
    assert "RMSE" not in done.stderr
