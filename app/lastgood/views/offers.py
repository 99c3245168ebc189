"""What can be done to a bisection as it stands, and what each action promises. `bisections/corrections` does them."""

from __future__ import annotations

from dataclasses import dataclass

from lastgood.config.schema import Config
from lastgood.config.scripts import is_script
from lastgood.fleet.jobs.edits import holds_code
from lastgood.search.records import Check, Kind, Obstacle
from lastgood.store.tables import RunState
from lastgood.store.tokens import Scope
from lastgood.views.bisection import BisectionSummary, BisectionView, RunView
from lastgood.views.command_line import CommandLine
from lastgood.views.grounds import revert_command, to_revert
from lastgood.views.standing import Phase, phase_of
from lastgood.views.verdict import WORTH_A_RETRY

_TRIES_AGAIN = "tries again what could not be built or tested"
_STANDS = "The verdict stands, unless the search now needs more runs."


@dataclass(frozen=True)
class Offer:
    label: str
    # Where it is posted.
    path: str
    promise: str
    # Asked, with the promise, before anything is stopped or withdrawn.
    question: str | None = None
    scope: Scope = Scope.ADMIN


def offers_of(bisection: BisectionSummary) -> list[Offer]:
    path, phase, verdict = f"/bisections/{bisection.id}", phase_of(bisection), bisection.verdict
    if phase in (Phase.SUPERSEDED, Phase.REFUSED):
        return []
    offers = []
    if verdict and verdict.kind is not Kind.INCONCLUSIVE:
        promise = "All its runs are retracted, and the search starts over."
        offers.append(Offer("This is wrong", f"{path}/wrong", promise, "Withdraw this verdict?"))
    elif not bisection.state.is_active:
        offers.append(Offer("Reopen", f"{path}/reopen", _reopening(bisection)))
    if phase is Phase.FOLLOWING_UP:
        promise = "The verdict stands as it is, without the checks still to come."
        offers.append(Offer("Stop follow-ups", f"{path}/cancel", promise, "Stop the follow-ups?", Scope.SUBMIT))
    elif bisection.state.is_active:
        promise = "Its runs are kept, and an admin can reopen it."
        offers.append(Offer("Cancel", f"{path}/cancel", promise, "Stop this bisection?", Scope.SUBMIT))
    return offers


def revert_offer(config: Config, bisection: BisectionView) -> Offer | None:
    if revert_refusal(config, bisection) or (bisection.recovery and bisection.recovery.revert):
        return None
    promise = "It gets the proof. lastgood never merges it."
    return Offer("Open a draft revert", f"/bisections/{bisection.id}/revert", promise, "Open a pull request on GitHub?")


def revert_refusal(config: Config, bisection: BisectionSummary) -> str | None:
    """Why no pull request may be opened that reverts its culprit."""
    verdict = bisection.verdict
    if not verdict or verdict.revert is not Check.FIXES or verdict.unreverted:
        return (
            f"Bisection {bisection.id} has not shown that a whole revert fixes the failure. Revert by hand, if at all."
        )
    if not revert_command(verdict):
        return "The commit has been reverted or fixed already."
    commit = to_revert(verdict)
    if not (config.github and config.github.reverted_at(commit.url)):
        return f"The config allows no pull requests in {commit.repo}. Add it to github.reverts, as OWNER/NAME."
    return None


def _reopening(bisection: BisectionSummary) -> str:
    stopped_by = bisection.verdict and bisection.verdict.stopped_by
    if _tries_again(bisection) or stopped_by in WORTH_A_RETRY:
        return f"The search goes on, and {_TRIES_AGAIN}."
    if stopped_by in (None, Obstacle.BUDGET):
        return "The search goes on from its runs, with a new budget."
    return "The search goes on under the present config. Change that first, or it will end as before."


def _tries_again(bisection: BisectionSummary) -> bool:
    return phase_of(bisection) is Phase.FAILED and not bisection.stopped_at_mismatch


def correction_of(bisection: BisectionSummary) -> Offer | None:
    """A link to the report's form, while a wrong version or case can still be put right."""
    phase, verdict = phase_of(bisection), bisection.verdict
    is_open = phase in (Phase.REFUSED, Phase.FAILED) or (bisection.state.is_active and not verdict)
    if is_open or (phase is Phase.CONCLUDED and verdict and not verdict.commits):
        promise = "Opens the report as it was sent."
        return Offer("Correct the report", f"/submit?correct={bisection.id}", promise, scope=Scope.SUBMIT)
    return None


def retraction_of(bisection: BisectionSummary, run: RunView) -> Offer | None:
    if run.state is not RunState.DONE or run.retracted or run.set_aside:
        return None
    if bisection.verdict and bisection.verdict.rests_on(run.id) and not bisection.superseded_by:
        promise: str | None = "The verdict rests on it, so it is withdrawn, and the search goes on."
    else:
        promise = effect_of_correcting(bisection)
    question = f"Strike run {run.id} from the evidence?"
    return Offer("Retract", f"/runs/{run.id}/retract", promise, question) if promise else None


def effect_of_correcting(bisection: BisectionSummary) -> str | None:
    """What comes of steering it, or of retracting a run that proves nothing. None where neither can be done."""
    phase = phase_of(bisection)
    if phase is Phase.SUPERSEDED or not bisection.good:
        return None
    if phase is Phase.CANCELLED:
        return "The search stays cancelled until it is reopened."
    if _tries_again(bisection):
        return f"The search goes on, and {_TRIES_AGAIN}."
    return _STANDS if bisection.verdict else "The search goes on."


def reproduce_command(bisection: BisectionSummary, line: CommandLine | None = None) -> str | None:
    """By default it names the service of the bisection's address, if that has one."""
    # A script or a patch file is in no config, and is never handed out.
    if not bisection.good or is_script(bisection.test) or holds_code(bisection.edits):
        return None
    if line is None:
        service = bisection.url.removesuffix(f"/bisections/{bisection.id}")
        line = CommandLine(("--url", service) if service else ())
    return line.of(f"reproduce {bisection.id}")
