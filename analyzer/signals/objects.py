"""The objects as they are now: one row for each, however many files and forms show it."""

from itertools import product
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
from analyzer.schema.table import TEXTS, Table
from analyzer.signals.indexes import grouped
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
    namespaces = _stored(tables).get((kind, name), [])
    if namespace in namespaces or None in namespaces or (namespaces and namespace is None):
        return "present"
    lists = _lists(tables)
    scopes = product([kind], {None, namespace}, {None, name})
    certain = [lists[scope] for scope in scopes if scope in lists]
    if not certain:
        return "unknown"
    return "absent" if any(certain) else "probably-absent"


def is_listed_whole(tables: Tables, kind: str, namespace: str | None) -> bool:
    """Return True if the input certainly holds every object of a kind in a namespace."""
    return any(_lists(tables).get((kind, scope, None)) for scope in (None, namespace))


@signal()
def _lists(tables: Tables) -> dict[tuple[str, str | None, str | None], bool]:
    """Return what was listed, by kind, namespace and name, and whether any such list is certain."""
    found: dict[tuple[str, str | None, str | None], bool] = {}
    for kind, namespace, name, certain in tables[OBJECT_LISTS][[*_OBJECT, "certain"]].rows():
        found[kind, namespace, name] = bool(certain or found.get((kind, namespace, name)))
    return found


@signal()
def _computed(_: Tables) -> dict[Table, pl.DataFrame]:
    """Return the cache of `current`, which lives as long as its case."""
    return {}


@signal()
def _stored(tables: Tables) -> dict[tuple[str, str], list[str | None]]:
    """Return the namespaces of the objects that the cluster showed, by kind and name."""
    rows = current(tables, OBJECTS)[[*_OBJECT, "form"]].rows()
    return grouped(((kind, name), where) for kind, where, name, form in rows if form != "manifest")


@signal()
def _only_namespaces(tables: Tables) -> pl.DataFrame:
    """Return the namespace, as `_only`, of each kind and name that just one namespace has."""
    placed = tables[OBJECTS].drop_nulls("namespace").unique(_OBJECT)
    return placed.unique(["kind", "name"], keep="none").select(
        _kind="kind", _name="name", _only="namespace"
    )


def _current(tables: Tables, table: Table) -> pl.DataFrame:
    rows = _keyed_objects(tables) if table is OBJECTS else _keyed(tables, table)
    if gone := _gone(tables):
        rows = rows.filter(~_KEY.is_in(gone))
    if table is OBJECTS or isinstance(table, Kind):
        rows = _one_for_each_object(rows, table)
    else:
        rows = _of_best_form(_best_first(_not_outdated(tables, rows), _richness(table)), table)
    return rows[list(table.columns)]


def _one_for_each_object(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    if rows["_key"].n_unique() == len(rows):
        return _best_first(rows, _richness(table))
    return _combined(_best_first(rows, _richness_unless_changed(table)))


def _of_best_form(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    if isinstance(table, DetailsTable):
        place = pl.struct("path", "line").hash()
        return rows.filter(place == place.first().over("_key"))
    return rows.unique(["_key", *_ITEM_KEYS[table]], keep="first", maintain_order=True)


def _not_outdated(tables: Tables, details: pl.DataFrame) -> pl.DataFrame:
    """Drop the details that were seen before their object was last seen in full."""
    if details["seen_at"].null_count() == len(details):
        return details
    details = details.join(_last_seen_in_full(tables), on="_key", how="left", maintain_order="left")
    return details.filter((pl.col("seen_at") >= pl.col("_in_full")).fill_null(True))


@signal()
def _keyed_objects(tables: Tables) -> pl.DataFrame:
    return _keyed(tables, OBJECTS)


def _keyed(tables: Tables, table: Table) -> pl.DataFrame:
    """Return the rows with their namespaces filled in, and their object as `_key`."""
    rows = tables[table]
    kind, name = pl.col("kind"), pl.col("name")
    if table is CONTAINERS:
        kind, name = pl.lit(PODS.kind), pl.col("pod")
    elif isinstance(table, Kind):
        kind = pl.lit(table.kind)
    namespace = pl.lit("")
    if "namespace" in table.columns:
        namespace = pl.col("namespace").fill_null("")
        if rows["namespace"].has_nulls():
            rows = _with_namespaces(tables, rows.with_columns(_kind=kind, _name=name))
    # Rows that were pasted without a name are one object only within a file.
    key = pl.concat_str(kind, namespace, pl.coalesce(name, "path"), separator="/")
    return rows.with_columns(_key=key)


def _with_namespaces(tables: Tables, rows: pl.DataFrame) -> pl.DataFrame:
    """Give a row with no namespace that of the only object with its `_kind` and `_name`."""
    only = _only_namespaces(tables)
    rows = rows.join(only, on=["_kind", "_name"], how="left", maintain_order="left")
    filled = {"namespace": pl.coalesce("namespace", "_only")}
    if "to_namespace" in rows.columns:
        is_beside = pl.col("namespace").is_null() & pl.col("to_kind").is_in(_namespaced(tables))
        filled["to_namespace"] = pl.coalesce("to_namespace", pl.when(is_beside).then("_only"))
    return rows.with_columns(**filled)


@signal()
def _gone(tables: Tables) -> list[str]:
    """Return the keys of the objects that a later list would have shown, and did not."""
    if not any(_lists(tables).values()):
        return []
    columns = *_OBJECT, "path", "line", "seen_at"
    objects = _keyed_objects(tables).lazy().filter(pl.col("form") != "manifest")
    lists = tables[OBJECT_LISTS].lazy().filter("certain").select(columns).with_row_index("_list")
    of_cluster = lists.filter(pl.col("namespace").is_null())
    is_in_same_file = pl.col("path_list") == pl.col("path")
    is_later_in_file = is_in_same_file & (pl.col("line_list") > pl.col("line"))
    is_later = (pl.col("seen_at_list") > pl.col("seen_at")).fill_null(False) | is_later_in_file
    pairs = pl.concat(
        objects.join(scoped, on=keys, suffix="_list")
        .filter(pl.col("name_list").is_null() | (pl.col("name_list") == pl.col("name")))
        .select("_key", "_list", is_later=is_later)
        for scoped, keys in ((of_cluster, ["kind"]), (lists, ["kind", "namespace"]))
    )
    gone = pairs.group_by("_key", "_list").agg(pl.col("is_later").all()).filter("is_later")
    return gone.collect(engine="in-memory")["_key"].to_list()


@signal()
def _last_seen_in_full(tables: Tables) -> pl.DataFrame:
    """Return when each object was last seen in full, if that is known."""
    full = _keyed_objects(tables).filter(form="object")
    return full.group_by("_key").agg(_in_full=pl.col("seen_at").max())


def _namespaced(tables: Tables) -> list[str]:
    """Return the kinds that the input shows with a namespace."""
    targets = tables[OBJECT_REFS].drop_nulls("to_namespace")["to_kind"]
    return pl.concat([targets, tables[OBJECTS].drop_nulls("namespace")["kind"]]).unique().to_list()


def _best_first(rows: pl.DataFrame, richness: pl.Expr) -> pl.DataFrame:
    order = richness > 0, "seen_at", richness, "path", "line"
    return rows.sort(order, descending=True, nulls_last=True, maintain_order=True)


def _richness(table: Table) -> pl.Expr:
    """Return how much a row's form shows. It is 0 for a manifest, which may not be stored."""
    if "form" in table.columns:
        return pl.col("form").replace_strict(_RICHNESS, default=0)
    # Only a row from YAML or JSON has no text, and a table gives few reasons.
    return 1 + 2 * pl.col("text").is_null().cast(pl.Int64) + pl.col("reason").is_not_null()


def _richness_unless_changed(table: Table) -> pl.Expr:
    """Return `_richness`, but the same for all rows of a file in which the object changed."""
    richness = _richness(table)
    if not (isinstance(table, Kind) and (progress := table.own_columns.keys() & _PROGRESS)):
        return richness
    states = (_shown(name).n_unique().over("_key", "path") for name in progress)
    has_changed = pl.any_horizontal(each > 1 for each in states)
    return pl.when(has_changed).then(richness.max().over("_key", "path")).otherwise(richness)


def _shown(name: str) -> pl.Expr:
    return pl.col(name).filter(~pl.col("not_shown").list.contains(name))


def _combined(rows: pl.DataFrame) -> pl.DataFrame:
    """Make one row of each object's rows: each column comes from the first that shows it."""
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
