import pytest
from pathspec import GitIgnoreSpec

from lastgood.config.profiles import write_profile
from lastgood.errors import InputError
from tests.profiles.machine import Machine
from tests.profiles.upstream import Repository


def test_profile_overwrites_nothing_and_writes_nothing_then(tmp_path):
    (tmp_path / "lastgood.toml").write_text("mine")
    with pytest.raises(InputError, match=r"lastgood\.toml"):
        write_profile("pytorch", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_unknown_profile_names_the_known_ones(tmp_path):
    with pytest.raises(InputError, match="pytorch-xpu, pytorch, python"):
        write_profile("jax", tmp_path)


@pytest.mark.parametrize(
    ("repo", "path", "blamed_by", "rebuilds"),
    [
        ("pytorch", "docs/source/notes.md", set(), False),
        ("pytorch", "test/test_nn.py", {"unit"}, False),
        ("pytorch", "benchmarks/dynamo/timm_models.yaml", {"accuracy"}, False),
        ("pytorch", ".ci/docker/ci_commit_pins/triton-xpu.txt", {"accuracy", "unit"}, False),
        ("pytorch", ".ci/docker/ci_commit_pins/nccl-cu126.txt", {"accuracy", "unit"}, True),
        ("pytorch", ".github/ci_commit_pins/vision.txt", {"accuracy", "unit"}, True),
        ("pytorch", "torch/_inductor/lowering.py", {"accuracy", "unit"}, False),
        ("pytorch", "torch/csrc/jit/tensorexpr/codegen_external.py", {"accuracy", "unit"}, True),
        ("pytorch", "torchgen/gen.py", {"accuracy", "unit"}, True),
        ("torch-xpu-ops", ".github/workflows/pull.yml", set(), False),
        ("torch-xpu-ops", "test/xpu/test_ops_xpu.py", {"unit"}, False),
        ("torch-xpu-ops", ".ci/benchmarks/timm_models.yaml", {"accuracy"}, False),
        ("torch-xpu-ops", "tools/codegen/remove_headers.py", {"accuracy", "unit"}, True),
        ("torch-xpu-ops", "test/sycl/main.cpp", {"accuracy", "unit"}, True),
    ],
)
def test_a_path_counts_for_the_tests_that_it_can_change(xpu, repo, path, blamed_by, rebuilds):
    table = next(table for table in xpu.config.repos if table.name == repo)
    ignored = {test: xpu.config.tests[test].ignore.get(repo, table.ignore) for test in ("accuracy", "unit")}
    assert {
        test for test, globs in ignored.items() if not GitIgnoreSpec.from_lines(globs).match_file(path)
    } == blamed_by
    assert GitIgnoreSpec.from_lines(table.no_rebuild).match_file(path) != rebuilds


@pytest.mark.slow
@pytest.mark.xdist_group("profiles")
def test_pytorch_profile_builds_and_tests_one_repository_on_the_cpu(upstream, tmp_path):
    machine = Machine(tmp_path, "pytorch", upstream, [upstream.pytorch])
    done = machine.build((upstream.new_style,)).test("accuracy", model="TinyBert", suite="huggingface")
    assert (done.status, "cpu  train TinyBert" in done.log) == (0, True), done.log


@pytest.mark.slow
@pytest.mark.xdist_group("profiles")
@pytest.mark.parametrize("released", [False, True])
def test_python_profile_tests_each_commit_s_own_source(upstream, tmp_path, released):
    project = Repository(tmp_path / "project")
    files = {
        "pyproject.toml": '[project]\ndependencies = ["numpy==1.0"]',
        "tests/test_sum.py": "from importlib.metadata import version\nfrom sums import ONE\n"
        "def test_one(): assert (ONE, version('numpy')) == (1, '1.0')",
    }
    commits = (
        project.commit("Start", files | {"src/sums.py": "ONE = 1"}),
        project.commit("Oops", {"src/sums.py": "ONE = 1 + 1"}),
    )
    machine = Machine(tmp_path / "machine", "python", upstream, [project], released=released)
    command = machine.config.tests["unit"].command
    runs = [machine.run(command, [commit], LASTGOOD_TEST_ID="tests/test_sum.py::test_one") for commit in commits]
    assert [run.status for run in runs] == [0, 1], runs[0].log
