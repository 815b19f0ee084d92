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
from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import ACTIVITY, Detection, Limits, Rule, Tables, importance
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


def looks_at(tables: Tables) -> Iterator[pl.DataFrame]:
    yield from (tables[UNITS], unit_changes(tables))
    yield tables.where(ACTIVITY, pl.col("pod").is_null(), component="systemd")


RULE = Rule("unit-down", detect, looks_at, reads=(units,))
