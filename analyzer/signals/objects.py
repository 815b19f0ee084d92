"""The objects as they are now: one row for each, however many files and forms show it."""

from collections import defaultdict
from typing import Literal, TypeAlias

import polars as pl

from analyzer.kinds import OBJECTS, PODS, DetailsTable, Kind
from analyzer.schema.objects import (
    CONDITIONS,
    CONTAINERS,
    OBJECT_LISTS,
    OBJECT_REFS,
    OBJECT_SEEN,
)
from analyzer.schema.table import TEXT, TEXTS, Table
from analyzer.tables import Tables, signal

Presence: TypeAlias = Literal["present", "absent", "probably-absent", "unknown"]

_OBJECT = ["kind", "namespace", "name"]
_RICHNESS = {"manifest": 0, "table": 1, "describe": 2, "object": 3}
_KEY = pl.col("_key")
_ITEM_KEYS = {
    CONDITIONS: ["type"],
    CONTAINERS: ["name", "previous"],
    OBJECT_REFS: ["relation", "to_kind", "to_namespace", "to_name"],
}
# If two rows of one file differ in these, the object changed between the two commands.
_PROGRESS = ("ready_count", "ready", "available", "unschedulable", "capacity")


def current(tables: Tables, table: Table) -> pl.DataFrame:
    """Return the present state of each object, in any of the object tables.

    `OBJECTS` or a kind: one row for each object. Each column comes from the best row that shows
        it, `not_shown` is what none shows, and the citation is the best row's.
    A table of details: the rows of the best form that shows them.
    `CONDITIONS`, `CONTAINERS`, `OBJECT_REFS`: one row for each condition, run or reference.

    The best row is the newest; of two without a time, the fuller form; then the one further down.
    Where one file shows that the object changed, its later row is best whatever its form.
    An object that a later list no longer has is left out, and so are details that a later form
    no longer shows. A row with no namespace gets that of the only object with its kind and name.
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
    return placed.unique(["kind", "name"], keep="none").select(
        _kind="kind", _name="name", _only="namespace"
    )


def _current(tables: Tables, table: Table) -> pl.DataFrame:
    rows = _keyed(tables, table)
    if gone := _gone(tables):
        rows = rows.filter(~_KEY.is_in(gone))
    rows = _best_first(rows, table)
    if table is OBJECTS or isinstance(table, Kind):
        return _combined(rows).select(*table.columns)
    rows = rows.join(_last_seen_in_full(tables), on="_key", how="left", maintain_order="left")
    rows = rows.filter((pl.col("seen_at") >= pl.col("_in_full")).fill_null(True))
    if isinstance(table, DetailsTable):
        place = pl.struct("path", "line").hash()
        rows = rows.filter(place == place.first().over("_key"))
    else:
        rows = rows.unique(["_key", *_ITEM_KEYS[table]], keep="first", maintain_order=True)
    return rows.select(*table.columns)


def _keyed(tables: Tables, table: Table) -> pl.DataFrame:
    """Return the rows with their namespaces filled in, and their object as `_key`."""
    rows = tables[table]
    kind, name = pl.col("kind"), pl.col("name")
    if table is CONTAINERS:
        kind, name = pl.lit(PODS.kind), pl.col("pod")
    elif isinstance(table, Kind):
        kind = pl.lit(table.kind)
    rows = rows.with_columns(_kind=kind, _name=name)
    if "namespace" not in rows.columns:
        rows = rows.with_columns(namespace=pl.lit(None, TEXT))
    elif rows["namespace"].has_nulls():
        rows = rows.join(
            _only_namespaces(tables), on=["_kind", "_name"], how="left", maintain_order="left"
        )
        if table is OBJECT_REFS:
            is_beside = pl.col("namespace").is_null() & pl.col("to_kind").is_in(_namespaced(tables))
            target = pl.coalesce("to_namespace", pl.when(is_beside).then("_only"))
            rows = rows.with_columns(to_namespace=target)
        rows = rows.with_columns(namespace=pl.coalesce("namespace", "_only"))
    # Rows that were pasted without a name are one object only within a file.
    parts = "_kind", pl.col("namespace").fill_null(""), pl.coalesce("_name", "path")
    return rows.with_columns(_key=pl.concat_str(parts, separator="/"))


@signal()
def _gone(tables: Tables) -> list[str]:
    """Return the keys of the objects that a later list would have shown, and did not."""
    lists = tables[OBJECT_LISTS].filter("certain")
    is_later_in_file = (pl.col("path_list") == pl.col("path")) & (
        pl.col("line_list") > pl.col("line")
    )
    is_later = (pl.col("seen_at_list") > pl.col("seen_at")).fill_null(False) | is_later_in_file
    objects = _keyed(tables, OBJECTS).filter(pl.col("form") != "manifest")
    columns = "kind", "namespace", "name", "path", "line", "seen_at"
    scoped = lists.select(columns).with_row_index("_list")
    pairs = pl.concat(
        [
            objects.select("_key", *columns)
            .join(part, on=keys, suffix="_list")
            .filter(pl.col("name_list").is_null() | (pl.col("name_list") == pl.col("name")))
            .select("_key", "_list", is_later.alias("is_later"))
            for part, keys in (
                (scoped.filter(pl.col("namespace").is_null()), ["kind"]),
                (scoped, ["kind", "namespace"]),
            )
        ]
    )
    verdicts = pairs.group_by("_key", "_list").agg(pl.col("is_later").all())
    return verdicts.filter("is_later")["_key"].unique().to_list()


@signal()
def _last_seen_in_full(tables: Tables) -> pl.DataFrame:
    """Return when each object was last seen in full, if that is known."""
    full = _keyed(tables, OBJECTS).filter(pl.col("form") == "object")
    return full.group_by("_key").agg(_in_full=pl.col("seen_at").max())


def _namespaced(tables: Tables) -> list[str]:
    placed = tables[OBJECT_REFS].drop_nulls("to_namespace")["to_kind"]
    return list({*placed, *tables[OBJECTS].drop_nulls("namespace")["kind"]})


def _best_first(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    if "form" in table.columns:
        richness = pl.col("form").replace_strict(_RICHNESS, default=0)
    else:  # Only a row from YAML or JSON has no text, and a table gives few reasons.
        richness = 1 + 2 * pl.col("text").is_null().cast(pl.Int64) + pl.col("reason").is_not_null()
    rows = rows.with_columns(_richness=richness)
    if isinstance(table, Kind) and (progress := table.own_columns.keys() & _PROGRESS):
        states = (_shown(name).n_unique().over("_key", "path") for name in progress)
        has_changed = pl.any_horizontal(each > 1 for each in states)
        richest = pl.col("_richness").max().over("_key", "path")
        rows = rows.with_columns(
            _richness=pl.when(has_changed).then(richest).otherwise("_richness")
        )
    rows = rows.with_columns(_is_stored=pl.col("_richness") > 0)
    order = "_is_stored", "seen_at", "_richness", "path", "line"
    return rows.sort(order, descending=True, nulls_last=True, maintain_order=True)


def _shown(name: str) -> pl.Expr:
    return pl.col(name).filter(~pl.col("not_shown").list.contains(name))


def _combined(rows: pl.DataFrame) -> pl.DataFrame:
    if not rows["_key"].is_duplicated().any():
        return rows
    hidden = pl.col("not_shown")
    values = [name for name in rows.columns if name not in (*OBJECT_SEEN, "_key", "not_shown")]
    combined = rows.group_by("_key", maintain_order=True).agg(
        pl.col(*OBJECT_SEEN).first(),
        *(pl.col(name).get(hidden.list.contains(name).arg_min()) for name in values),
        hidden,
    )
    shown_by_none = [
        [name for name in first if all(name in each for each in others)]
        for first, *others in combined["not_shown"].to_list()
    ]
    return combined.with_columns(not_shown=pl.Series(shown_by_none, dtype=TEXTS))
