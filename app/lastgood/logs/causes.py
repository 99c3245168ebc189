"""From one failed episode's clues to its finding."""

from __future__ import annotations

import re
from dataclasses import replace

from lastgood.logs.clues import Clue, Weight, best_of
from lastgood.logs.findings import finding_of
from lastgood.logs.machine import CONNECTION_ERROR, is_trouble
from lastgood.logs.notes import Episode
from lastgood.logs.operators import operators_in
from lastgood.logs.records import FailureKind, Finding, Subject
from lastgood.logs.signals import signal_in
from lastgood.logs.subjects import NOBODY, device_in, filled

# Where a test's own comparisons are raised. An assertion anywhere else is the framework crashing.
TEST_CODE = re.compile(r"test|_comparison\.py|case\.py")
FAILED_ASSERT = re.compile(r"AssertionError\b|Failed: DID NOT")


def cause_of(episode: Episode) -> Clue | None:
    """The best of the clues that fit the status word, which has the last say."""
    if episode.kind is FailureKind.CRASH:
        return best_of(clue for clue in episode.clues if clue.kind is not FailureKind.ACCURACY)
    return best_of(clue for clue in episode.clues if episode.kind in (None, clue.kind))


def finding_from(episode: Episode, implied: Subject, mentioned: Subject) -> Finding:
    """`implied` and `mentioned` are what the whole log says, firmly and in passing."""
    clue = cause_of(episode)
    if kind_of(episode, clue) is not FailureKind.BUILD:
        episode = replace(episode, subject=filled(episode.subject, episode.accused))
    cause = clue.message if clue and clue.weight is not Weight.ECHO else None
    kind = kind_of(episode, clue)
    subject = filled(episode.subject, implied, Subject(device=device_in(cause)) if cause else NOBODY, mentioned)
    if episode.subject.test_id or (subject.test_id and not episode.subject.model):
        # PyTorch's tests call a ROCm device `cuda`.
        is_rocm = subject.device == "cuda" and implied.device == "rocm"
        subject = Subject(
            test_id=subject.test_id, device="rocm" if is_rocm else subject.device, hardware=subject.hardware
        )
        kind = kind_of(replace(episode, subject=subject), clue)
    elif kind is FailureKind.BUILD:
        subject = Subject(device=subject.device, hardware=subject.hardware)
    else:
        subject = replace(subject, test_id=None)
    details = _details(episode, clue)
    if episode.check is FailureKind.PERFORMANCE and kind not in (FailureKind.PERFORMANCE, FailureKind.BUILD):
        details["check"] = episode.check.value
    finding = finding_of(kind, cause, subject, details)
    return replace(finding, line=clue.line if clue else episode.line)


def kind_of(episode: Episode, clue: Clue | None) -> FailureKind:
    is_test = episode.subject.test_id is not None
    if clue is None:
        return episode.kind or (FailureKind.ASSERTION if is_test else FailureKind.CRASH)
    if clue.weight is Weight.RULED:
        return clue.kind
    if clue.kind is FailureKind.BUILD and (is_test or episode.subject.model):
        # A compiler that a running case calls.
        return FailureKind.CRASH
    if clue.kind is FailureKind.CRASH and FAILED_ASSERT.match(clue.message):
        is_in_test = TEST_CODE.search(str(clue.frames[-1]["file"])) if clue.frames else is_test
        if is_in_test and not episode.subject.model and not episode.kind:
            return FailureKind.ASSERTION
    return clue.kind


def trouble_in(episode: Episode) -> str | None:
    """The message that blames the machine, if that is the cause or all that explains a vague one."""
    cause = cause_of(episode)
    if cause is None or cause.weight is Weight.SURVIVED:
        return None
    # A socket's error does not say what it was for. The errors that are raised from it do.
    is_vague = cause.weight < Weight.ERROR or CONNECTION_ERROR.match(cause.message)
    suspects = [clue for clue in episode.clues if clue.weight] if is_vague else [cause]
    trouble = best_of(clue for clue in suspects if is_trouble(clue.message))
    return trouble.message if trouble else None


def _details(episode: Episode, clue: Clue | None) -> dict[str, object]:
    if clue is None:
        return dict(episode.details)
    # A message that native code printed has no frames, but the traceback that follows from it does.
    frames = clue.frames or next((other.frames for other in episode.clues if other.frames and other.weight), [])
    deaths = (signal_in(other.message) for other in episode.clues if other.weight.proves_failure)
    details = {
        "frames": frames,
        "operators": operators_in(clue.message, frames),
        "signal": next(filter(None, deaths), None),
        "machine_trouble": trouble_in(episode),
    }
    return {name: value for name, value in details.items() if value} | clue.details | episode.details
