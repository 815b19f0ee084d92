"""One kind of `kubectl get` table: how to split its rows, and what they become."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from analyzer.kinds import OBJECTS, GetTable, Kind
from analyzer.kinds.declaration import Cells
from analyzer.kinds.forms import TableRow
from analyzer.kinds.patterns import COMMON_CELLS, NAME
from analyzer.kinds.registry import split_type
from analyzer.kinds.rows import Rows, object_rows
from analyzer.parsers.cli_output.get.columns import Columns
from analyzer.parsers.cli_output.paste import Paste
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import Row, Table

Lines: TypeAlias = Mapping[int, Cells]
"""The cells of some lines of a table, by the index of each line."""
CitedRows: TypeAlias = Iterator[tuple[Table, int, Row]]
"""Rows for the case's tables, each with the index of the line that it comes from."""

# With `-A`, old clients print an empty NAMESPACE column for kinds that have no namespace.
_NO_NAMESPACE = {"NAMESPACE": f"(?:{NAME})?"}
_ANY_TABLE = GetTable(cells={**_NO_NAMESPACE, "NAME": r"\S+", "CREATED": r"\S*", "AGE": r"\S*"})


@dataclass(frozen=True)
class TableLayout:
    """The titles and cells of a table, and the function that turns its lines into `rows`."""

    subject: str
    """What the table lists, as a problem names it."""
    get: GetTable
    rows: Callable[[Lines, Paste], CitedRows]
    kind: Kind | None = None

    def columns(
        self,
        titles: Sequence[str],
        stricter: Mapping[str, str] | None = None,
        offsets: Sequence[int] = (),
        *,
        needs_gaps: bool = False,
    ) -> Columns:
        """Return the columns for these titles. `stricter` replaces the patterns of some cells."""
        scope = _NO_NAMESPACE if self.kind and not self.kind.namespaced and offsets else {}
        patterns = {**COMMON_CELLS, **scope, **self.get.cells, **(stricter or {})}
        unused = self.get.unused.split()
        return Columns(titles, patterns, unused, self.get.is_row, offsets, needs_gaps=needs_gaps)

    def may_have(self, titles: Sequence[str]) -> bool:
        """Return True if a table with these titles can be of this layout."""
        return has_header(titles, [*self.get.headers, *self.get.shared_headers])

    @property
    def knows_no_cells(self) -> bool:
        """Whether the kind declares no patterns for its cells."""
        return self.get is _ANY_TABLE


def has_header(titles: Iterable[str], headers: Iterable[str]) -> bool:
    """Return True if the titles include all of those of one of the headers."""
    present = set(titles)
    return any(present.issuperset(header.split()) for header in headers)


def layout_of(kind: Kind) -> TableLayout:
    """Return the layout of the table that kubectl prints for a kind."""
    get = kind.get if kind.get.cells else _ANY_TABLE
    return TableLayout(kind.plural, get, partial(_object_rows, kind), kind)


def custom_layout_of(kind: Kind) -> TableLayout:
    """Return a layout for custom columns, whose titles could mean anything. It fills `objects`."""

    def rows(lines: Lines, paste: Paste) -> CitedRows:
        common = {
            index: {title: cells[title] for title in cells.keys() & {*COMMON_CELLS, "PHASE"}}
            for index, cells in lines.items()
        }
        return (each for each in _object_rows(kind, common, paste) if each[0] is OBJECTS)

    return TableLayout(kind.plural, _ANY_TABLE, rows, kind)


def line_by_line(read: Callable[[Cells, Paste], Rows]) -> Callable[[Lines, Paste], CitedRows]:
    """Make a function that reads one line's cells into a layout's `rows`."""
    return lambda lines, paste: (
        (table, index, row) for index, cells in lines.items() for table, row in read(cells, paste)
    )


def _object_rows(kind: Kind, lines: Lines, paste: Paste) -> CitedRows:
    """Yield the rows of the objects. They are read together, which is several times faster."""
    asked = paste.asked.only_type if paste.asked_kind is kind else None
    shown, identities = [], []
    for index, cells in lines.items():
        prefix, _, name = (cells.get("NAME") or "").partition(" ")[0].rpartition("/")
        group = split_type(word)[1] if (word := prefix or asked) else None
        identity = {
            "index": index,
            "form": "table",
            "group": group,
            "namespace": (cells.get("NAMESPACE") or paste.namespace) if kind.namespaced else None,
            "name": name,
        }
        shown.append(TableRow(cells, paste.moment, group))
        identities.append(identity)
        if not kind.get.cells and (ready := _ready_condition(cells)):
            yield CONDITIONS, index, {**identity, "kind": kind.kind, **ready}
    for table, row in object_rows(paste.kinds, kind, shown, identities):
        yield table, row["index"], row


def _ready_condition(cells: Cells) -> Row | None:
    """Return a custom resource's Ready condition. By convention, that is its READY column."""
    if cells.get("READY") not in ("True", "False", "Unknown"):
        return None
    return {
        "type": "Ready",
        "status": cells["READY"],
        "reason": cells.get("REASON"),
        "message": cells.get("MESSAGE") or cells.get("STATUS"),
    }
