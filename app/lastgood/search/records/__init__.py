"""What goes into a search, and what comes out."""

from lastgood.search.records.commits import Commit, CommitRange, Package, Pair, split_reverts, without
from lastgood.search.records.mishaps import Cause, Mishap
from lastgood.search.records.runs import Build, Outcome, Probe, Role, Run, RunRequest, Source
from lastgood.search.records.settings import Costs, Goal, Metric, SearchSettings
from lastgood.search.records.steps import STEADY_RATE, Check, Kind, Outlook, Probes, Step, Stuck, Verdict, Widen

__all__ = [
    "STEADY_RATE",
    "Build",
    "Cause",
    "Check",
    "Commit",
    "CommitRange",
    "Costs",
    "Goal",
    "Kind",
    "Metric",
    "Mishap",
    "Outcome",
    "Outlook",
    "Package",
    "Pair",
    "Probe",
    "Probes",
    "Role",
    "Run",
    "RunRequest",
    "SearchSettings",
    "Source",
    "Step",
    "Stuck",
    "Verdict",
    "Widen",
    "split_reverts",
    "without",
]
