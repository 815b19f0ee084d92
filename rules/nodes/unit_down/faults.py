"""Decide whether a unit is down, from its status or else from the journal."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

from analyzer.rulekit import Confidence, Evidence, Limits, Row, cite
from analyzer.signals.nodes.node_objects import nodes_by_name
from analyzer.signals.nodes.units import Unit

# What each unit does for the cluster. One that is not listed matters little.
_PROGRAMS = {
    "agent": "kubelet k3s k3s-agent rke2-server rke2-agent k0sworker microshift "
    "microk8s.daemon-kubelite",
    "runtime": "containerd crio docker cri-docker microk8s.daemon-containerd",
    "api": "kube-apiserver etcd k0scontroller",
    "scheduler": "kube-scheduler",
    "controllers": "kube-controller-manager",
    "proxy": "kube-proxy",
    "setup": "NetworkManager flanneld openvswitch ovs-vswitchd ovsdb-server ovs-configuration "
    "nodeip-configuration machine-config-daemon-firstboot machine-config-daemon-pull crio-wipe",
}
ROLES = {name: role for role, names in _PROGRAMS.items() for name in names.split()}
_AWAITS_KUBEADM = re.compile(r"/var/lib/kubelet/config\.yaml\W*: no such file")
# systemd gives up a start within this time of the failure of a required unit.
_DEPENDENCY_DELAY = timedelta(seconds=5)

State = Literal["restarting", "failed", "stopped", "blocked", "starting"]


@dataclass(frozen=True)
class Fault:
    """A unit that is down, or that was in a restart loop."""

    unit: Unit
    state: State
    row: Row
    """The line that shows the state."""
    confidence: Confidence = "confirmed"
    ongoing: bool = True
    start: datetime | None = None
    seconds: float | None = None

    @property
    def role(self) -> str | None:
        return ROLES.get(self.unit.program)

    @property
    def node(self) -> Row | None:
        """The Node of its host, if the input lists it."""
        return nodes_by_name(self.unit.tables).get(self.unit.node)

    @cached_property
    def reason(self) -> Evidence | None:
        """The line that says why it exited. A program that was told to stop has none."""
        if self.state in ("stopped", "blocked"):
            return None
        if spawn := next((x for x in self.unit.changes[-5:] if x["kind"] == "cannot-spawn"), None):
            return cite(spawn, "Cannot run", spawn["text"].partition(": ")[2])
        return self.unit.exit_reason.cite() if self.unit.exit_reason else None

    @property
    def awaits_kubeadm(self) -> bool:
        return not self.node and self.is_because(_AWAITS_KUBEADM)

    def is_because(self, error: re.Pattern[str]) -> bool:
        return bool(self.reason and error.search(self.reason.text or ""))

    @cached_property
    def dependency(self) -> Unit | None:
        """If it is blocked, the unit that failed just before its start was given up."""
        if self.state != "blocked" or not (time := self.unit.changes[-1]["last_time"]):
            return None
        failed = [
            (failed_at, other)
            for other in self.unit.neighbours
            if other.failures and (failed_at := other.failures[-1]["last_time"])
            if time - _DEPENDENCY_DELAY <= failed_at <= time + timedelta(seconds=1)
        ]
        return max(failed, key=lambda pair: pair[0])[1] if failed else None


def find_fault(unit: Unit, limits: Limits) -> Fault | None:
    """Return a unit's fault. Its status decides, if the input has one."""
    status = unit.status
    if status and status["load"] not in ("not-found", "masked"):
        return _from_status(unit, status, limits) or _loop(unit, limits)
    if status or not unit.changes:
        return None
    return _from_last_change(unit, limits) or _loop(unit, limits)


def _is_daemon(unit: Unit) -> bool:
    """Return True if the unit is known to run all the time, and to log when it starts."""
    return ROLES.get(unit.program, "setup") != "setup"


def _from_status(unit: Unit, status: Row, limits: Limits) -> Fault | None:
    age, since = status["age_seconds"], status["since"]
    if (status["detail"] or "").startswith("auto-restart"):
        return Fault(unit, "restarting", status, seconds=unit.failing_seconds)
    if status["active"] == "failed":
        return Fault(unit, "failed", status, start=None if unit.failures else since, seconds=age)
    if not _is_daemon(unit):
        return None
    if status["active"] == "activating" and (age or 0) >= limits["starting_seconds"]:
        return Fault(unit, "starting", status, start=since, seconds=age)
    if status["active"] != "inactive":
        return None
    if unit.changes and unit.changes[-1]["kind"] == "dependency":
        return Fault(unit, "blocked", status)
    # A disabled unit that has not run since the boot is only installed.
    if status["enabled"] or age is not None:
        return Fault(unit, "stopped", status, start=since, seconds=age)
    return None


def _from_last_change(unit: Unit, limits: Limits) -> Fault | None:
    """Return the fault of a daemon that has not logged since systemd last reported on it."""
    last = unit.changes[-1]
    if not _is_daemon(unit) or unit.has_logged_after(last):
        return None
    silence = _seconds(last["last_time"], unit.log_end)
    if last["kind"] == "dependency":
        return Fault(unit, "blocked", last, "probable", start=last["time"], seconds=silence)
    if gave_up := next((x for x in unit.changes[-3:] if x["kind"] == "gave-up"), None):
        return Fault(unit, "failed", gave_up, "probable", seconds=silence)
    is_lasting = (silence or 0) >= limits["settled_seconds"]
    is_looping = _is_looping(unit, limits) or _has_restarted_often(unit, limits)
    if last["kind"] == "restarting" or (is_looping and not is_lasting):
        return None
    has_failed = last["kind"] != "stopped" and bool(unit.failures)
    if not unit.activity and (is_lasting or not has_failed):
        return None  # The log lacks the program's own lines, and so would not show a new start.
    # A log that ends here may show a shutdown, or the first half of a restart.
    is_fatal = has_failed and unit.exit_reason and unit.exit_reason.is_exit
    confidence: Confidence = "probable" if is_lasting or is_fatal else "possible"
    state: State = "failed" if has_failed else "stopped"
    return Fault(unit, state, last, confidence, start=last["time"], seconds=silence)


def _is_looping(unit: Unit, limits: Limits) -> bool:
    return unit.failure_count >= limits["failures"]


def _has_restarted_often(unit: Unit, limits: Limits) -> bool:
    """Return True if systemd's counter is high at a restart that belongs to the last failures."""
    restart = unit.last("restarting")
    if not restart or not unit.failures or (restart["most"] or 0) < limits["many_failures"]:
        return False
    ran = _seconds(restart["last_time"], unit.failures[-1]["last_time"])
    return (ran or 0) < limits["settled_seconds"]


def _loop(unit: Unit, limits: Limits) -> Fault | None:
    """Return a restart loop. A unit is `active` between exits, so only a lasting run ends it."""
    if not unit.failures or not (restart := unit.last("restarting")):
        return None
    last, length = unit.failures[-1], unit.failing_seconds
    running = _seconds(last["last_time"], unit.log_end)
    if unit.status and unit.status["active"] == "active":
        running = unit.status["age_seconds"] or running
    ongoing = (running or 0) < max(2 * unit.usual_run_seconds, limits["settled_seconds"])
    if unit.changes[-1]["kind"] == "stopped" and not unit.has_logged_after(unit.changes[-1]):
        ongoing = False
    # A paste may show only the last exit. systemd's counter also counts those of weeks ago.
    is_counted = ongoing and (restart["most"] or 0) >= limits["many_failures"]
    if not _is_looping(unit, limits) and not is_counted:
        return None
    # A log that begins within a loop does not show its start, and its effects may be older.
    start = None if ongoing else unit.failures[0]["time"]
    confidence: Confidence = "probable" if ongoing and unit.has_logged_after(last) else "confirmed"
    return Fault(unit, "restarting", last, confidence, ongoing, start, length)


def _seconds(start: datetime | None, end: datetime | None) -> float | None:
    return (end - start).total_seconds() if start and end else None
