"""The words for what a bisection waits for, why it has stopped, and the mishaps that it has met."""

from __future__ import annotations

from lastgood.search.records import Cause, Mishap
from lastgood.store.statuses import Awaited, Mismatch, Stop, StopKind, Wait
from lastgood.views.command_line import BARE, CommandLine
from lastgood.views.verdict import MishapView
from lastgood.views.words import count_words, duration_words, list_words, pair_words

MISMATCH = "The bad pair fails steadily, but not as reported."
READS_NOTHING = (
    "The test reads no file of the checkout or of $LASTGOOD_BUILD. It may import an installed copy of the project, "
    "the build may install somewhere else, or the test may fail before it gets that far."
)
_MOST_LINES = 3
_PRINT_VERSIONS = "Have environment.command print its versions."
_SAME_SCRIPTS = "Check that it has the same scripts and tools as the others."
# For each cause: what was found, and what follows from it.
_MISHAPS = {
    Cause.BUILDER: (
        "Builds of worker {failing} fail where those of worker {passing} pass.",
        "Worker {faulty} builds nothing more until it is started again, and its builds are dropped.",
    ),
    Cause.TESTER: (
        "Tests on worker {failing} fail where the same build passes on worker {passing}.",
        "The search does without worker {faulty}. If their cards differ, give the case its hardware.",
    ),
    Cause.INCREMENTAL: ("Incremental builds differ from clean ones here.", "The search now builds clean."),
    Cause.OVERLAY: (
        "A build that is laid over another differs from a whole one.",
        "The search now compiles each pair. Check no_rebuild and build.overlay.",
    ),
    Cause.READY_BUILD: ("A ready build differs from ours of the same pair.", "The search does without ready builds."),
    Cause.REBUILD: (
        "Two clean builds of one pair by one worker differ.",
        "Its tools have changed during the search. Have build.fingerprint print their versions.",
    ),
    Cause.CACHE: (
        "A test with the lasting caches and checkouts differs from one with fresh ones.",
        "The search now tests with fresh ones.",
    ),
    Cause.ENVIRONMENT: ("The environment changed from {old} to {new} during the search.", ""),
    Cause.TIME: ("Pairs that passed earlier in the search now fail, so the machine has changed.", _PRINT_VERSIONS),
    Cause.RECOVERY: ("Pairs that failed earlier in the search now pass, so the machine has changed.", _PRINT_VERSIONS),
    Cause.SPEED: ("The machine's speed has changed from run to run.", "The search measures again."),
    Cause.IGNORED: (
        "Pairs that differ only in ignored commits gave different outcomes.",
        "The search now includes {commits}. Check `ignore`.",
    ),
    Cause.UNKNOWN: (
        "Clean runs keep disagreeing with the search's others.",
        "The search now builds and tests everything clean.",
    ),
}
_AT_FAULT = "so the command is at fault and not a commit. Fix it, and try again."
_STOPS = {
    StopKind.MISMATCH: MISMATCH,
    StopKind.CANNOT_START: "At both ends of the range the run fails before its command starts, as when the checkout "
    "does. Fix that, and try again.",
    StopKind.BUILD_FAILS: f"At both ends of the range the build fails, {_AT_FAULT}",
    StopKind.TEST_INCONCLUSIVE: f"At both ends of the range the test shows neither a pass nor the reported failure, "
    f"{_AT_FAULT}",
    StopKind.IGNORES_THE_PAIR: f"{READS_NOTHING} Its outcome does not follow the commit, so there is no verdict. "
    "Check the command and what it printed, and try again.",
}


def mishap_view(mishap: Mishap) -> MishapView:
    sentences = [_filled(sentence, mishap) for sentence in _MISHAPS[mishap.cause] if sentence]
    if mishap.is_blind:
        sentences.insert(1, f"Worker {mishap.passing} does not show the failure on the bad pair either.")
        sentences.append(_SAME_SCRIPTS)
    return MishapView(kind=mishap.cause, summary=" ".join(sentences), runs=list(mishap.runs))


def set_aside_words(mishap: Mishap) -> str:
    return _filled(_MISHAPS[mishap.cause][0], mishap)


def pause_words(mishap: Mishap) -> str:
    """Why its builder is paused."""
    if mishap.is_blind:
        return f"its builds never show a failure that those of worker {mishap.failing} do. Fix it, and start it again."
    return f"its clean build fails where that of worker {mishap.passing} passes. Fix it, and start it again."


def _filled(sentence: str, mishap: Mishap) -> str:
    old, new = (list_words([f'"{it}"' for it in lines], _MOST_LINES) or "nothing" for lines in (mishap.old, mishap.new))
    commits = count_words(len(mishap.commits), "ignored commit")
    slots = {"failing": mishap.failing, "passing": mishap.passing, "faulty": mishap.faulty_slot}
    return sentence.format(**slots, old=old, new=new, commits=commits)


def stop_headline(stop: Stop) -> str:
    return _STOPS[stop.kind]


def stop_words(stop: Stop, number: int, mismatch: Mismatch | None, line: CommandLine = BARE) -> str:
    if stop.kind is StopKind.MISMATCH and mismatch:
        reopen = line.of(f"reopen {number}")
        return f"{mismatch_words(mismatch, number, line)} To go on with the reported one, `{reopen}`."
    return f"{stop_headline(stop)} {output_label(stop)}\n{stop.output}"


def output_label(stop: Stop) -> str:
    return f"Run {stop.run}, on {pair_words(stop.pair)}, printed:"


def mismatch_words(mismatch: Mismatch, number: int, line: CommandLine) -> str:
    adopt = line.of(f"adopt {number}")
    offer = f"To search for the failure that was seen, run `{adopt}`."
    return "\n".join([MISMATCH, *(f"  {it}" for it in mismatch_lines(mismatch)), offer])


def mismatch_lines(mismatch: Mismatch) -> list[str]:
    return [f"reported: {mismatch.reported}", f"seen:     {mismatch.seen} (run {mismatch.run})"]


def wait_words(wait: Wait) -> str:
    match wait.what:
        case Awaited.FETCH:
            return "Waiting for the repositories to be fetched."
        case Awaited.LEADER:
            return f"Waiting to share the builds of bisection {wait.bisection}, over the same range."
        case Awaited.CANARY:
            return f"Most of an upload turned red. Waiting for bisection {wait.bisection} to try its good pair."
        case Awaited.DAILY_BUDGET:
            return (
                f"Waiting for the daily budget: bisections that started by themselves have taken "
                f"{duration_words(wait.spent)} of their {duration_words(wait.budget)} in 24 hours. "
                "Give it a priority to run it now, or raise search.daily_budget."
            )
        case Awaited.SERVICE:
            return f"Trouble on the service's machine, to be tried again: {wait.trouble}"
        case Awaited.BUILDER if wait.scripts:
            return "Waiting for a worker that builds with patch files. Set `scripts.allow = true` in its config."
        case Awaited.BUILDER:
            return "Waiting for a worker that builds. Start one with `lastgood worker --builds`."
        case Awaited.TESTER:
            return _tester_words(wait)
        case Awaited.CONTROL_WORKER:
            return f"Waiting for worker {wait.name}, which began its control. If another comes first, it begins anew."
        case Awaited.PAUSED_WORKER:
            return f"Waiting for worker {wait.name}, which is paused: {wait.trouble}"
        case Awaited.LAUNCH if wait.trouble:
            return f"Waiting for a worker for {wait.name}, whose launch failed and will be tried again: {wait.trouble}"
        case Awaited.LAUNCH:
            return f"Waiting for a worker for {wait.name}, which is being launched."


def _tester_words(wait: Wait) -> str:
    if wait.machine:
        return f"Waiting for a worker on a {wait.machine} machine, where its other measurements were made."
    if wait.scripts and not (wait.device or wait.hardware):
        return "Waiting for a worker that may run scripts. Set `scripts.allow = true` in its config, and restart it."
    needs, options = "that tests", ""
    if wait.device:
        needs, options = f"with the device {wait.device}", f" --device {wait.device}:0"
    if wait.scripts:
        needs += " and `scripts.allow` in its config"
    if wait.hardware:
        needs, options = f"{needs} on {wait.hardware} hardware", f"{options} --hardware {wait.hardware}"
    return f"Waiting for a worker {needs}. Start one with `lastgood worker{options}`."
