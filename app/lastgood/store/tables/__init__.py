"""The tables. Times are seconds since the epoch; pairs are JSON objects of repository name to revision."""

from lastgood.store.tables.access import Token
from lastgood.store.tables.base import Table
from lastgood.store.tables.bisections import Bisection, Report, ReportLink, State
from lastgood.store.tables.ledger import UploadRecord
from lastgood.store.tables.outbox import Lane, Message
from lastgood.store.tables.triage import RedNight
from lastgood.store.tables.tryouts import Tryout
from lastgood.store.tables.work import Build, BuildState, ConfigPart, Launch, Run, RunState, Worker

__all__ = [
    "Bisection",
    "Build",
    "BuildState",
    "ConfigPart",
    "Lane",
    "Launch",
    "Message",
    "RedNight",
    "Report",
    "ReportLink",
    "Run",
    "RunState",
    "State",
    "Table",
    "Token",
    "Tryout",
    "UploadRecord",
    "Worker",
]
