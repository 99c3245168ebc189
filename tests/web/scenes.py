"""A project with something on every page: verdicts from real runs, and a ledger. The benchmark makes a large one."""

import json
import time
from dataclasses import dataclass
from itertools import cycle, product

from sqlalchemy import update

from lastgood.bisections.intake.accept import accept_report
from lastgood.bisections.intake.requests import ReportFields
from lastgood.bisections.verifying import Fix, verify_fix
from lastgood.ledger.cases.places import place_of
from lastgood.ledger.cases.recording import CaseResult, record
from lastgood.search.records import Answer
from lastgood.store.cases import Case
from lastgood.store.tables import Bisection, State, Worker
from lastgood.store.tables.outbox import Message
from tests.support.project import READ, Project
from tests.support.repos import EPOCH
from tests.views.stored import commit, confirming, drifting, inside_a_pin, store

MARKUP = '<img src="/x" onerror="alert(1)"><script>alert(2)</script>'
CULPRIT_SUBJECT = "Fuse the bias gradient into the conv backward kernel (#4182)"
WEEKS = 6 * 7 * 86400
NIGHTS = 5
COLUMNS = list(product(("xpu", "cuda"), ("training", "inference"), ("bfloat16", "float32")))
TOPICS = ("attention", "softmax", "layer_norm", "matmul", "pooling", "embedding", "allocator", "scheduler", "dropout")
VERBS = ("Speed up", "Simplify", "Add tests for", "Fix a warning in", "Vectorize")
MORE_CONFIG = r"""
[tests.speed]
command = "sh speed.sh"
minutes = 5
metric = { name = "speedup", pattern = '^([0-9.]+)x$', better = "higher" }

[environment]
command = "cat machine.txt"
"""
DRIVER_FAULT = """
if [ "$LASTGOOD_MODEL" = whisper ] && grep -q 25.18 machine.txt; then
  echo "xpu  train whisper"; echo "RuntimeError: could not create a primitive"; exit 1
fi
"""
SPEED = """
echo test >> calls
if [ -e "$LASTGOOD_BUILD/slow" ]; then level=1.2; else level=1.4; fi
echo "$level$(($(wc -l < calls) * 7 % 3))x"
"""
LAYERS = """
if [ -e "$LASTGOOD_BUILD/bug-resnet" ]; then side=failing; else side=passing; fi
cp $side.json "$LASTGOOD_OUT/layers.json"
"""


@dataclass(frozen=True)
class Scene:
    project: Project
    # The ids of its bisections.
    culprit: int
    slowdown: int
    environment: int
    running: int
    # Stored, and not searched for.
    inside_a_pin: int
    drift: int
    likely: int

    @property
    def addresses(self):
        """Of every kind of page, by name."""
        failed = next(run for run in self.project.view(self.culprit).steps if run.outcome == "fail")
        return {
            "overview": "/",
            "bisections": "/bisections",
            "culprit": f"/bisections/{self.culprit}",
            "slowdown": f"/bisections/{self.slowdown}",
            "environment": f"/bisections/{self.environment}",
            "under way": f"/bisections/{self.running}",
            "inside a pin": f"/bisections/{self.inside_a_pin}",
            "drift": f"/bisections/{self.drift}",
            "likely": f"/bisections/{self.likely}",
            "verification": "/tryouts/1",
            "run": f"/runs/{failed.id}",
            "last known good": "/last-known-good",
            "history": "/last-known-good/1",
            "submit": "/submit",
            "workers": "/workers",
            "notifications": "/notifications",
            "sign-in": "/sign-in",
        }


def stage(project, commits, models, log_lines):
    _write_history(project, commits)
    _write_commands(project, log_lines)
    _upload_nights(project, models)
    culprit = project.bisect("resnet").id
    slowdown = _report(project, "1.21x\n", model="bert", device="xpu", test="speed")
    project.drive()
    (project.folder / "machine.txt").write_text("level-zero 25.18\noneapi 2026.0\n")
    environment = _report(project, "xpu  train whisper\nRuntimeError: could not create a primitive\n")
    project.drive()
    _share_verdict(project, culprit, models)
    _verify_a_fix(project, culprit)
    running = project.submit("llama")
    project.drive(until=lambda: project.view(running).spent.runs == 2)
    with project.service.database.write() as session:
        tried = {"attempts": 3, "error": f"channel_not_found {MARKUP}", "tried_at": time.time()}
        about = {"notifier": "slack #alerts", "about": "The verdict of bisection 1", "topic": "verdict"}
        session.add(
            Worker(name="rack-2/xpu:0", queues=["test:xpu"], device="xpu:0", machine="rack-2", seen_at=time.time())
        )
        session.add(Message(**about, **tried, body={}, stamp="0", created_at=time.time()))
    database, ends = project.service.database, {"start": project.good, "end": project.head}
    crash = {"kind": "crash", "cause": "RuntimeError: could not create a primitive descriptor"}
    finding = project.view(culprit).finding | crash
    stored = (
        store(database, "mixnet", inside_a_pin(), finding=finding, hardware="bmg", variant="dynamic", **ends),
        store(database, "gpt2", drifting(), hardware="pvc", **ends),
        store(database, "t5", **confirming(commit("6", "Tile the softmax", number=4600)), **ends),
    )
    return Scene(project, culprit, slowdown, environment, running, *stored)


def _verify_a_fix(project, culprit):
    """The first case is run, and the others are given its answer."""
    project.core.commit({"marks/bug-resnet": None}, ref="refs/heads/fix")
    tryout = verify_fix(project.service, culprit, Fix(rev={"core": "fix"}), may_send_code=False)
    with project.service.database.write() as session:
        copies = update(Bisection).where(Bisection.tryout_id == tryout, Bisection.verifies_id != culprit)
        session.execute(copies.values(state=State.DONE, answer=Answer.FIXED, due_at=None))
    project.drive()


def _report(project, log, **fields):
    return (
        accept_report(project.service, ReportFields(good=project.good, **fields), log, git_timeout=None)
        .bisections[0]
        .id
    )


def _write_history(project, commits):
    def history(count):
        start = int(time.time()) - EPOCH - WEEKS
        return [
            {
                "files": {f"src/{topic}.cpp": str(place)},
                "message": f"{verb} {topic} (#{1000 + place})",
                "time": start + WEEKS * place // (count + 1),
            }
            for place, topic, verb in zip(range(count + 1), cycle(TOPICS), cycle(VERBS))
        ]

    ops, core = history(commits // 5), history(commits - commits // 5)
    core[0]["files"]["ops.txt"] = project.ops.commits(ops)[0]
    for share, message, files in (
        (0.62, CULPRIT_SUBJECT, ("marks/bug-resnet", "src/conv/backward.cpp", "src/conv/bias_grad.h")),
        (0.3, "Check bounds in the matmul epilogue (#2307)", ("marks/slow",)),
        (0.8, "Cache rotary embeddings (#4533)", ("marks/bug-llama",)),
        (0.45, f"Rename the resnet stem {MARKUP}", ("models/resnet/stem.py",)),
    ):
        core[int(share * len(core))].update(message=message, files=dict.fromkeys(files, ""))
    project.core.commits(core)


def _write_commands(project, log_lines):
    project.configure(
        follow_up=True,
        core='trust = ["fix"]\nweb_url = "https://example.com/core"',
        test="pass_pattern = '^pass$'\nlayers = 'sh layers.sh'",
        more=MORE_CONFIG,
    )
    project.before("test.sh", f"seq -f 'compiled graph %g' {log_lines}\necho '{MARKUP}'\n{READ}\n{DRIVER_FAULT}")
    files = {"speed.sh": SPEED, "layers.sh": LAYERS, "machine.txt": "level-zero 25.13\noneapi 2026.0\n"}
    for name, text in (files | {"passing.json": _layers(1), "failing.json": _layers(40)}).items():
        (project.folder / name).write_text(text)


def _layers(jump):
    modules = [f"blocks.{block}.{part}" for block in range(12) for part in ("conv", "norm", "act")]
    order = [*product(["forward"], modules), *product(["backward"], reversed(modules))]
    spoiled = order.index(("backward", "blocks.7.conv"))
    layers = [
        {"module": module, "type": "Conv2d", "phase": phase, "shape": [8, 64, 56, 56], "dtype": "bfloat16"}
        | {"error": (2 + place / 12 + place * 7 % 5 / 4) * 1e-3 * (jump if place >= spoiled else 1)}
        for place, (phase, module) in enumerate(order)
    ]
    return json.dumps({"layers": layers})


def _upload_nights(project, models):
    service = project.service
    service.mirrors.refresh_for(project.head)
    for night in range(NIGHTS):
        lines = {"core": project.core.line, "ops": project.ops.line}
        pair = {name: line[(len(line) - 1) * night // (NIGHTS - 1)] for name, line in lines.items()}
        results = {}
        for number, (column, (device, mode, dtype)) in product(range(models), enumerate(COLUMNS)):
            fails = number % 40 == 0 and column < 2 and night > 2
            flakes = number % 90 == 1 and column == 4 and night == NIGHTS - 1
            case = Case(test="train", model=_model(number), device=device, mode=mode, dtype=dtype)
            results[case] = CaseResult(passed=not fails, failed=fails or flakes)
        record(service.database, service.config, place_of(service.mirrors, pair), results)


def _model(number):
    return f"{('convnext', 'vit_base', 'mobilenet', 'swin', 'bert_large')[number % 5]}_{number}"


def _share_verdict(project, culprit, models):
    """A bisection for each model, copied rather than run. One in eight blames a commit of its own."""
    with project.service.database.write() as session:
        row = session.get(Bisection, culprit)
        left_out = "_sa_instance_state", "id", "blamed_text", "second_culprits"
        copied = {name: value for name, value in vars(row).items() if name not in left_out}
        for number in range(models):
            own = {"model": _model(number), "identity": str(number)}
            if number % 8 == 7:
                sha = project.core.line[number]
                other = row.verdict["commits"][0] | {"sha": sha, "subject": f"{VERBS[0]} {TOPICS[number % 9]}"}
                own |= {"culprit": sha, "verdict": row.verdict | {"commits": [other]}}
            session.add(Bisection(**copied | own))
