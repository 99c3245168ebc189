"""Settles on the bad pair what a report left open: values of its case, or the failure itself."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Any

from lastgood.config.schema import Config
from lastgood.logs import FailureKind
from lastgood.search.records import Outcome
from lastgood.snapshots.candidates import rule_of
from lastgood.snapshots.snapshot import Snapshot
from lastgood.store.tables import Bisection, Purpose


@dataclass(frozen=True)
class Attempt:
    """Run the bad pair with these values."""

    trying: dict[str, str]


@dataclass(frozen=True)
class Settled:
    values: dict[str, str]
    finding: dict[str, Any] | None
    note: str

    def apply(self, row: Bisection) -> None:
        for name, value in self.values.items():
            setattr(row, name, value)
        row.finding = self.finding or row.finding
        row.assumed = [*row.assumed, self.note]


def reproduce(config: Config, snapshot: Snapshot) -> Attempt | Settled | None:
    """The next step, or None once the search proper can go on."""
    row = snapshot.row
    open_fields = {
        name: values
        for name, values in rule_of(config, row.test).try_values.items()
        if values and not getattr(row, name)
    }
    done = [run for run in snapshot.runs if run.outcome and not run.retracted]
    failed = next((run for run in done if run.outcome is Outcome.FAIL and run.pair == row.bad), None)
    if not open_fields:
        if not _is_vague(row.finding):
            return None
        if failed and not _is_vague(failed.finding):
            return Settled(
                {}, failed.finding, f"The failure searched for is the one of run {failed.id}, on the bad pair."
            )
        return None if done else Attempt({})

    options: list[dict[str, str]] = [
        dict(zip(open_fields, values, strict=True)) for values in product(*open_fields.values())
    ]
    if failed:
        return Settled(
            failed.trying, None, f"The failure shows with {_words(failed.trying)}, which the report left open."
        )
    tried = [run.trying for run in done if run.purpose is Purpose.REPRODUCE]
    untried = [option for option in options if option not in tried]
    # A slowdown cannot be told from one run, so the first values serve.
    if untried and not row.measures and all(run.outcome is not Outcome.UNBUILDABLE for run in done):
        return Attempt(untried[0])
    return Settled(
        options[0], None, f"The report left it open, and no run settled it, so {_words(options[0])} is assumed."
    )


def _is_vague(finding: dict[str, Any] | None) -> bool:
    """A crash with no cause would match every crash, an unrelated one too."""
    return finding is None or (finding["kind"] in (FailureKind.CRASH, FailureKind.ASSERTION) and not finding["cause"])


def _words(values: dict[str, str]) -> str:
    return " and ".join(f"{name} {value}" for name, value in values.items())
