"""A log tells one failure several times: in a progress line, a traceback, a summary, a table. This makes them one."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from lastgood.logs.causes import cause_of, kind_of
from lastgood.logs.clues import Clue, Weight, best_of
from lastgood.logs.notes import Episode, Notes
from lastgood.logs.records import FailureKind, Subject
from lastgood.logs.signatures import TOLD_BY_KIND, gist
from lastgood.logs.subjects import NOBODY, agree, filled
from lastgood.logs.unit_tests import function_of, same_test

# How many failures of one name are compared, which keeps the work linear.
MOST_NAMESAKES = 32
MOST_CLUES = 64


def distinct_failures(notes: Notes) -> list[Episode]:
    withdrawn = {function_of(test_id): test_id for test_id in notes.withdrawn}
    failures = [episode for episode in _merged(notes.failures) if not _is_withdrawn(episode, withdrawn)]
    loose = notes.kept + notes.loose
    if failures:
        _lend([clue for clue in loose if clue.weight >= Weight.WRAPPER], failures)
    elif not notes.failures and (proofs := [clue for clue in loose if clue.weight.proves_failure]):
        failures = [Episode(subject=NOBODY, line=proofs[0].line, clues=_most_telling(loose, proofs))]
    if len(failures) == 1 and not (failures[0].subject.model or failures[0].subject.test_id):
        return [replace(failures[0], accused=subject) for subject in _accused(notes)] or failures
    return failures


def _accused(notes: Notes) -> list[Subject]:
    # A log in which some pass has named its cases itself.
    named = list(notes.accused.values()) if notes.is_report and not notes.has_passes else []
    return [subject for subject in named if subject.test_id] or named


def _most_telling(clues: list[Clue], proofs: list[Clue]) -> list[Clue]:
    """Someone's word that it is slow, or hangs, outweighs an error that was merely logged and a bare "it fails"."""
    if kinds := {proof.kind for proof in proofs} & {*TOLD_BY_KIND, FailureKind.BUILD}:
        return [clue for clue in clues if clue.weight and _fits(clue, kinds)]
    return clues


def _fits(clue: Clue, kinds: set[FailureKind]) -> bool:
    if clue.weight >= Weight.WRAPPER:
        # That is how a person ends a hang.
        return not (FailureKind.TIMEOUT in kinds and clue.message.startswith("KeyboardInterrupt"))
    # A build's tools log their errors in any words.
    return clue.kind in kinds or (FailureKind.BUILD in kinds and clue.weight is Weight.LOGGED)


def _is_withdrawn(episode: Episode, withdrawn: dict[str, str]) -> bool:
    test_id = episode.subject.test_id
    return bool(test_id and (struck := withdrawn.get(function_of(test_id))) and same_test(struck, test_id))


def _merged(episodes: list[Episode]) -> list[Episode]:
    distinct: list[Episode] = []
    by_name: dict[str | None, list[Episode]] = defaultdict(list)
    for episode in episodes:
        test_id = episode.subject.test_id
        namesakes = by_name[function_of(test_id) if test_id else episode.subject.model]
        twins = [other for other in namesakes[-MOST_NAMESAKES:] if _is_retold(other, episode)]
        if twins:
            # Of two tests with one name, the one that still lacks its traceback.
            _absorb(min(twins, key=lambda twin: len(twin.clues)), episode)
        else:
            namesakes.append(episode)
            distinct.append(episode)
    return distinct


def _is_retold(known: Episode, episode: Episode) -> bool:
    if not agree(known.subject, episode.subject) or _check_differs(known, episode):
        return False
    if known.subject.test_id and episode.subject.test_id:
        return same_test(known.subject.test_id, episode.subject.test_id)
    one, other = cause_of(known), cause_of(episode)
    if known.kind and episode.kind and known.details.get("status") != episode.details.get("status"):
        return False
    if one and other:
        return one.kind is other.kind and (one.kind in TOLD_BY_KIND or gist(one.message) == gist(other.message))
    return known.kind in (None, episode.kind) or episode.kind is None


def _check_differs(one: Episode, other: Episode) -> bool:
    return None not in (one.check, other.check) and one.check is not other.check


def _absorb(known: Episode, episode: Episode) -> None:
    test_id = max(known.subject.test_id or "", episode.subject.test_id or "", key=_usefulness) or None
    if known.subject != episode.subject:
        known.subject = replace(filled(known.subject, episode.subject), test_id=test_id)
    known.clues += episode.clues[: MOST_CLUES - len(known.clues)]
    known.kind, known.check = known.kind or episode.kind, known.check or episode.check
    known.details = episode.details | known.details
    known.passed = False


def _usefulness(test_id: str) -> tuple[bool, int]:
    return ".py" in test_id, test_id.count("::")


def _lend(loose: list[Clue], failures: list[Episode]) -> None:
    """Gives the errors that stand apart from any case to the cases that were only listed."""
    bare = [episode for episode in failures if not (cause := cause_of(episode)) or cause.weight < Weight.WRAPPER]
    told = [(episode, cause) for episode in failures if (cause := cause_of(episode)) and cause.weight >= Weight.WRAPPER]
    known = {gist(cause.message) for _, cause in told}
    loose = [clue for clue in loose if gist(clue.message) not in known][:MOST_CLUES]
    best = best_of(loose)
    is_one_error = best and not told and len({gist(clue.message) for clue in loose if clue.weight is best.weight}) == 1
    kinds = {kind_of(episode, cause) for episode, cause in told}
    for episode in bare:
        if is_one_error or len(failures) == 1:
            episode.clues += loose
        elif own := [clue for clue in loose if _is_raised_in(clue, episode)]:
            episode.clues += own
        elif episode.subject.test_id and not episode.kind:
            episode.kind = _shared_kind(kinds | {kind_of(episode, clue) for clue in loose})


def _is_raised_in(clue: Clue, episode: Episode) -> bool:
    """A generated test's name starts with that of the function it was made from."""
    name = function_of(episode.subject.test_id or "")
    functions = (str(frame["function"]) for frame in clue.frames)
    return any(function.startswith("test_") and name.startswith(function) for function in functions)


def _shared_kind(kinds: set[FailureKind]) -> FailureKind | None:
    """Tests that are listed together tend to fail alike. Only a kind that `same_failure` treats as a guess is lent."""
    return FailureKind.CRASH if kinds and FailureKind.ASSERTION not in kinds else None
