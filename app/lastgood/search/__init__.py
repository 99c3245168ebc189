"""The search: from the runs so far to the next runs, or a verdict. Pure, and explained in docs/search.md."""

from lastgood.search.follow_ups import follow_up
from lastgood.search.graph import timeline_pairs
from lastgood.search.progress import outlook
from lastgood.search.records import (
    Check,
    Commit,
    Costs,
    Goal,
    Kind,
    Metric,
    Outcome,
    Outlook,
    Pair,
    Probe,
    Probes,
    Run,
    Source,
    Space,
    Stuck,
    Terms,
    Verdict,
    split_reverts,
    without,
)
from lastgood.search.step import next_step

__all__ = [
    "Check",
    "Commit",
    "Costs",
    "Goal",
    "Kind",
    "Metric",
    "Outcome",
    "Outlook",
    "Pair",
    "Probe",
    "Probes",
    "Run",
    "Source",
    "Space",
    "Stuck",
    "Terms",
    "Verdict",
    "follow_up",
    "next_step",
    "outlook",
    "split_reverts",
    "timeline_pairs",
    "without",
]
