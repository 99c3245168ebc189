import pytest

from lastgood.logs import Rules, read

A, B, C, D = "1a2b3c4", "5d6e7f8", "9a8b7c6", "0f1e2d3"
OLD, NEW = "2.9.0.dev20250801+xpu", "2.9.0.dev20250805+xpu"
URL = "https://github.com/{}/commit/{}"
OPS = "torch-xpu-ops"
STATEMENTS = {
    "block": (f"last known good:\npytorch: {A}\ntriton: {C}\n{OPS}: {B}", {"pytorch": A, OPS: B}, {}),
    "two blocks": (f"**Bad**\n- torch: {B}\n\n**Good**\n- torch: {A}", {"pytorch": A}, {"pytorch": B}),
    "block, then the versions": (f"Last good pytorch: {A}\n\n### Versions\n{OPS}: {B}", {"pytorch": A}, {OPS: B}),
    "under its label": (f"Last good commit:\n```\n{A}\n```", {"pytorch": A}, {}),
    "one line": (
        f"good: pytorch {A}, {OPS} {B}; bad: pytorch {C}, {OPS} {D}",
        {"pytorch": A, OPS: B},
        {"pytorch": C, OPS: D},
    ),
    "word after": (f"Commit {A} is good and commit {B} is bad.", {"pytorch": A}, {"pytorch": B}),
    "subject of a nightly": (f"pytorch: 2025-03-04 nightly release ({B})", {}, {"pytorch": B}),
    "between": (f"It broke between {A} and {B}.", {"pytorch": A}, {"pytorch": B}),
    "dots": (f"{OPS}: {A}..{B}", {OPS: A}, {OPS: B}),
    "link": (f"Last passed: [{A}]({URL.format('intel/torch-xpu-ops', A)})", {OPS: A}, {}),
    "comparison": (f"https://github.com/pytorch/pytorch/compare/{A}...{B}", {"pytorch": A}, {"pytorch": B}),
    "releases": ("Works with torch 2.5.1 but fails with torch 2.6.0.", {"pytorch": "2.5.1"}, {"pytorch": "2.6.0"}),
    "negation": (
        "It does not work on PyTorch 2.6.0. No problem with 2.5.1.",
        {"pytorch": "2.5.1"},
        {"pytorch": "2.6.0"},
    ),
    "contraction": ("It doesn't work with torch 2.6.0.", {}, {"pytorch": "2.6.0"}),
    "short releases": ("We went from PyTorch 2.1 to 2.4.", {"pytorch": "2.1"}, {"pytorch": "2.4"}),
    "slower": ("torch 2.5 is slower\nRelease 2.5.1 is slower than 2.4.1.", {"pytorch": "2.4.1"}, {"pytorch": "2.5.1"}),
    "one word for collect_env": ("### Versions\n\n2.9.1", {}, {"pytorch": "2.9.1"}),
    "table of nightlies": (
        "Version | Status\n--|--\ntorch_2.9_nightly_20250801 | Passed\ntorch_2.9_nightly_20250805 | Failed",
        {"pytorch": "2025-08-01"},
        {"pytorch": "2025-08-05"},
    ),
    "times side by side": (f"model | {OLD} (ms) | {NEW} (ms)\n--|--|--\na | 1 | 2", {"pytorch": OLD}, {"pytorch": NEW}),
    "upgrade": ("After upgrading torch from 2.5.1 to 2.6.0 it stops.", {"pytorch": "2.5.1"}, {"pytorch": "2.6.0"}),
    "baseline": (
        f"- Target PyTorch: `torch=={NEW}`\n- Baseline: PyTorch release/2.8 wheel",
        {"pytorch": "release/2.8"},
        {"pytorch": NEW},
    ),
    "dates": (
        "Last good nightly: 2025-08-01\nFirst bad nightly: 2025-08-05",
        {"pytorch": "2025-08-01"},
        {"pytorch": "2025-08-05"},
    ),
    "hashes under wheels": (
        f"It is slower with torch=={NEW}. No regression with torch=={OLD}.\n\n- {NEW}\n  - Torch hash: {B}\n"
        f"  - Torch-xpu-ops hash: {D}\n\n- {OLD}\n  - Torch hash: {A}\n  - Torch-xpu-ops hash: {C}\n",
        {"pytorch": A, OPS: C},
        {"pytorch": B, OPS: D},
    ),
    "table of runs": (
        f"Status | Commit | Run\n--|--|--\nLast PASS | {A} | 1\nFirst FAIL | {B} | 2",
        {"pytorch": A},
        {"pytorch": B},
    ),
    "table of repositories": (f"| Repo | Good | Bad |\n|--|--|--|\n| {OPS} | {A} | {B} |", {OPS: A}, {OPS: B}),
    "nightly and main": (
        f"SW | Nightly commit | Main commit\n--|--|--\nPytorch|{A}|{B}\nTorchbench|/|{C}",
        {},
        {"pytorch": B},
    ),
    "collect_env": (
        f"PyTorch version: 2.9.0a0+git{A}\nCUDA used to build PyTorch: 12.4",
        {},
        {"pytorch": f"2.9.0a0+git{A}"},
    ),
    "collect_env of the good build": (f"good commit: {A}\n\nPyTorch version: 2.9.0a0+git{A}", {"pytorch": A}, {}),
    "another project's": (f"Triton passes at {A}, fails at {B}.\nbad: {URL.format('a/vision', C)}", {}, {}),
    "a fix": (f"Passed in the latest weekly run:\nPytorch: {A}", {}, {}),
    "a culprit": (f"Regressed commit: {A}\nFailing commit: {B}", {}, {"pytorch": B}),
    "going back": ("After switching back to torch 2.4.1, all is well.", {"pytorch": "2.4.1"}, {}),
    "range, the newer first": (f"Slower from torch=={NEW} to torch=={OLD}", {"pytorch": OLD}, {"pytorch": NEW}),
    "checkout": (f"pytorch: git checkout {A}\n{OPS} | Commit (pin): {B}", {}, {"pytorch": A, OPS: B}),
    "captioned table": (
        f"<p>Reference</p><table><tr><th>item<th>commit<tr><td>torch<td>{A}</table>",
        {"pytorch": A},
        {},
    ),
    "against a baseline": ("It regressed against PyTorch 2.11.", {"pytorch": "2.11"}, {}),
    "relative to a baseline": ("A 9% drop relative to torch 2.11.", {"pytorch": "2.11"}, {}),
    "baseline, said after": ("A regression on the torch 2.11 baseline.", {"pytorch": "2.11"}, {}),
    "versus, the older first": ("Regression: torch 2.11 vs torch 2.12", {"pytorch": "2.11"}, {"pytorch": "2.12"}),
    "merely mentioned": ("The numbers that we published alongside torch 2.11 were much better.", {}, {}),
    "what the writer runs": ("For all of this I am using torch 2.11 from the index.", {}, {"pytorch": "2.11"}),
    "later version that works": ("Fails with torch 2.5.1. Works with torch 2.7.0.", {}, {"pytorch": "2.5.1"}),
    "compact dates": (
        "good nightly: 20250801\nbad nightly: dev20250805",
        {"pytorch": "2025-08-01"},
        {"pytorch": "2025-08-05"},
    ),
    "dates with slashes": (
        "It broke from 2025/08/01 to 2025/08/05.",
        {"pytorch": "2025-08-01"},
        {"pytorch": "2025-08-05"},
    ),
    "control and treatment": (
        f"Control PyTorch commit: {A}\nTreatment PyTorch commit: {B}",
        {"pytorch": A},
        {"pytorch": B},
    ),
    "like other software's": ("torch: 2.9.0\ntriton: 3.5.0\nLast good version: 3.4.0", {}, {"pytorch": "2.9.0"}),
    "like ours": ("torch: 2.9.0\ntriton: 3.5.0\nLast good version: 2.8.0", {"pytorch": "2.8.0"}, {"pytorch": "2.9.0"}),
    "software that is not known": (f"It works with libfoo 1.2.3.\nLast good Helion commit: {A}", {}, {}),
    "like unknown software's": ("libfoo: 1.21.9\nLast known good: 1.19.2", {}, {}),
    "named after its number": ("It works with the 25.44.1 driver.", {}, {}),
    "below other software's commit": (f"Triton commit: {B}\nLast good commit: {A}", {}, {}),
    "under other software's heading": (f"### A crash\n\n### Triton\ngood: {A}\nbad: {B}", {}, {}),
    "statuses side by side": (
        "model | v2.10 | v2.9\n--|--|--\na | fail_accuracy | pass",
        {"pytorch": "v2.9"},
        {"pytorch": "v2.10"},
    ),
    "commits side by side": (
        f"model | new latency ({B}) | old latency ({A})\n--|--|--\na | 2 | 1",
        {"pytorch": A},
        {"pytorch": B},
    ),
    "drivers side by side": ("model | driver 25.44 (ms) | driver 26.09 (ms)\n--|--|--\na | 1 | 2", {}, {}),
    "two header rows in HTML": (
        "<table><tr><th><th>20250805<th>20250801<tr><th>model<th>fps<th>fps<tr><td>a<td>5<td>9</table>",
        {"pytorch": "2025-08-01"},
        {"pytorch": "2025-08-05"},
    ),
    "a spreadsheet's empty corner": (
        "  |  | PT2.10 | PT2.9\n-- | -- | -- | --\ntorchbench_float32_training | a | fail_accuracy | pass",
        {"pytorch": "2.9"},
        {"pytorch": "2.10"},
    ),
    "two releases that are merely named": ("torch 2.9\ntorch 2.10", {}, {}),
    "a suspect": (f"Suspected guilty commit: {URL.format('pytorch/pytorch', A)}", {}, {}),
    "a log's own numbers": (f"request {A} failed\n3 passed in 1.52 seconds\ngood: 0.93\nfailed at 12345678", {}, {}),
    "prose above the versions": (f"It works on the CPU.\npytorch: {B}", {}, {"pytorch": B}),
}


@pytest.mark.parametrize(("text", "good", "bad"), STATEMENTS.values(), ids=STATEMENTS)
def test_versions_are_kept_as_written(text, good, bad):
    reading = read(text)
    assert (reading.good, reading.bad) == (good, bad)


def test_repositories_may_have_any_names():
    reading = read(f"last known good:\ncore: {A}\ntimm: v1.0.9\n\nbad commit: {B}", Rules(repos=("core", "timm")))
    assert (reading.good, reading.bad) == ({"core": A, "timm": "v1.0.9"}, {"core": B})


@pytest.mark.parametrize("layout", ["{log}last good: {sha}\n\n", "last good: {sha}\n{log}\n"])
def test_each_finding_keeps_its_own_good_version(layout):
    parts = (
        layout.format(log=f"xpu  train {model}\nfail_accuracy\n", sha=sha) for model, sha in (("m1", A), ("m2", B))
    )
    reading = read("".join(parts))
    assert [finding.good for finding in reading.findings] == [{"pytorch": A}, {"pytorch": B}]
    assert reading.good == {}


def test_versions_below_a_long_log_are_found():
    assert read("step done\n" * 20_000 + f"last known good:\npytorch: {A}\n").good == {"pytorch": A}


def test_collect_env_is_kept_as_the_environment():
    text = "PyTorch version: 2.6.0\nOS: Ubuntu 24.04\n\nFlags: fpu vme\nCPU MHz: 800.000\n[pip3] triton==3.2.0\n"
    assert read(text).environment == {"PyTorch version": "2.6.0", "OS": "Ubuntu 24.04", "triton": "3.2.0"}
