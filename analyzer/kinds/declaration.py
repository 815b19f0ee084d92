"""What a kind is declared with."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeAlias

from analyzer.kinds.columns import Column
from analyzer.kinds.forms import Description, TableRow
from analyzer.kinds.metadata import METADATA
from analyzer.kinds.values import Fields
from analyzer.schema.objects import NAMED, NOT_SHOWN_COLUMN, OBJECT_SEEN, OF_OBJECT
from analyzer.schema.table import Columns, Row, Table

Cells: TypeAlias = dict[str, str | None]


@dataclass(frozen=True)
class Ref:
    """A column whose value names other objects. Each name becomes a row of `object_refs`."""

    relation: str
    kind: str | None
    """The kind of `name` or `namespace/name`. With None, each value begins with `kind/`."""
    column: str
    of: Table | None = None
    """The table of details that has the column, if it is not the kind's own."""


@dataclass(frozen=True)
class Details:
    """Rows of another table, such as a pod's containers.

    Each function takes the object in one form and its own row. The rows that it returns get the
    object's `kind`, `namespace` and `name` unless they have their own. It returns None if the
    part of the object that they come from is missing.
    """

    table: Table
    manifest: Callable[[Fields, Row], Iterable[Row] | None] | None = None
    _: KW_ONLY
    describe: Callable[[Description, Row], Iterable[Row] | None] | None = None
    get: Callable[[TableRow, Row], Iterable[Row] | None] | None = None


class DetailsTable(Table):
    """A table in which one object has several rows."""

    def __init__(self, name: str, summary: str, columns: Columns) -> None:
        super().__init__(name, summary, {**OF_OBJECT, **columns})


@dataclass(frozen=True)
class GetTable:
    """How to recognise and split a table of `kubectl get`. Titles have no spaces or dashes."""

    headers: Sequence[str] = ()
    """Sets of titles. A header that has all of one set is this kind's."""
    cells: Mapping[str, str] = field(default_factory=dict)
    """A pattern for the cells under each title. It matches "" if they can be blank."""
    _: KW_ONLY
    shared_headers: Sequence[str] = ()
    """Like `headers`, but other kinds have them too, so the rows must fit as well."""
    asked_headers: Sequence[str] = ()
    """Like `headers`, but enough only where the command names the kind."""
    unused: str = ""
    """Titles that may be mixed up without harm when a row has lost its spacing."""
    is_row: Callable[[Cells], bool] = bool
    """A check of the whole row, where the patterns let too much through."""
    headerless: Sequence[tuple[str, Mapping[str, str]]] = ()
    """Titles, and stricter patterns, by which a row with no header can be nothing else."""
    usual: Sequence[str] = ()
    """Titles to try for rows with no header, when the command says what they are."""


class Kind(Table):
    """A Kubernetes kind, which is also its table: `tables[PODS]`.

    A kind with no columns of its own has no rows there; it is in `objects`, like every kind.

    kind:        its name, such as `PersistentVolumeClaim`
    summary:     what the docs say of its table
    groups:      its API groups; "" is the core group
    short:       kubectl's short names
    plural:      the resource's name, if English would not give it
    table:       the SQL name, if not the plural in snake case
    columns:     its own columns; one that is named like a common column replaces it
    selects_pods: whether its column `selector` picks pods in its namespace
    describe:    sets of top-level keys or lines, with commas between, that mark its description
    shapes:      sets of paths by which to know a manifest that states no kind
    conditions:  a pattern for the condition types that only this kind has
    usable_if_truncated: whether a cut manifest is safe to use; not if a missing field is evidence
    """

    def __init__(
        self,
        kind: str,
        summary: str = "",
        *,
        groups: Sequence[str] = ("",),
        short: Sequence[str] = (),
        plural: str | None = None,
        table: str | None = None,
        namespaced: bool = True,
        columns: Mapping[str, Column] | None = None,
        details: Sequence[Details] = (),
        refs: Sequence[Ref] = (),
        selects_pods: bool = False,
        get: GetTable | None = None,
        describe: Sequence[str] = (),
        shapes: Sequence[str] = (),
        conditions: str | None = None,
        usable_if_truncated: bool = False,
    ) -> None:
        self.kind = kind
        self.groups = tuple(groups)
        served = [group for group in groups if group != "extensions"]  # Removed in 1.22.
        self.only_group = served[0] if len(served) == 1 else None
        self.short = tuple(short)
        self.plural = plural or plural_of(kind).lower()
        self.namespaced = namespaced
        self.own_columns = dict(columns or {})
        self.sources = {**METADATA, **self.own_columns}
        self.details = tuple(details)
        self.refs = (Ref("owner", None, "owners"), *refs)
        self.selects_pods = selects_pods
        self.get = get or GetTable()
        self.describe = [frozenset(keys.split(", ")) for keys in describe]
        self.shapes = tuple(shapes)
        self.conditions = conditions
        self.usable_if_truncated = usable_if_truncated
        described: Columns = {
            **OBJECT_SEEN,
            **(NAMED if namespaced else {"name": NAMED["name"]}),
            # Its own columns come first. The next line repeats them, which keeps their place.
            **{name: (each.dtype, each.meaning) for name, each in self.own_columns.items()},
            **{name: (each.dtype, each.meaning) for name, each in self.sources.items()},
            **NOT_SHOWN_COLUMN,
        }
        super().__init__(table or _snake_case(plural_of(kind)), summary, described)
        self._check_refs()

    def __repr__(self) -> str:
        return f"Kind({self.kind!r})"

    def is_like(self, other: "Kind | None") -> bool:
        """Return True for the same kind, even if one was guessed from a command's lower case."""
        return other is not None and other.plural == self.plural

    def _check_refs(self) -> None:
        for ref in self.refs:
            if ref.column not in (table := ref.of or self).columns:
                raise ValueError(f"{self.kind}: {table.name} has no column {ref.column!r}")
        if self.selects_pods and "selector" not in self.columns:
            raise ValueError(f"{self.kind}: `selects_pods` needs a column named `selector`")


def plural_of(word: str) -> str:
    """Return the English plural, as Kubernetes forms the name of a resource."""
    if re.search("[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


def _snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
