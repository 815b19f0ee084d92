"""A systemd unit has failed, was stopped, or keeps exiting and being restarted.

The kubelet, the container runtime and, on some clusters, the control plane run as units. A unit in
a restart loop is `activating` or `active` at any moment, so `systemctl --failed` never lists it.
The finding quotes the line with which the program exited. The same fault on several nodes is one
finding.

Evidence: `systemctl status`, `list-units` and `--failed`; what systemd logs about exits, restarts
and dependencies; whether the program logged again afterwards.

Look-alikes: a restart or a reboot, after which the program logs again; finished one-shot units; a
unit that is disabled and never ran; a runtime that the node does not use. A kubelet that exits
until `kubeadm init` or `join` has written its configuration is only a lead. A loop that ended soon,
and a unit that the cluster does not need, are `low`. A bootstrap host's units are `install-failed`.
"""

from collections import defaultdict

import polars as pl

from analyzer.rulekit import ACTIVITY, Detection, Limits, Missing, Rule, Tables, importance, logs_of
from analyzer.schema.hosts import UNITS
from analyzer.signals.nodes.units import BOOTSTRAP_UNITS, unit_changes, units

from .assessment import confidence_of, is_harmless, severity_of
from .faults import Fault, find_fault
from .report import describe


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    faults = (find_fault(x, limits) for x in units(tables) if x.name not in BOOTSTRAP_UNITS)
    alike: defaultdict[tuple[object, ...], list[Fault]] = defaultdict(list)
    for fault in (each for each in faults if each and not is_harmless(each)):
        judged = severity_of(fault, limits), confidence_of(fault, limits)
        alike[fault.unit.name, fault.state, fault.ongoing, judged].append(fault)
    return sorted((describe(each, limits) for each in alike.values()), key=importance, reverse=True)


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    """Return the statuses, and the journals that are long enough to show a restart loop."""
    statuses = tables.where(UNITS, ~pl.col("unit").is_in(BOOTSTRAP_UNITS))
    by_systemd = tables.where(ACTIVITY, pl.col("pod").is_null(), component="systemd")
    if not (journals := [*{*by_systemd["path"], *unit_changes(tables)["path"]}]):
        return [statuses]
    logs = logs_of(tables)
    if isinstance(logs, pl.DataFrame) and len(long := logs.filter(pl.col("path").is_in(journals))):
        return [statuses, long]
    return [
        statuses if len(statuses) else Missing("the journal is too short to show a failing unit")
    ]


RULE = Rule("unit-down", detect, looks_at, reads=(units,))
