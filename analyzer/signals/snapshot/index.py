"""Look up objects, their rows and their references by name."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, TypeAlias

import polars as pl

from analyzer.kinds import BUILT_IN, OBJECTS, PODS, Kind
from analyzer.schema.names import RANDOM_CHARACTER
from analyzer.schema.objects import CONDITIONS, CONTAINERS, EVENTS, OBJECT_REFS
from analyzer.schema.row_views import frame_rows
from analyzer.schema.table import TEXT, Row, Table
from analyzer.signals.indexes import grouped
from analyzer.signals.objects import current
from analyzer.signals.snapshot.clock import listing_time
from analyzer.signals.snapshot.events import LoggedEvent, recent_events
from analyzer.signals.snapshot.kube_object import KubeObject
from analyzer.signals.snapshot.unnamed import named_pod, pod_of_events
from analyzer.tables import Tables

Key: TypeAlias = tuple[str, str | None, str | None]

_KEY = ["kind", "namespace", "name"]
# How a controller names what it creates, for listings that show no owners.
_SUFFIX, _HASH = f"{RANDOM_CHARACTER}{{5}}", f"{RANDOM_CHARACTER}{{5,10}}"
_OWNERS_BY_NAME = {
    "Pod": (
        (rf"(.+)-{_SUFFIX}", ("ReplicaSet", "DaemonSet", "Job", "ReplicationController")),
        (rf"(.+)-{_HASH}-{_SUFFIX}", ("Deployment",)),
        # A name is cut to 63 characters, which may take part of the hash and the hyphen after it.
        (rf"(?=.{{63}}$)(.+)-{RANDOM_CHARACTER}{{5,15}}", ("Deployment",)),
        (r"(.+)-\d+", ("StatefulSet",)),
        (rf"(.+)-\d+-{_SUFFIX}", ("Job", "CronJob", "DeploymentConfig")),
    ),
    "ReplicaSet": ((rf"(.+)-{_HASH}", ("Deployment",)),),
    "ReplicationController": ((r"(.+)-\d+", ("DeploymentConfig",)),),
    "Job": ((r"(.+)-\d{8,}", ("CronJob",)),),
}
_CLUSTER_SCOPED = {each.kind for each in BUILT_IN if not each.namespaced}


class Snapshot:
    """Every object that the input shows, or names in an event, a condition or a reference."""

    def __init__(self, tables: Tables, logged: Iterable[LoggedEvent] = ()) -> None:
        self.tables = tables
        self.now, self.precision = listing_time(tables)
        self._objects: dict[Key, KubeObject] = {}
        self._by_name: dict[tuple[str, str | None], KubeObject | None] = {}
        """The only object with a kind and name, or None if several namespaces have one."""
        self._rows: dict[Table, dict[KubeObject, list[Row]]] = {}
        self.remembered: dict[Hashable, Any] = {}
        """The answers that `memo.remembered` keeps."""
        self._listed = grouped(
            (key[0], self._add(*key, row)) for key, row in _stored_objects(tables)
        )
        self.events = self._by_object(recent_events(tables, logged, self.now), EVENTS)
        for unnamed in [x for x in self.events if x.kind == "Pod" and not x.name]:
            pods = [x for x in self.listed("Pod", unnamed.namespace) if x not in self.events]
            pod = pod_of_events(self.events[unnamed], pods)
            if not self.listed("Pod") and (named := named_pod(self.events[unnamed])):
                pod = self.get("Pod", *named)
            if pod and pod not in self.events:
                self.events[pod] = self.events.pop(unnamed)
                # Conditions and containers that were pasted with the events are the pod's too.
                self._objects["Pod", unnamed.namespace, None] = pod

    def get(self, kind: str, namespace: str | None, name: str | None) -> KubeObject:
        """Return an object, whether or not the input shows it; see `KubeObject.presence`."""
        if found := self.find(kind, namespace, name):
            return found
        return self._add(kind, None if kind in _CLUSTER_SCOPED else namespace, name, None)

    def find(self, kind: str, namespace: str | None, name: str | None) -> KubeObject | None:
        """Return an object that is already known. Without a namespace, the name decides."""
        if found := self._objects.get((kind, namespace, name)):
            return found
        only = self._by_name.get((kind, name))
        return only if only and None in (namespace, only.namespace) else None

    def listed(self, kind: str, namespace: str | None = None) -> Sequence[KubeObject]:
        """Return the objects of a kind that the input shows, in one namespace or in all."""
        if namespace is None:
            return self._listed.get(kind, ())
        by_namespace = self._listed_by_namespace
        return [*by_namespace.get((kind, namespace), ()), *by_namespace.get((kind, None), ())]

    @cached_property
    def objects(self) -> list[KubeObject]:
        """The listed objects, and those that only a condition or an event shows."""
        return list(
            dict.fromkeys(chain(*self._listed.values(), self.rows(CONDITIONS), self.events))
        )

    def rows(self, table: Table) -> dict[KubeObject, list[Row]]:
        """Return the present rows of a table of conditions, containers, references or details."""
        if table not in self._rows:
            self._rows[table] = self._by_object(current(self.tables, table), table)
        return self._rows[table]

    @cached_property
    def references(self) -> dict[tuple[KubeObject, str], list[KubeObject]]:
        """For an object and a relation, the objects that it refers to."""
        refs = current(self.tables, OBJECT_REFS)
        sources, targets = refs[_KEY].rows(), refs[[f"to_{each}" for each in _KEY]].rows()
        found = grouped(
            ((self.get(*source), relation), self.get(*target))
            for source, relation, target in zip(sources, refs["relation"], targets, strict=True)
            if target[-1] is not None  # With no name, it means all objects of a kind.
        )
        for kind in _OWNERS_BY_NAME:
            for each in [x for x in self._objects.values() if x.kind == kind]:
                is_known = each.shows("owners") or (each, "owner") in found
                if not is_known and (owner := self._owner_by_name(each)):
                    found[each, "owner"] = [owner]
        return found

    @cached_property
    def referrers(self) -> dict[tuple[KubeObject, str], list[KubeObject]]:
        """For an object and a relation, the objects that refer to it."""
        return grouped(
            ((target, relation), source)
            for (source, relation), targets in self.references.items()
            for target in targets
        )

    @cached_property
    def _listed_by_namespace(self) -> dict[tuple[str, str | None], list[KubeObject]]:
        return grouped(((x.kind, x.namespace), x) for x in chain(*self._listed.values()))

    def _add(
        self, kind: str, namespace: str | None, name: str | None, row: Row | None
    ) -> KubeObject:
        added = self._objects[kind, namespace, name] = KubeObject(self, kind, namespace, name, row)
        only = self._by_name.setdefault((kind, name), added)
        if only and only.namespace != namespace:
            self._by_name[kind, name] = None
        return added

    def _by_object(self, rows: pl.DataFrame, table: Table) -> dict[KubeObject, list[Row]]:
        of_pods = table is CONTAINERS
        kinds = [PODS.kind] * len(rows) if of_pods else rows["kind"].to_list()
        names = rows["pod" if of_pods else "name"].to_list()
        keys = zip(kinds, rows["namespace"].to_list(), names, strict=True)
        return grouped(
            (self._objects.get(key) or self.get(*key), row)
            for key, row in zip(keys, frame_rows(rows), strict=True)
            if key[0] is not None
        )

    def _owner_by_name(self, child: KubeObject) -> KubeObject | None:
        """Return the known object after which a controller has named this one."""
        for pattern, kinds in _OWNERS_BY_NAME[child.kind]:
            if named := re.fullmatch(pattern, child.name or ""):
                for kind in kinds:
                    if owner := self.find(kind, child.namespace, named[1]):
                        return owner
        return None


def _stored_objects(tables: Tables) -> Iterable[tuple[Key, Row]]:
    """Return each stored object with its row: that of its kind's table, if the kind has one."""
    stored = current(tables, OBJECTS)
    if stored.is_empty():
        return ()
    stored = stored.filter(pl.col("form") != "manifest").sort(_KEY)
    keys = stored[_KEY].rows()
    groups = dict(zip(keys, stored["group"].to_list(), strict=True))
    own = {
        key: row
        for table in tables.filled()
        if isinstance(table, Kind)
        for key, row in _own_rows(table, current(tables, table), groups)
    }
    return ((key, own.get(key, row)) for key, row in zip(keys, frame_rows(stored), strict=True))


def _own_rows(
    kind: Kind, rows: pl.DataFrame, groups: Mapping[Key, str | None]
) -> Iterable[tuple[Key, Row]]:
    """Return the rows of a kind's table, with the columns that only `objects` has."""
    namespaces = rows["namespace"].to_list() if kind.namespaced else [None] * len(rows)
    kinds = [kind.kind] * len(rows)
    keys = list(zip(kinds, namespaces, rows["name"].to_list(), strict=True))
    common = {"kind": kinds, "namespace": namespaces, "group": list(map(groups.get, keys))}
    lacking = [pl.Series(name, common[name], TEXT) for name in common if name not in kind.columns]
    return zip(keys, frame_rows(rows.hstack(lacking)), strict=True)
