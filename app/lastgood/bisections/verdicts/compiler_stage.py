"""The follow-up that names the stage of the compiler, and the operator, at which a culprit's pair fails."""

from __future__ import annotations

import logging

from pydantic import ValidationError

from lastgood.bisections.snapshots.candidates import rule_of
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.config.schema import Config
from lastgood.search.records import Goal, Probe, Verdict
from lastgood.service import Service
from lastgood.store.tables import Purpose
from lastgood.views.verdict import Diagnosis

log = logging.getLogger(__name__)

_FILE = "diagnosis.json"


def diagnosis_probes(config: Config, snapshot: Snapshot, found: Verdict) -> tuple[Probe, ...]:
    row = snapshot.row
    can_tell = rule_of(config, row.test).diagnose and not (row.measures or row.fails_to_build)
    failing = found.after if row.goal is Goal.BREAK else found.before
    is_due = can_tell and not snapshot.runs_for(Purpose.DIAGNOSE) and snapshot.settings.minutes_left > 0
    return snapshot.again_on(found, failing) if is_due else ()


def read_diagnosis(service: Service, snapshot: Snapshot) -> Diagnosis | None:
    for key in filter(None, (run.files.get(_FILE) for run in snapshot.runs_for(Purpose.DIAGNOSE))):
        try:
            return Diagnosis.model_validate_json(service.files.read(key))
        except (ValidationError, FileNotFoundError) as error:
            log.warning("Bisection %s: its %s names no backend: %s", snapshot.row.id, _FILE, error)
    return None
