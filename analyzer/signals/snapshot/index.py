"""Look up objects, their rows and their references by name."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import polars as pl

from analyzer.kinds import BUILT_IN, OBJECTS, Kind
from analyzer.schema.names import RANDOM_CHARACTER
from analyzer.schema.objects import CONDITIONS, CONTAINERS, OBJECT_REFS
from analyzer.schema.table import Row, Table
from analyzer.signals.objects import current
from analyzer.signals.snapshot.clock import listing_time
from analyzer.signals.snapshot.events import LoggedEvent, recent_events
from analyzer.signals.snapshot.kube_object import KubeObject
from analyzer.tables import Tables

Key: TypeAlias = tuple[str, str | None, str | None]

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
        self.now, self.is_now_known = listing_time(tables)
        self._objects: dict[Key, KubeObject] = {}
        self._namespaces: defaultdict[tuple[str, str | None], set[str | None]] = defaultdict(set)
        self._rows: dict[Table, dict[KubeObject, list[Row]]] = {}
        self.remembered: dict[Hashable, Any] = {}
        self._listed: defaultdict[str, list[KubeObject]] = defaultdict(list)
        for row in self._object_rows():
            self._listed[row["kind"]].append(
                self._add(row["kind"], row["namespace"], row["name"], row)
            )
        self.events = self._by_object(recent_events(tables, logged, self.now))

    def get(self, kind: str, namespace: str | None, name: str | None) -> KubeObject:
        """Return an object, whether or not the input shows it; see `KubeObject.presence`."""
        if found := self.find(kind, namespace, name):
            return found
        return self._add(kind, None if kind in _CLUSTER_SCOPED else namespace, name, None)

    def find(self, kind: str, namespace: str | None, name: str | None) -> KubeObject | None:
        """Return an object that is already known. Without a namespace, the name decides."""
        if found := self._objects.get((kind, namespace, name)):
            return found
        known = self._namespaces.get((kind, name), set())
        if len(known) == 1 and None in (namespace, *known):
            [namespace] = known
        return self._objects.get((kind, namespace, name))

    def listed(self, kind: str, namespace: str | None = None) -> Sequence[KubeObject]:
        """Return the objects of a kind that the input shows, in one namespace or in all."""
        if namespace is None:
            return self._listed.get(kind, ())
        by_namespace = self._listed_by_namespace
        return [*by_namespace.get((kind, namespace), ()), *by_namespace.get((kind, None), ())]

    @cached_property
    def objects(self) -> list[KubeObject]:
        """The listed objects, and those that only a condition or an event shows."""
        listed = (each for objects in self._listed.values() for each in objects)
        return list(dict.fromkeys([*listed, *self.rows(CONDITIONS), *self.events]))

    def rows(self, table: Table) -> dict[KubeObject, list[Row]]:
        """Return the present rows of a table of conditions, containers, references or details."""
        if table not in self._rows:
            rows = current(self.tables, table)
            if table is CONTAINERS:
                self._rows[table] = self._by_object(rows.with_columns(kind=pl.lit("Pod")), "pod")
            else:
                self._rows[table] = self._by_object(rows)
        return self._rows[table]

    @cached_property
    def references(self) -> dict[tuple[KubeObject, str], list[KubeObject]]:
        """For an object and a relation, the objects that it refers to."""
        found = defaultdict(list)
        columns = ("kind", "namespace", "name", "relation", "to_kind", "to_namespace", "to_name")
        refs = current(self.tables, OBJECT_REFS).drop_nulls("to_name").select(columns)
        for kind, namespace, name, relation, *target in refs.iter_rows():
            found[self.get(kind, namespace, name), relation].append(self.get(*target))
        for kind in _OWNERS_BY_NAME:
            for each in [x for x in self._objects.values() if x.kind == kind]:
                is_known = each.shows("owners") or (each, "owner") in found
                if not is_known and (owner := self._owner_by_name(each)):
                    found[each, "owner"] = [owner]
        return dict(found)

    @cached_property
    def referrers(self) -> dict[tuple[KubeObject, str], list[KubeObject]]:
        """For an object and a relation, the objects that refer to it."""
        found = defaultdict(list)
        for (source, relation), targets in self.references.items():
            for target in targets:
                found[target, relation].append(source)
        return dict(found)

    @cached_property
    def _listed_by_namespace(self) -> dict[tuple[str, str | None], list[KubeObject]]:
        found = defaultdict(list)
        for kind, objects in self._listed.items():
            for each in objects:
                found[kind, each.namespace].append(each)
        return dict(found)

    def _object_rows(self) -> Iterable[Row]:
        """Yield each stored object's common columns, together with those of its kind."""
        own = {
            (table.kind, row.get("namespace"), row["name"]): row
            for table in self.tables.filled()
            if isinstance(table, Kind)
            for row in current(self.tables, table).iter_rows(named=True)
        }
        stored = current(self.tables, OBJECTS).filter(pl.col("form") != "manifest")
        stored = stored.sort("kind", "namespace", "name")
        keys = stored.select("kind", "namespace", "name").rows()
        # A kind's own row has nearly all the common columns, and converting a row is slow.
        others = stored.filter(pl.Series([key not in own for key in keys], dtype=pl.Boolean))
        common = others.iter_rows(named=True)
        for key, group in zip(keys, stored["group"], strict=True):
            about = {"kind": key[0], "namespace": key[1], "group": group}
            yield about | own[key] if key in own else next(common)

    def _add(
        self, kind: str, namespace: str | None, name: str | None, row: Row | None
    ) -> KubeObject:
        added = self._objects[kind, namespace, name] = KubeObject(self, kind, namespace, name, row)
        self._namespaces[kind, name].add(namespace)
        return added

    def _by_object(self, rows: pl.DataFrame, name: str = "name") -> dict[KubeObject, list[Row]]:
        found: defaultdict[KubeObject, list[Row]] = defaultdict(list)
        for row in rows.drop_nulls("kind").iter_rows(named=True):
            found[self.get(row["kind"], row["namespace"], row[name])].append(row)
        return dict(found)

    def _owner_by_name(self, child: KubeObject) -> KubeObject | None:
        for pattern, kinds in _OWNERS_BY_NAME[child.kind]:
            if named := re.fullmatch(pattern, child.name or ""):
                for kind in kinds:
                    if owner := self.find(kind, child.namespace, named[1]):
                        return owner
        return None
