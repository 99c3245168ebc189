"""The follow-ups that say where in a model, and at which stage of the compiler, the culprit's failure arises."""

from __future__ import annotations

import logging

from pydantic import ValidationError

from lastgood.bisections.snapshots.candidates import finding_in, rule_of
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.logs import FailureKind
from lastgood.search.records import Probe, Purpose, Verdict
from lastgood.service import Service
from lastgood.views.layers import LayerReport, compare
from lastgood.views.verdict import Diagnosis

log = logging.getLogger(__name__)

# The training check leaves the first in every run, and the second when it is asked to.
_CHECK_FILE = "train_check.json"
_LAYERS_FILE = "layers.json"
_DIAGNOSIS_FILE = "diagnosis.json"


def layer_probes(config: Config, snapshot: Snapshot, found: Verdict) -> tuple[Probe, ...]:
    """The sides of the culprit that are still to be recorded."""
    finding = finding_in(snapshot.row)
    proof = [run for run in snapshot.runs if run.id in found.proof]
    can_record = rule_of(config, snapshot.row.test).layers or any(_CHECK_FILE in run.files for run in proof)
    numeric = finding and finding.kind in (FailureKind.ACCURACY, FailureKind.DIVERGENCE)
    if not (numeric and can_record and proof and snapshot.settings.minutes_left > 0):
        return ()
    recorded = {snapshot.probe_of(run).pair for run in snapshot.runs_for(Purpose.LAYERS)}
    return snapshot.again_on(found, *(side for side in (found.before, found.after) if side not in recorded))


def compare_layers(service: Service, snapshot: Snapshot, found: Verdict) -> LayerReport | None:
    files = {snapshot.probe_of(run).pair: run.files.get(_LAYERS_FILE) for run in snapshot.runs_for(Purpose.LAYERS)}
    passing, failing = (files.get(side or ()) for side in snapshot.row.goal.good_first(found.before, found.after))
    if not (passing and failing):
        return None
    try:
        return compare(service.files.read(passing), service.files.read(failing))
    except (InputError, FileNotFoundError) as error:
        log.warning("Bisection %s: the layers cannot be compared: %s", snapshot.row.id, error)
        return None


def diagnosis_probes(config: Config, snapshot: Snapshot, found: Verdict) -> tuple[Probe, ...]:
    row = snapshot.row
    can_tell = rule_of(config, row.test).diagnose and not (row.measures or row.fails_to_build)
    _, failing = row.goal.good_first(found.before, found.after)
    is_due = can_tell and not snapshot.runs_for(Purpose.DIAGNOSE) and snapshot.settings.minutes_left > 0
    return snapshot.again_on(found, failing) if is_due else ()


def read_diagnosis(service: Service, snapshot: Snapshot) -> Diagnosis | None:
    for key in filter(None, (run.files.get(_DIAGNOSIS_FILE) for run in snapshot.runs_for(Purpose.DIAGNOSE))):
        try:
            return Diagnosis.model_validate_json(service.files.read(key))
        except (ValidationError, FileNotFoundError) as error:
            log.warning("Bisection %s: its %s names no backend: %s", snapshot.row.id, _DIAGNOSIS_FILE, error)
    return None
