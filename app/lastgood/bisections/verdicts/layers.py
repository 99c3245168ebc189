"""The follow-up that finds the first module whose numbers go wrong."""

from __future__ import annotations

import logging

from lastgood.bisections.snapshots.candidates import finding_in, rule_of
from lastgood.bisections.snapshots.snapshot import Snapshot
from lastgood.config.schema import Config
from lastgood.errors import InputError
from lastgood.logs import FailureKind
from lastgood.search.records import Goal, Probe, Verdict
from lastgood.service import Service
from lastgood.store.tables import Purpose
from lastgood.views.layers import LayerReport, compare

log = logging.getLogger(__name__)

# The training check leaves the first in every run, and the second when it is asked to.
_CHECK_FILE = "train_check.json"
_LAYERS_FILE = "layers.json"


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
    sides = (found.before, found.after) if snapshot.row.goal is Goal.BREAK else (found.after, found.before)
    passing, failing = (files.get(side or ()) for side in sides)
    if not (passing and failing):
        return None
    try:
        return compare(service.files.read(passing), service.files.read(failing))
    except (InputError, FileNotFoundError) as error:
        log.warning("Bisection %s: the layers cannot be compared: %s", snapshot.row.id, error)
        return None
