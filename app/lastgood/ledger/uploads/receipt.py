"""The answer to an upload."""

from __future__ import annotations

from pydantic import BaseModel, Field

from lastgood.store.tables import State
from lastgood.views.markdown import escape
from lastgood.views.words import pair_words

# GitHub refuses a job summary of over 1 MiB, and nobody reads a longer table.
_MOST_ROWS = 200


class Linked(BaseModel):
    id: int
    url: str
    title: str
    state: State


class Receipt(BaseModel):
    id: int = Field(description="The upload's, by which it can be retracted. A repeat has the same.")
    commits: dict[str, str]
    branch: str | None = Field(None, description="Set if the pair is on a further branch.")
    pending: bool = Field(description="The results are kept, and entered once their commits are fetched.")
    passed: int
    failed: int
    slowed: int = Field(0, description="Passes that count as failures, by their metric.")
    recovered: int = 0
    bisections: list[Linked] = Field([], description="Those started or joined for the failing cases.")
    notes: list[str]
    left_out: int = Field(0, description="How many results were not entered. The notes say why.")
    warning: str | None = Field(None, description="Set if nothing was entered, or a file of results was not read.")

    @property
    def sentence(self) -> str:
        counts = {"passed": self.passed - self.slowed, "failed": self.failed, "slowed": self.slowed}
        tally = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count) or "no results"
        recovered = f" {self.recovered:,} recovered." if self.recovered else ""
        branch = f" ({self.branch})" if self.branch else ""
        return f"On {pair_words(self.commits)}{branch}: {tally}.{recovered} This is upload {self.id}."

    def as_markdown(self) -> str:
        return summary_markdown([self.sentence, *self.notes], self.bisections, self.warning)


def summary_markdown(sentences: list[str], bisections: list[Linked], warning: str | None = None) -> str:
    """A job summary."""
    blocks = ["### lastgood", *([f"> [!WARNING]\n> {escape(warning)}"] if warning else []), *map(escape, sentences)]
    if rows := [f"| [{it.id}](<{it.url}>) | {escape(it.title)} | {it.state} |" for it in bisections[:_MOST_ROWS]]:
        blocks.append("\n".join(["| bisection | case | state |", "| --- | --- | --- |", *rows]))
    if more := bisections[_MOST_ROWS:]:
        blocks.append(f"And {len(more):,} more.")
    return "\n\n".join(blocks) + "\n"
