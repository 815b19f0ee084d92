"""The objects as they are now: one row for each, however many files and forms show it."""

from collections import defaultdict
from typing import Literal, TypeAlias

import polars as pl

from analyzer.kinds import OBJECTS, DetailsTable, Kind
from analyzer.schema.objects import (
    CONDITIONS,
    CONTAINERS,
    OBJECT_LISTS,
    OBJECT_REFS,
    OBJECT_SEEN,
)
from analyzer.schema.table import TEXTS, Table
from analyzer.tables import Tables, signal

Presence: TypeAlias = Literal["present", "absent", "probably-absent", "unknown"]

_OBJECT = ["kind", "namespace", "name"]
_RICHNESS = {"manifest": 0, "table": 1, "describe": 2, "object": 3}


def current(tables: Tables, table: Table) -> pl.DataFrame:
    """Return the present state of each object, in any of the object tables.

    `OBJECTS` or a kind: one row for each object. Each column comes from the best row that shows
        it, `not_shown` is what none shows, and the citation is the best row's.
    A table of details: the rows of the best form that shows them.
    `CONDITIONS`, `CONTAINERS`, `OBJECT_REFS`: one row for each condition, run or reference.

    The best row is the newest; of two without a time, the fuller form; then the one further down.
    A row with no namespace gets that of the only object with its kind and name, if there is one.
    """
    known = _computed(tables)
    if table not in known:
        known[table] = _current(tables, table) if len(tables[table]) else tables[table]
    return known[table]


def presence(tables: Tables, kind: str, namespace: str | None, name: str) -> Presence:
    """Return whether an object exists. It is `unknown` if the input could not have shown it."""
    namespaces = _stored(tables).get((kind, name), set())
    if namespace in namespaces or None in namespaces or (namespaces and namespace is None):
        return "present"
    lists = tables[OBJECT_LISTS].filter(
        pl.col("kind") == kind,
        pl.col("namespace").is_null() | pl.col("namespace").eq_missing(namespace),
        pl.col("name").is_null() | (pl.col("name") == name),
    )
    if lists.is_empty():
        return "unknown"
    return "absent" if lists["certain"].any() else "probably-absent"


def is_listed_whole(tables: Tables, kind: str, namespace: str | None) -> bool:
    """Return True if the input certainly holds every object of a kind in a namespace."""
    lists = tables[OBJECT_LISTS].filter("certain", pl.col("name").is_null(), kind=kind)
    return not {None, namespace}.isdisjoint(lists["namespace"])


@signal()
def _computed(_: Tables) -> dict[Table, pl.DataFrame]:
    return {}


@signal()
def _stored(tables: Tables) -> dict[tuple[str, str], set[str | None]]:
    """Return the namespaces of the objects that the cluster showed, by kind and name."""
    namespaces = defaultdict(set)
    objects = current(tables, OBJECTS).filter(pl.col("form") != "manifest")
    for kind, namespace, name in objects[_OBJECT].rows():
        namespaces[kind, name].add(namespace)
    return dict(namespaces)


@signal()
def _only_namespaces(tables: Tables) -> pl.DataFrame:
    placed = tables[OBJECTS].drop_nulls("namespace").unique(_OBJECT)
    return placed.unique(["kind", "name"], keep="none").select("kind", "name", _only="namespace")


def _current(tables: Tables, table: Table) -> pl.DataFrame:
    rows = _best_first(_with_namespaces(tables, table))
    if table is OBJECTS or isinstance(table, Kind):
        return _combined(rows, [key for key in _OBJECT if key in table.columns])
    if isinstance(table, DetailsTable):
        place = pl.struct("path", "line").hash()
        return rows.filter(place == place.first().over(_OBJECT))
    keys = {
        CONDITIONS: [*_OBJECT, "type"],
        CONTAINERS: ["namespace", "pod", "name", "previous"],
        OBJECT_REFS: [*_OBJECT, "relation", "to_kind", "to_namespace", "to_name"],
    }
    return rows.unique(keys[table], keep="first", maintain_order=True)


def _with_namespaces(tables: Tables, table: Table) -> pl.DataFrame:
    rows = tables[table]
    if "namespace" not in rows.columns or not rows["namespace"].has_nulls():
        return rows
    if table is CONTAINERS:
        keys = [pl.lit("Pod"), pl.col("pod")]
    else:
        keys = [pl.lit(table.kind) if isinstance(table, Kind) else pl.col("kind"), pl.col("name")]
    placed = rows.with_columns(_kind=keys[0], _name=keys[1]).join(
        _only_namespaces(tables),
        left_on=["_kind", "_name"],
        right_on=["kind", "name"],
        how="left",
        maintain_order="left",
    )
    if table is OBJECT_REFS:
        is_beside = pl.col("namespace").is_null() & pl.col("to_kind").is_in(_namespaced(tables))
        target = pl.coalesce("to_namespace", pl.when(is_beside).then("_only"))
        placed = placed.with_columns(to_namespace=target)
    return placed.with_columns(namespace=pl.coalesce("namespace", "_only")).select(rows.columns)


def _namespaced(tables: Tables) -> list[str]:
    placed = tables[OBJECT_REFS].drop_nulls("to_namespace")["to_kind"]
    return list({*placed, *tables[OBJECTS].drop_nulls("namespace")["kind"]})


def _best_first(rows: pl.DataFrame) -> pl.DataFrame:
    if "form" in rows.columns:
        richness = pl.col("form").replace_strict(_RICHNESS, default=0)
    else:  # Only a row from YAML or JSON has no text, and only a table gives no reason.
        richness = pl.col("text").is_null().cast(pl.Int8) * 2 + pl.col("reason").is_not_null()
    is_stored = pl.col("form") != "manifest" if "form" in rows.columns else pl.col("path") != ""
    order = is_stored, "seen_at", richness, "path", "line"
    return rows.sort(order, descending=True, nulls_last=True, maintain_order=True)


def _combined(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    if not rows.select(keys).is_duplicated().any():
        return rows
    hidden = pl.col("not_shown")
    values = [each for each in rows.columns if each not in (*keys, *OBJECT_SEEN, "not_shown")]
    combined = rows.group_by(keys, maintain_order=True).agg(
        pl.col(*OBJECT_SEEN).first(),
        *(pl.col(name).get(hidden.list.contains(name).arg_min()) for name in values),
        hidden,
    )
    common = [
        [name for name in first if all(name in each for each in others)]
        for first, *others in combined["not_shown"].to_list()
    ]
    return combined.with_columns(not_shown=pl.Series(common, dtype=TEXTS)).select(rows.columns)
