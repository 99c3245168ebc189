"""Verdicts as they are stored, with what controls, pins and follow-ups add, and rows that hold them."""

import secrets

from lastgood.search.records import Cause, Check, Goal, Kind, Mishap, Outcome, Source
from lastgood.store.database import now
from lastgood.store.tables import Bisection, State
from lastgood.views.statuses import mishap_view
from lastgood.views.summary import summarize
from lastgood.views.verdict import CommitView, ControlView, Diagnosis, ProofRun, VerdictView

BAD_BUILDER = Mishap(cause=Cause.BUILDER, failing="b", passing="a", runs=(3, 4))
MISHAP = mishap_view(BAD_BUILDER)
CONTROL = ControlView(
    builder="rack-1/build",
    tester="rack-2/xpu:0",
    device="xpu:0",
    build="clean",
    environment=["level-zero 25.13", "oneapi 2026.0"],
    unsteady=["temperature 61 C"],
    runs=[1, 2],
)


def commit(digit, subject="Fuse the norm", repo="core", author="Ada Lovelace", number=None, **more):
    sha, site = digit * 40, f"https://git.test/{repo}"
    request = {"pull_request": number, "pull_request_url": f"{site}/pull/{number}"} if number else {}
    subject += f" (#{number})" * bool(number)
    return CommitView(
        repo=repo,
        sha=sha,
        subject=subject,
        author=author,
        time=1_750_000_000,
        url=f"{site}/commit/{sha}",
        **request,
        **more,
    )


def blaming(*commits, kind=Kind.CULPRIT, levels=(None, None), **more):
    before, after = {"core": "0" * 40}, {"core": commits[0].sha}
    outcomes = (Outcome.PASS, Outcome.PASS if levels[0] else Outcome.FAIL)
    proof = [
        ProofRun(run=run, pair=pair, outcome=outcome, source=Source.BUILT, value=value)
        for run, pair, outcome, value in zip((1, 2), (before, after), outcomes, levels, strict=True)
    ]
    if levels[0]:
        more |= {"level_before": levels[0], "level_after": levels[1], "step": levels[1] / levels[0] - 1}
        more |= {"metric": "compiled latency", "unit": "ms"}
    sides = {"before": before, "after": after, "proof": proof}
    return VerdictView(kind=kind, commits=list(commits), confidence=0.995, summary="", **sides | more)


def inside_a_pin():
    """With a control, a mishap, a diagnosis and a revert that works."""
    bumps = [commit("2", "Update oneDNN to 3.9", "ideep"), commit("3", "Bump ideep", author="Grace Hopper", number=77)]
    culprit = commit("1", "Reorder the conv weights", "onednn", number=4410, brought_in_by=bumps)
    diagnosis = Diagnosis(backend="inductor", stage="decomposition", operator="aten.threshold_backward")
    return blaming(culprit, control=CONTROL, mishaps=[MISHAP], diagnosis=diagnosis, revert=Check.FIXES)


def drifting():
    steps = [blaming(commit("5", "Log each launch"), levels=(104, 109), control=CONTROL)]
    return blaming(commit("4", "Check strides"), levels=(100, 104), drift=True, second_causes=steps, control=CONTROL)


def verdict_columns(verdict, row):
    for cause in (verdict, *verdict.second_causes):
        summarize(cause, row)
    return {
        "verdict": verdict.model_dump(mode="json"),
        "verdict_kind": verdict.kind,
        "culprit": " ".join(commit.sha for commit in verdict.commits) or None,
        "mishaps": [BAD_BUILDER] if verdict.mishaps else None,
    }


def store(database, model="resnet", verdict=None, **columns):
    """Returns the id of a bisection that has no runs."""
    usual = {"state": State.DONE if verdict else State.QUEUED, "goal": Goal.BREAK, "test": "train", "device": "xpu"}
    usual |= {"suite": "timm", "range_key": "tonight", "identity": secrets.token_hex(), "span": {}}
    usual |= {"start": {"core": "a" * 40}, "end": {"core": "b" * 40}, "asked_good": {}, "asked_bad": {}}
    with database.write() as session:
        row = Bisection(model=model, measures=bool(verdict and verdict.step), **usual | columns)
        for name, value in (verdict_columns(verdict, row) if verdict else {}).items():
            setattr(row, name, value)
        row.created_at = row.updated_at = now(session)
        session.add(row)
    return row.id


def confirming(*commits):
    """The columns of a search whose control is under way."""
    likely = [it.model_dump(mode="json") for it in commits]
    progress = {"candidates": 64, "commits_left": 1, "minutes_left": 50, "no_culprit": 0.0, "likely": likely}
    return {"state": State.RUNNING, "progress": progress}
