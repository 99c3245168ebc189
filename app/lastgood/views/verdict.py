"""A verdict, as it is stored and shown."""

from __future__ import annotations

from datetime import datetime

from pydantic import BaseModel, Field

from lastgood.search.records import Check, Kind, Outcome, Source
from lastgood.views.layers import LayerReport


class PinView(BaseModel):
    file: str
    old: str
    new: str


class CommitView(BaseModel):
    repo: str
    sha: str
    subject: str
    author: str
    time: datetime
    url: str | None = None
    pull_request: int | None = None
    pull_request_url: str | None = None
    paths: list[str] = Field([], description="The first of the files that it changes.")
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


class VerdictView(BaseModel):
    kind: Kind
    commits: list[CommitView]
    confidence: float
    summary: str
    proof: list[ProofRun] = []
    before: dict[str, str] | None = Field(None, description="The pair just before the commits.")
    after: dict[str, str] | None = Field(None, description="The pair that holds them.")
    rate_before: float | None = None
    rate_after: float | None = None
    level_before: float | None = None
    level_after: float | None = None
    step: float | None = Field(None, description="A metric's relative change.")
    rate_ruled_out: float | None = None
    left: list[CommitView] = Field([], description="The likeliest commits, when the search was inconclusive.")
    revert: Check | None = None
    second_causes: list[VerdictView] = []
    environment_changes: list[str] = Field([], description="Lines lost (-) and gained (+) since a pass.")
    layers: LayerReport | None = None
