"""Turn objects of any form into rows: their own, and their conditions, details and references.

Many objects of one kind are read together, a column at a time, which takes far fewer steps of
Python than building each row does.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from analyzer.kinds import conditions
from analyzer.kinds.column_readers import read_columns
from analyzer.kinds.declaration import DetailsTable, Kind, Ref
from analyzer.kinds.forms import Description, Shown, TableRow
from analyzer.kinds.metadata import METADATA, OBJECTS
from analyzer.kinds.registry import Kinds
from analyzer.schema.objects import OBJECT_REFS
from analyzer.schema.row_views import row_views
from analyzer.schema.table import ColumnValues, Row, Table

Rows: TypeAlias = Iterable[tuple[Table, Row]]

_READER_OF_FORM: dict[type, str] = {Description: "describe", TableRow: "get"}


@dataclass
class _Details:
    """The rows of one table, and the number of the object that each belongs to."""

    rows: list[Row] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)

    def columns(self, about: ColumnValues) -> ColumnValues:
        """Return the rows' own columns, and those of their objects."""
        columns = {name: list(map(each.__getitem__, self.numbers)) for name, each in about.items()}
        for name in set().union(*self.rows):
            columns[name] = [row.get(name) for row in self.rows]
        return columns


def object_rows(
    kinds: Kinds, kind: Kind, objects: Sequence[Shown], identities: Sequence[Row]
) -> Rows:
    """Yield what `object_columns` does, row by row."""
    for table, columns in object_columns(kinds, kind, objects, identities):
        for values in zip(*columns.values(), strict=True):
            yield table, dict(zip(columns, values, strict=True))


def object_columns(
    kinds: Kinds, kind: Kind, objects: Sequence[Shown], identities: Sequence[Row]
) -> Iterator[tuple[Table, ColumnValues]]:
    """Yield the rows of objects that have one kind and one form, for each table that gets some.

    An object's identity is copied to all its rows. It has its `form`, `namespace` and `name`, and
    may have its `group` and its place in the input.
    """
    about = _about(kind, identities)
    own = about | read_columns(kind, objects, is_authored=about["form"][0] == "manifest")
    own["owners"] = _without_groups(kinds, own["owners"])
    details = _details(kind, objects, own)
    for ref in kind.refs:
        _add_references(kinds, ref, own, details)
    common = [list(filter(METADATA.__contains__, names)) for names in own["not_shown"]]
    yield OBJECTS, {name: own[name] for name in (*about, *METADATA)} | {"not_shown": common}
    if kind.own_columns:
        yield kind, own
    for table, found in details.items():
        yield table, found.columns(about)


def _about(kind: Kind, identities: Sequence[Row]) -> ColumnValues:
    about = {name: [each[name] for each in identities] for name in identities[0]}
    about["kind"] = [kind.kind] * len(identities)
    groups = about.get("group") or [None] * len(identities)
    about["group"] = [kind.only_group if group is None else group for group in groups]
    if not kind.namespaced:
        about["namespace"] = [None] * len(identities)
    return about


def _without_groups(kinds: Kinds, owners: list[list[str] | None]) -> list[list[str] | None]:
    """Write each `deployments.apps/web` as `Deployment/web`."""

    def plain(reference: str) -> str:
        word, _, name = reference.partition("/")
        return f"{kinds.named(word).kind}/{name}"

    return [each and list(map(plain, each)) for each in owners]


def _details(kind: Kind, objects: Sequence[Shown], own: ColumnValues) -> dict[Table, _Details]:
    """Return the details. A table that an object does not show is added to its `not_shown`."""
    form = _READER_OF_FORM.get(type(objects[0]), "manifest")
    count = len(objects)
    own_rows = row_views(own, count)
    found: defaultdict[Table, _Details] = defaultdict(_Details)
    for details in (*kind.details, conditions.IN_MANIFEST):
        read, table = getattr(details, form), details.table
        for number, rows in enumerate(map(read, objects, own_rows) if read else [None] * count):
            if rows is None and isinstance(table, DetailsTable):
                own["not_shown"][number].append(table.name)
            for row in rows or ():
                found[table].rows.append(row)
                found[table].numbers.append(number)
    return found


def _add_references(
    kinds: Kinds, ref: Ref, own: ColumnValues, details: dict[Table, _Details]
) -> None:
    """Add a row of `OBJECT_REFS` for each name in the column of `ref`, once for each object."""
    values: Iterable[tuple[int, Any]] = ()
    if ref.of is None:
        values = enumerate(own[ref.column])
    elif source := details.get(ref.of):
        values = zip(source.numbers, [row[ref.column] for row in source.rows], strict=True)
    references = {
        (number, name): None
        for number, value in values
        if value
        for name in (value if isinstance(value, list) else [value])
    }
    for number, name in references:
        details[OBJECT_REFS].rows.append(_target(kinds, ref, name, own["namespace"][number]))
        details[OBJECT_REFS].numbers.append(number)


def _target(kinds: Kinds, ref: Ref, reference: str, own_namespace: str | None) -> Row:
    word, _, rest = (ref.kind, "", reference) if ref.kind else reference.partition("/")
    namespace, _, name = rest.rpartition("/")
    target = kinds.named(word)
    return {
        "relation": ref.relation,
        "to_kind": target.kind,
        "to_namespace": (namespace or own_namespace) if target.namespaced else None,
        "to_name": name or None,
    }
