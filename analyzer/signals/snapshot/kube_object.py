"""One Kubernetes object, with its conditions, events and references."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from analyzer.kinds.values import as_map
from analyzer.schema.detection import Evidence, Subject, cite
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import Row, Table
from analyzer.signals.objects import Presence, presence
from analyzer.signals.snapshot.clock import Precision
from analyzer.signals.snapshot.events import hides_repeats
from analyzer.signals.workloads import GENERATED_SUFFIX

if TYPE_CHECKING:
    from analyzer.signals.snapshot.index import Snapshot

WORKLOAD_KINDS = (
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "CronJob",
    "DeploymentConfig",
    "ReplicationController",
)

CURRENT_SECONDS = 1200
"""Controllers retry at least this often, so an older event alone does not show the present."""

_FINISHED = ("Succeeded", "Failed", "Completed", "Evicted")
# An age is printed rounded down, and clocks differ a little.
_AGE_SLACK_SECONDS = 60
_BRIEF_SECONDS = 120


class KubeObject:
    """An object as it is now. `pod["phase"]` is a column of its kind's table, or None."""

    def __init__(
        self,
        snapshot: "Snapshot",
        kind: str,
        namespace: str | None,
        name: str | None,
        row: Row | None,
    ) -> None:
        self.snapshot, self.kind, self.namespace, self.name = snapshot, kind, namespace, name
        self.row = row

    def __getitem__(self, column: str) -> Any:
        return None if self.row is None else self.row.get(column)

    # Python would otherwise iterate with `__getitem__`, which never raises.
    __iter__ = None

    def __str__(self) -> str:
        path = "/".join(filter(None, (self.namespace, self.name)))
        return f"{self.kind} {path}" if self.name else f"a {self.kind}"

    def __repr__(self) -> str:
        return f"<{self}>"

    @property
    def kubectl_name(self) -> str:
        """Its kind and name as a command takes them, such as `deployment/web`."""
        return f"{self.kind.lower()}/{self.name}"

    @property
    def shared_name(self) -> str:
        """The name that a pod shares with its replicas, or the name of any other object."""
        name = self.name or ""
        return re.sub(GENERATED_SUFFIX, "", name) if self.kind == "Pod" else name

    @property
    def has_finished(self) -> bool:
        """Whether it is a pod that has run to its end, well or not."""
        return self["phase"] in _FINISHED or self["status"] in _FINISHED

    @property
    def is_of_platform(self) -> bool:
        """Whether it is in a namespace of Kubernetes or OpenShift itself."""
        return (self.namespace or "").startswith(("kube-", "openshift"))

    def shows(self, column: str) -> bool:
        """Return True if the input shows a column or a table of details, even as empty."""
        return self.row is not None and column not in (self.row["not_shown"] or ())

    @cached_property
    def presence(self) -> Presence:
        """Whether it exists: `present`, `absent`, `probably-absent` or `unknown`."""
        if self.row or not self.name:
            return "present" if self.row else "unknown"
        return presence(self.snapshot.tables, self.kind, self.namespace, self.name)

    @cached_property
    def labels(self) -> dict[str, str]:
        return as_map(self["labels"])

    @property
    def age(self) -> float | None:
        """The seconds since it was created."""
        return self.seconds_since(self["created"], self["age_seconds"])

    def seconds_since(self, time: datetime | None, printed: float | None = None) -> float | None:
        """Return the seconds from `time` to this object's listing, or else a printed age."""
        now: datetime | None = self["seen_at"] or self.snapshot.now
        return max(0, (now - time).total_seconds()) if time and now and printed is None else printed

    @property
    def is_timed(self) -> bool:
        """False if the input does not show when it was listed, so durations are lower bounds."""
        return self.precision != "unknown"

    @property
    def precision(self) -> Precision:
        """How well the input shows when it was listed."""
        ages = (self["age_seconds"], *(each["age_seconds"] for each in self.events))
        has_printed_age = any(each is not None for each in ages)
        return "exact" if self["seen_at"] or has_printed_age else self.snapshot.precision

    def rows(self, table: Table) -> Sequence[Row]:
        """Return its rows of `CONDITIONS`, `CONTAINERS` or a table of details, such as `PROBES`."""
        return self.snapshot.rows(table).get(self, ())

    def condition(self, type: str, status: str | None = None) -> Row | None:
        """Return its condition of a type, if it has one with that status."""
        found = (each for each in self.rows(CONDITIONS) if each["type"] == type)
        return next((each for each in found if status in (None, each["status"])), None)

    def seconds_in(self, condition: Row) -> float | None:
        """Return how long one of its conditions has had its status."""
        return self.seconds_since(condition["time"], condition["age_seconds"])

    @cached_property
    def events(self) -> Sequence[Row]:
        """Its last few events of each reason, the newest first, with `ago` and `first_ago`.

        Those of an earlier object of the same name are left out.
        """
        named = self.snapshot.events.get(self, ())
        return [event for event in named if not self._is_of_earlier_object(event)]

    def _is_of_earlier_object(self, event: Row) -> bool:
        # The kubelet gives its node and its static pods other uids than the API server does.
        has_kubelets_uid = self.kind == "Node" or "Node/" in "".join(self["owners"] or ())
        if self["uid"] and "-" in (event["object_uid"] or "") and not has_kubelets_uid:
            return bool(self["uid"] != event["object_uid"])
        if (age := self.age) is None or event["ago"] is None:
            return False
        return bool(event["ago"] > age + (self["age_step_seconds"] or 0) + _AGE_SLACK_SECONDS)

    def event(self, *reasons: str, ended_by: Collection[str] = ()) -> Row | None:
        """Return its newest event with one of the reasons, unless one of `ended_by` came later.

        Of an object that the input does not show, only a recent event counts.
        """
        newest = next((x for x in self.events if x["reason"] in (*reasons, *ended_by)), None)
        if newest is None or newest["reason"] not in reasons:
            return None
        is_current = (newest["ago"] or 0) <= CURRENT_SECONDS
        return newest if self.row or (is_current and self.presence == "unknown") else None

    def seconds_recurring(self, event: Row) -> float | None:
        """Return for how long one of its events has recurred, if the input shows that."""
        seconds: float | None = event["first_ago"]
        if not hides_repeats(event) or (seconds or 0) >= _BRIEF_SECONDS:
            return seconds
        # A recent occurrence does not show that a fault is new, but a new object does.
        return seconds if self.age is not None and self.age < _BRIEF_SECONDS else None

    def refers_to(self, relation: str) -> Sequence["KubeObject"]:
        """Return the objects that it refers to; `object_refs` lists the relations."""
        return self.snapshot.references.get((self, relation), ())

    def referred_by(self, relation: str, kind: str | None = None) -> Sequence["KubeObject"]:
        """Return the objects that refer to it."""
        sources = self.snapshot.referrers.get((self, relation), ())
        return [each for each in sources if kind in (None, each.kind)]

    @property
    def owner(self) -> "KubeObject | None":
        """Its controller, or else its first owner."""
        return next(iter(self.refers_to("owner")), None)

    @property
    def children(self) -> Sequence["KubeObject"]:
        """The objects that it owns."""
        return self.referred_by("owner")

    @property
    def pods(self) -> list["KubeObject"]:
        """The pods of a workload, including those of its ReplicaSets or Jobs."""
        return [x for child in self.children for x in (child, *child.children) if x.kind == "Pod"]

    @property
    def workload(self) -> "KubeObject":
        """The Deployment or other workload that it belongs to, or else itself."""
        found = self
        for _ in range(2):  # Pod, ReplicaSet, Deployment; or Pod, Job, CronJob.
            if found.owner and found.owner.kind in WORKLOAD_KINDS:
                found = found.owner
        return found

    @property
    def ready_pods(self) -> int | None:
        """How many pods of a workload are ready. `describe` shows only the available ones."""
        ready: int | None = self["available"] if self["ready"] is None else self["ready"]
        return ready

    @property
    def subject(self) -> Subject:
        """The object as the subject of a finding."""
        node = self.name if self.kind == "Node" else self["node"]
        return Subject(self.kind, self.name, self.namespace, node)

    def cite(self, label: str, note: str) -> Evidence:
        """Cite the object or, if the input does not list it, a condition or an event of it."""
        return cite(self.row or [*self.rows(CONDITIONS), *self.events][0], label, note)
