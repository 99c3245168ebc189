"""What goes into a search, and what comes out."""

from lastgood.search.records.commits import Commit, Package, Pair, Space, split_reverts, without
from lastgood.search.records.mishaps import Cause, Mishap
from lastgood.search.records.runs import Build, Order, Outcome, Probe, Role, Run, Source
from lastgood.search.records.steps import STEADY_RATE, Check, Kind, Outlook, Probes, Step, Stuck, Verdict, Widen
from lastgood.search.records.terms import Costs, Goal, Metric, Terms

__all__ = [
    "STEADY_RATE",
    "Build",
    "Cause",
    "Check",
    "Commit",
    "Costs",
    "Goal",
    "Kind",
    "Metric",
    "Mishap",
    "Order",
    "Outcome",
    "Outlook",
    "Package",
    "Pair",
    "Probe",
    "Probes",
    "Role",
    "Run",
    "Source",
    "Space",
    "Step",
    "Stuck",
    "Terms",
    "Verdict",
    "Widen",
    "split_reverts",
    "without",
]
