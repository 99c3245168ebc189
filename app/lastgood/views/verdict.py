"""A verdict, as it is stored and shown."""

from __future__ import annotations

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from lastgood.fleet.jobs.edits import Edit
from lastgood.search.records import Cause, Check, Kind, Obstacle, Outcome, Source
from lastgood.views.layers import LayerReport
from lastgood.views.words import count_words, list_words

_MOST_FILES = 3
# After these, reopening tries again the runs that were inconclusive.
WORTH_A_RETRY = (Obstacle.UNTESTABLE, Obstacle.TEST_CHANGED, Obstacle.NO_CLEAN_RUN)


class PinView(BaseModel):
    file: str
    old: str
    new: str
    repo: str | None = Field(None, description="The configured repository that it pins, if any.")


class CommitView(BaseModel):
    repo: str
    sha: str
    subject: str
    author: str
    author_email: str | None = None
    time: datetime
    url: str | None = None
    pull_request: int | None = None
    pull_request_url: str | None = None
    paths: list[str] = Field([], description="The first of the files that it changes.")
    path_count: int = Field(0, description="How many files it changes.")
    is_merge: bool = False
    brought_in_by: list[CommitView] = Field(
        [], description="For a commit inside a pin, the bumps that brought it in, innermost first."
    )
    pins: list[PinView] = Field([], description="The pins that it moves.")
    merged_by: str | None = Field(None, description="The merge that brought it onto the branch.")
    reverted_by: str | None = Field(None, description="The commit that has reverted it upstream since.")
    relanded_by: str | None = Field(None, description="The commit that has landed it again after that.")

    @property
    def name(self) -> str:
        return f"{self.repo} {self.sha[:10]}"


class ProofRun(BaseModel):
    run: int
    pair: dict[str, str]
    outcome: Outcome
    source: Source
    value: float | None = None
    edits: list[Edit] = Field([], description="What its checkouts got besides the bisection's `edits`.")


class ControlView(BaseModel):
    """What was held equal between the two sides of a proof."""

    builder: str | None = Field(
        description="The slot that built both sides; None when nothing is built, or builds are hermetic."
    )
    tester: str
    device: str | None
    build: Literal["clean", "hermetic", "shared", "ci", "ready", "none"] = Field(
        description="Both built clean, back to back; the operator's word; one clean binary for both; "
        "CI's builds, with one toolchain; ready builds, since ours fail; nothing to build."
    )
    workflow: str | None = Field(None, description="For CI's builds: the workflow on GitHub that made both.")
    toolchain: str | None = Field(None, description="For CI's builds: what both record.")
    environment: list[str] = Field([], description="The steady lines of `environment.command`, which were the same.")
    unsteady: list[str] = Field([], description="Its lines that vary, which count as no change.")
    lasting_cache: bool = Field(False, description="A command could not run with an empty home and cache.")
    runs: list[int] = []


class MishapView(BaseModel):
    """Something that changed an outcome and is no commit."""

    kind: Cause
    summary: str
    runs: list[int] = Field([], description="The runs set aside for it.")

    @property
    def words(self) -> str:
        return f"{self.summary} {self.consequence}".strip()

    @property
    def consequence(self) -> str:
        return f"{count_words(len(self.runs), 'run was', 'runs were')} set aside." if self.runs else ""


class Diagnosis(BaseModel):
    """Where in torch.compile the failure arises, by PyTorch's CompilerBisector."""

    backend: str
    stage: str | None = None
    operator: str | None = None


class Fixed(BaseModel):
    """The case passes again on a later pair of the branch."""

    commits: dict[str, str] = Field(description="That pair.")
    by: CommitView | None = Field(None, description="The commit that fixed it, once known.")
    by_runs: bool = Field(False, description="Runs have shown `by` to be the fix. Otherwise only its message says so.")
    seen_by: Literal["head", "ledger"] = Field(description="A follow-up's runs of the head, or an upload of results.")
    at: datetime


class GuiltyPart(BaseModel):
    """Some hunks of the culprit. Runs have shown that the commit passes without them."""

    files: list[str]
    hunks: int
    of_hunks: int
    diff: str = Field(description="A long one is cut.")

    @property
    def sentence(self) -> str:
        share = f"{self.hunks:,} of its {self.of_hunks:,} hunks"
        return f"At fault: {share}, in {list_words(self.files, _MOST_FILES)}. The rest of the commit passes."

    @property
    def lines(self) -> list[str]:
        """Without those that only git needs."""
        return [line for line in self.diff.split("\n") if not line.startswith(("diff --git", "index ", "--- a/"))]


class VerdictView(BaseModel):
    kind: Kind
    commits: list[CommitView]
    confidence: float
    summary: str
    lead: str = Field("", description="The summary's first sentence.")
    rest: str = Field("", description="Its other sentences.")
    proof: list[ProofRun] = []
    before: dict[str, str] | None = Field(None, description="The pair just before the commits.")
    after: dict[str, str] | None = Field(None, description="The pair that holds them.")
    rate_before: float | None = None
    rate_after: float | None = None
    level_before: float | None = None
    level_after: float | None = None
    step: float | None = Field(None, description="A metric's relative change.")
    metric: str | None = Field(None, description="The name of what the levels measure.")
    unit: str = ""
    drift: bool = Field(
        False, description="A slowdown in several steps: the first is in `commits`, the others in `second_causes`."
    )
    rate_ruled_out: float | None = None
    left: list[CommitView] = Field([], description="The likeliest commits, when the search was inconclusive.")
    stopped_by: Obstacle | None = Field(None, description="Why the search was inconclusive.")
    revert: Check | None = None
    revert_comment: str | None = Field(None, description="What to post on the pull request, where a bot reverts.")
    fixed: Fixed | None = None
    part: GuiltyPart | None = None
    unreverted: list[str] = Field([], description="The files that the revert check left as they are: they conflict.")
    dropped: CommitView | None = Field(None, description="What the test needs, and a pin that moved back took away.")
    second_causes: list[VerdictView] = []
    environment_changes: list[str] = Field([], description="Lines lost (-) and gained (+) since a pass.")
    layers: LayerReport | None = None
    control: ControlView | None = Field(None, description="None for the kinds that need none.")
    mishaps: list[MishapView] = []
    changed_test: bool = Field(False, description="The commit changed the test itself.")
    diagnosis: Diagnosis | None = None
    has_skipped: bool = Field(False, description="For a range: some of its commits were skipped on somebody's word.")
    blocked_by: str | None = Field(None, description="For a range: how a run of one of its commits ended.")
    first_error: str | None = Field(None, description="The error that the commit caused, if it was reworded later.")
    reworded_by: CommitView | None = Field(None, description="The commit since which that error reads as reported.")
    margins: tuple[float, float] | None = Field(
        None, description="The share of the accuracy tolerance that is used up before the commit, and with it."
    )
    crossed_by: CommitView | None = Field(
        None, description="The later commit that then crossed the tolerance. `before` and `after` are its sides."
    )

    @property
    def causes(self) -> list[VerdictView]:
        """Itself and its second causes, as far as they name commits."""
        return [cause for cause in (self, *self.second_causes) if cause.commits]

    def rests_on(self, run: int) -> bool:
        return any(proof.run == run for proof in self.proof) or any(it.rests_on(run) for it in self.second_causes)
