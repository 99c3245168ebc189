"""Follows bisections to their end, and shows their verdicts."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from rich.console import Console

from lastgood.cli.terminal import Exit, plain, say, say_json, shortened, tell
from lastgood.search.records import Kind
from lastgood.service import Service
from lastgood.store.tables import Purpose, RunState, State
from lastgood.views.bisection import BisectionView, RunView, find_bisection, view_of
from lastgood.views.markdown import as_markdown
from lastgood.views.words import pair_words

_DOING = {"build": "building", "fetch": "fetching", "test": "testing"}
_WORST_FIRST = (Exit.FAILED, Exit.INCONCLUSIVE, Exit.NO_CULPRIT, Exit.OK)


def look_in(service: Service, base_url: str) -> Callable[[int], BisectionView]:
    def look(number: int) -> BisectionView:
        with service.database.read() as session:
            return view_of(session, find_bisection(session, number), base_url)

    return look


def watch(look: Callable[[int], BisectionView], numbers: Sequence[int], every: float) -> list[BisectionView]:
    """Tell of each run as it ends. On a terminal, a last line shows what is going on now."""
    ended = []
    console = Console(stderr=True)
    with console.status("Starting") as status:
        for number in numbers:
            told: set[object] = set()
            while True:
                view = look(number)
                for key, line in _news(view):
                    if key not in told:
                        told.add(key)
                        tell(line)
                if not view.state.is_active:
                    break
                status.update(console.render_str(plain(_now(view)), markup=False, emoji=False, highlight=False))
                time.sleep(every)
            ended.append(view)
    return ended


def _news(view: BisectionView) -> list[tuple[object, str]]:
    lines = [f"Bisection {view.id}: {view.title}", *view.assumed, *filter(None, [view.waiting])]
    news: list[tuple[object, str]] = [(line, line) for line in lines]
    done = [(step, run) for step, run in enumerate(view.steps, start=1) if run.state is RunState.DONE]
    # Until the next run is chosen, the progress is that from before the last one.
    caught_up = not view.state.is_active or len(done) < len(view.steps)
    for step, run in done if caught_up else done[:-1]:
        left = f"  ({_left(view)})" if run is done[-1][1] and view.state.is_active and not view.verdict else ""
        news.append((run.id, f"{step:4}. {pair_words(run.pair)}: {_result(run)}{left}"))
    return news


def _result(run: RunView) -> str:
    result = f"{run.value:g}" if run.value is not None else str(run.outcome)
    purpose = "" if run.purpose is Purpose.SEARCH else f" [{run.purpose.replace('_', '-')}]"
    cause = f", {shortened(run.cause)}" if run.cause and run.outcome not in ("pass", "fail") else ""
    return f"{result}{cause}{purpose}"


def _left(view: BisectionView) -> str:
    if not view.progress:
        return "reading the history"
    return view.progress.words


def _now(view: BisectionView) -> str:
    running = [f"{_DOING[run.step]} {pair_words(run.pair)}" for run in view.steps if run.state is RunState.RUNNING]
    left = "following up" if view.verdict else _left(view)
    return view.waiting or f"Step {len(view.steps)}: {'; '.join(running) or 'choosing a pair'} ({left})"


def show(views: Sequence[BisectionView], as_json: bool) -> Exit:
    """Print the verdicts, and return the exit code of the worst."""
    if as_json:
        say_json({"bisections": [view.model_dump(mode="json") for view in views]})
    else:
        for view in views:
            say(f"\n{as_markdown(view)}")
    return min(map(_exit_of, views), key=_WORST_FIRST.index, default=Exit.OK)


def _exit_of(view: BisectionView) -> Exit:
    if view.state is not State.DONE or not view.verdict:
        return Exit.FAILED
    if view.verdict.kind is Kind.INCONCLUSIVE:
        return Exit.INCONCLUSIVE
    return Exit.OK if view.verdict.commits else Exit.NO_CULPRIT
