"""Turn one object, in any form, into rows: its own, and its conditions, details and references."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeAlias

from analyzer.kinds.columns import NOT_SHOWN, Convert
from analyzer.kinds.declaration import Details, DetailsTable, Kind, Ref
from analyzer.kinds.forms import Description, TableRow
from analyzer.kinds.metadata import METADATA, OBJECTS, SET_BY_THE_CLUSTER
from analyzer.kinds.registry import Kinds
from analyzer.kinds.values import Fields, get_map, get_maps, parse_time, text
from analyzer.schema.objects import CONDITIONS, OBJECT_REFS
from analyzer.schema.table import Row, Table

Rows: TypeAlias = Iterator[tuple[Table, Row]]
Shown: TypeAlias = Fields | Description | TableRow


def object_rows(kinds: Kinds, kind: Kind, shown: Shown, identity: Row) -> Rows:
    """Yield the rows of an object whose `form`, `group`, `namespace` and `name` are known."""
    about = {**identity, "kind": kind.kind}
    if not kind.namespaced:
        about["namespace"] = None
    groups = [group for group in kind.groups if group != "extensions"]  # Removed in 1.22.
    if about.get("group") is None and len(groups) == 1:
        about["group"] = groups[0]
    row = {**about, **_columns(kind, shown, is_authored=about["form"] == "manifest")}
    row["owners"] = row["owners"] and [_without_group(kinds, each) for each in row["owners"]]
    details: dict[Table, list[Row]] = {}
    for each in kind.details:
        if (found := _details(each, shown, row)) is not None:
            details[each.table] = [{**about, **detail} for detail in found]
        elif isinstance(each.table, DetailsTable):
            row["not_shown"].append(each.table.name)
    yield OBJECTS, {**row, "not_shown": [name for name in row["not_shown"] if name in METADATA]}
    if kind.own_columns:
        yield kind, row
    for table, rows in details.items():
        for detail in rows:
            yield table, detail
    if not isinstance(shown, Description | TableRow):
        yield from ((CONDITIONS, {**about, **each}) for each in conditions_in(shown))
    for ref in kind.refs:
        for target in _targets(kinds, ref, details.get(ref.of, []) if ref.of else [row]):
            yield OBJECT_REFS, {**about, **target}


def conditions_in(fields: Fields) -> Iterator[Row]:
    for condition in get_maps(get_map(fields, "status").get("conditions")):
        if text(condition.get("type")):
            yield condition_row(condition)


def condition_row(condition: Fields) -> Row:
    status = text(condition.get("status"))
    return {
        "type": text(condition.get("type")),
        "status": status and status.capitalize(),
        "reason": text(condition.get("reason")),
        "message": text(condition.get("message")),
        "time": parse_time(condition.get("lastTransitionTime")),
        "heartbeat": parse_time(condition.get("lastHeartbeatTime")),
    }


def _columns(kind: Kind, shown: Shown, *, is_authored: bool) -> dict[str, Any]:
    form: type = type(shown)
    row = {name: read(shown) for name, read in _readers(kind, form)}
    if is_authored:
        row |= dict.fromkeys(SET_BY_THE_CLUSTER, NOT_SHOWN)
    row["not_shown"] = [name for name, value in row.items() if value is NOT_SHOWN]
    for name in row["not_shown"]:
        row[name] = kind.sources[name].if_not_shown
    return row


@lru_cache(maxsize=512)
def _readers(kind: Kind, form: type) -> list[tuple[str, Convert]]:
    return [(name, column.reader(form)) for name, column in kind.sources.items()]


def _details(details: Details, shown: Shown, row: Row) -> Iterable[Row] | None:
    if isinstance(shown, TableRow):
        return details.get(shown, row) if details.get else None
    if isinstance(shown, Description):
        return details.describe(shown, row) if details.describe else None
    return details.manifest(shown, row) if details.manifest else None


def _without_group(kinds: Kinds, reference: str) -> str:
    word, _, name = reference.partition("/")
    return f"{kinds.named(word).kind}/{name}"


def _targets(kinds: Kinds, ref: Ref, rows: list[Row]) -> Iterator[Row]:
    references: dict[Any, str | None] = {}
    for row in rows:
        if value := row[ref.column]:
            named = value if isinstance(value, list) else [value]
            references |= dict.fromkeys(named, row["namespace"])
    for reference, own_namespace in references.items():
        if not reference:
            continue
        word, _, rest = (ref.kind, "", reference) if ref.kind else reference.partition("/")
        namespace, _, name = rest.rpartition("/")
        target = kinds.named(word)
        yield {
            "relation": ref.relation,
            "to_kind": target.kind,
            "to_namespace": (namespace or own_namespace) if target.namespaced else None,
            "to_name": name or None,
        }
