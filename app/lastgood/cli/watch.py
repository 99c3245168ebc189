"""Follows bisections to their end, and shows their verdicts."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rich.console import Console
from sqlalchemy import event

from lastgood.cli.terminal import Exit, plain, say, say_json, shortened, tell
from lastgood.search.records import Kind
from lastgood.service import Service
from lastgood.store.tables import Bisection, RunState, State
from lastgood.views.bisection import BisectionView, RunView, find_bisection, view_of
from lastgood.views.command_line import BARE, CommandLine
from lastgood.views.plain import as_paragraphs
from lastgood.views.runs import remark_on, result_of, tags_of
from lastgood.views.standing import Phase, phase_of, standing_of
from lastgood.views.statuses import mismatch_words
from lastgood.views.words import pair_words

_LONGEST_PAUSE_SECONDS = 3.0
# A job's end, the next step and its claim follow each other closely, and one look does for them all.
_BURST_SECONDS = 0.05
_WORST_FIRST = (Exit.FAILED, Exit.INCONCLUSIVE, Exit.NO_CULPRIT, Exit.OK)


def look_in(service: Service, base_url: str) -> Callable[[int], BisectionView]:
    def look(number: int) -> BisectionView:
        with service.database.read() as session:
            return view_of(session, find_bisection(session, number), base_url)

    return look


def until_it_changes(service: Service) -> Callable[[], object]:
    """A pause that ends when this process has done something to a bisection. Another's doings show a little later."""
    changed = threading.Event()
    event.listen(Bisection, "after_update", lambda *_: changed.set())

    def pause() -> None:
        changed.wait(_LONGEST_PAUSE_SECONDS)
        time.sleep(_BURST_SECONDS)
        # The writer's turn ends when its change is committed.
        with service.database.write():
            changed.clear()

    return pause


@dataclass
class Verdicts:
    """Prints each verdict as soon as it is proven, and in the end what its follow-ups have added."""

    as_json: bool
    # With None, `lastgood reproduce` is printed with --url and the service's address.
    line: CommandLine | None = None
    _shown: dict[int, BisectionView] = field(default_factory=dict)

    def proven(self, view: BisectionView) -> None:
        # Several bisections may have joined this one.
        if view.id in self._shown:
            return
        self._shown[view.id] = view
        # A program gets one document, at the end.
        (tell if self.as_json else say)(_joined(as_paragraphs(view, self.line)))

    def finish(self, views: Sequence[BisectionView]) -> Exit:
        """Returns the exit code of the worst."""
        if self.as_json:
            say_json({"bisections": [view.model_dump(mode="json") for view in views]})
        else:
            for view in views:
                if paragraphs := self._unsaid(view):
                    say(_joined(paragraphs))
        return min(map(_exit_of, views), key=_WORST_FIRST.index, default=Exit.OK)

    def _unsaid(self, view: BisectionView) -> list[str]:
        paragraphs, shown = as_paragraphs(view, self.line), self._shown.get(view.id)
        if view == shown:
            return []
        if not shown or not _blamed(shown) <= _blamed(view):
            return paragraphs
        said = as_paragraphs(shown, self.line)
        added = [paragraph for paragraph in paragraphs if paragraph not in said]
        return [f"After the follow-ups of bisection {view.id}{':' if added else ', nothing is to add.'}", *added]


def _joined(paragraphs: Sequence[str]) -> str:
    return "\n" + "\n\n".join(paragraphs) + "\n"


def _blamed(view: BisectionView) -> set[str]:
    return {commit.sha for commit in view.verdict.commits} if view.verdict else set()


def watch(
    look: Callable[[int], BisectionView],
    numbers: Sequence[int],
    pause: Callable[[], object],
    verdicts: Verdicts,
) -> list[BisectionView]:
    """Tell of each run as it ends. On a terminal, a last line shows what is going on now.

    `verdicts` gets each verdict that comes before the end, and no follow-up holds up the next verdict.
    """
    told: set[object] = set()
    console = Console(stderr=True)

    def follow(number: int, until_proven: bool) -> BisectionView:
        while True:
            view = look(number)
            for key, line in _news(view, verdicts.line or BARE):
                if (number, key) not in told:
                    told.add((number, key))
                    tell(line)
            if not view.state.is_active or (until_proven and view.verdict):
                return view
            status.update(console.render_str(plain(_now(view)), markup=False, emoji=False, highlight=False))
            pause()

    with console.status("Starting", refresh_per_second=4) as status:
        views = []
        for number in numbers:
            views.append(view := follow(number, until_proven=True))
            if view.verdict and (view.state.is_active or number != numbers[-1]):
                # While the last line is shown, whatever is printed goes to standard error.
                status.stop()
                verdicts.proven(view)
                status.start()
        return [
            follow(number, until_proven=False) if view.state.is_active else view
            for number, view in zip(numbers, views, strict=True)
        ]


def _news(view: BisectionView, line: CommandLine) -> list[tuple[object, str]]:
    """Runs come before the notes that they may have caused."""
    phase, details = phase_of(view), (view.finding or {}).get("details", {})
    done = [(step, run) for step, run in enumerate(view.steps, start=1) if run.state is RunState.DONE]
    # Progress is updated only when the next run is chosen, so the last run is not printed until then.
    caught_up = not (done and view.state.is_active) or len(done) < len(view.steps) or view.verdict
    # With --failed, the two ends' runs define the failure, so no outcome is known until both have run.
    unjudged = view.state.is_active and details.get("by_runs") and not details.get("symptom")
    news: list[tuple[object, str]] = [("title", f"Bisection {view.id}: {view.title}")]
    for step, run in [] if unjudged and not view.verdict else done if caught_up else done[:-1]:
        left = f"  ({view.progress.words})" if run is done[-1][1] and phase is Phase.SEARCHING and view.progress else ""
        news.append((run.id, f"{step:4}. {pair_words(run.pair)}: {_result(run, view)}{left}"))
    notes = [*view.assumed, *(it.words for it in view.mishaps)] if caught_up else []
    if caught_up and view.mismatch and view.state.is_active:
        notes.append(mismatch_words(view.mismatch, view.id, line))
    notes += filter(None, (standing_of(view).sentence if phase is Phase.CONFIRMING else None, view.waiting))
    return news + [(note, note) for note in notes]


def _result(run: RunView, view: BisectionView) -> str:
    remark, tags = remark_on(run), ", ".join(tags_of(run))
    return f"{result_of(run, view)[1]}{f', {shortened(remark)}' if remark else ''}{f' [{tags}]' if tags else ''}"


def _now(view: BisectionView) -> str:
    running = [f"{result_of(run)[1]} {pair_words(run.pair)}" for run in view.steps if run.state is RunState.RUNNING]
    doing = "; ".join(running) or "choosing a pair"
    return view.waiting or f"Step {len(view.steps)}: {doing} ({standing_of(view).brief})"


def _exit_of(view: BisectionView) -> Exit:
    if view.state is not State.DONE or not view.verdict:
        return Exit.FAILED
    if view.verdict.kind is Kind.INCONCLUSIVE:
        return Exit.INCONCLUSIVE
    return Exit.OK if view.verdict.commits else Exit.NO_CULPRIT
