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
    "table of nightlies": (
        "Version | Status\n--|--\ntorch_2.9_nightly_20250801 | Passed\ntorch_2.9_nightly_20250805 | Failed",
        {"pytorch": "2025-08-01"},
        {"pytorch": "2025-08-05"},
    ),
    "times side by side": (f"model | {OLD} (ms) | {NEW} (ms)\n--|--|--\na | 1 | 2", {"pytorch": OLD}, {"pytorch": NEW}),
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
    "checkout": (f"pytorch: git checkout {A}\n{OPS} | Commit (pin): {B}", {}, {"pytorch": A, OPS: B}),
    "captioned table": (
        f"<p>Reference</p><table><tr><th>item<th>commit<tr><td>torch<td>{A}</table>",
        {"pytorch": A},
        {},
    ),
    "merely mentioned": ("The numbers that we published alongside torch 2.11 were much better.", {}, {}),
    "later version that works": ("Fails with torch 2.5.1. Works with torch 2.7.0.", {}, {"pytorch": "2.5.1"}),
    "compact dates": (
        "good nightly: 20250801\nbad nightly: dev20250805",
        {"pytorch": "2025-08-01"},
        {"pytorch": "2025-08-05"},
    ),
    "dates with slashes": (
        "It broke between 2025/08/05 and 2025/08/01.",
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
    "in brackets": (f"- {A} (good)\n- {B} (bad)", {"pytorch": A}, {"pytorch": B}),
    "with its subject": (f"Last good commit: {A} Speed up the loader", {"pytorch": A}, {}),
    "collect_env below a heading": (
        f"Good:\npytorch: {A}\n\nPyTorch version: 2.9.0",
        {"pytorch": A},
        {"pytorch": "2.9.0"},
    ),
    "start of a sentence": ("On torch 2.8.0, 2.7.1 I have never seen it.", {}, {}),
    "scores": ("torch 2.9 accuracy: 76.1 -> 70.2, between 1.5 and 2.5 times worse", {}, {}),
    "prose above the versions": (f"It works on the CPU.\npytorch: {B}", {}, {"pytorch": B}),
}


@pytest.mark.parametrize(("text", "good", "bad"), STATEMENTS.values(), ids=STATEMENTS)
def test_versions_are_kept_as_written(text, good, bad):
    reading = read(text)
    assert (reading.good, reading.bad) == (good, bad)


@pytest.mark.parametrize(
    ("sentence", "revision"),
    [
        ("I upgraded from torch 2.8.0 and now it crashes.", "2.8.0"),
        (f"Throughput regression from `{A}`", A),
        ("It does not work on PyTorch 2.6.0.", "2.6.0"),
        ("It regressed against PyTorch 2.11.", "2.11"),
    ],
)
def test_version_in_a_sentence_is_offered_and_not_used(sentence, revision):
    reading = read(f"{sentence}\nTypeError: x")
    assert (reading.good, reading.bad, reading.mentioned, reading.is_sure) == ({}, {}, (revision,), True)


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
