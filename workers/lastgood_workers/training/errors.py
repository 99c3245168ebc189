"""The two ways in which a check ends early."""

from __future__ import annotations


class NoEvidenceError(Exception):
    """The check cannot be made here, through no fault of the build."""


class CheckFailedError(Exception):
    def __init__(self, status: str, *lines: str) -> None:
        super().__init__("\n".join(lines))
        self.status = status
