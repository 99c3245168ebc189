"""A bad pair that fails steadily, but not as reported."""

from __future__ import annotations

from pydantic import BaseModel, Field


class Mismatch(BaseModel):
    reported: str = Field(description="The failure in the report.")
    seen: str = Field(description="The failure that the bad pair shows.")
    run: int = Field(description="The bad pair's run.")

    @property
    def words(self) -> str:
        return (
            "The bad pair fails steadily, but not as reported.\n"
            f"  reported: {self.reported}\n"
            f"  seen:     {self.seen} (run {self.run})"
        )
