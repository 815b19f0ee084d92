"""One kind of `kubectl get` table: how to split its rows, and what they become."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from analyzer.kinds import OBJECTS, GetTable, Kind
from analyzer.kinds.declaration import Cells
from analyzer.kinds.forms import TableRow
from analyzer.kinds.patterns import COMMON_CELLS, NAME
from analyzer.kinds.registry import split_type
from analyzer.kinds.rows import Rows, object_rows
from analyzer.parsers.cli_output.columns import Columns
from analyzer.parsers.cli_output.paste import Paste
from analyzer.schema.objects import CONDITIONS

# With `-A`, old clients print an empty NAMESPACE column for kinds that have no namespace.
_NO_NAMESPACE = {"NAMESPACE": f"(?:{NAME})?"}
_ANY_TABLE = GetTable(cells={**_NO_NAMESPACE, "NAME": r"\S+", "CREATED": r"\S*", "AGE": r"\S*"})


@dataclass(frozen=True)
class TableLayout:
    subject: str
    """What the table lists, as a problem names it."""
    get: GetTable
    rows: Callable[[Cells, Paste], Rows]
    kind: Kind | None = None

    def columns(
        self,
        titles: Sequence[str],
        stricter: Mapping[str, str] | None = None,
        offsets: Sequence[int] = (),
        *,
        needs_gaps: bool = False,
    ) -> Columns:
        scope = _NO_NAMESPACE if self.kind and not self.kind.namespaced and offsets else {}
        forms = {**COMMON_CELLS, **scope, **self.get.cells, **(stricter or {})}
        unused = self.get.unused.split()
        return Columns(titles, forms, unused, self.get.is_row, offsets, needs_gaps=needs_gaps)

    @property
    def knows_no_cells(self) -> bool:
        return self.get is _ANY_TABLE


def has_header(titles: Iterable[str], headers: Iterable[str]) -> bool:
    present = set(titles)
    return any(present.issuperset(header.split()) for header in headers)


def layout_of(kind: Kind) -> TableLayout:
    """Return the layout of the table that kubectl prints for a kind."""
    get = kind.get if kind.get.cells else _ANY_TABLE
    return TableLayout(kind.plural, get, partial(_rows, kind), kind)


def custom_layout_of(kind: Kind) -> TableLayout:
    """Return a layout for custom columns, whose titles could mean anything. It fills `objects`."""

    def rows(cells: Cells, paste: Paste) -> Rows:
        common = {title: cell for title, cell in cells.items() if title in (*COMMON_CELLS, "PHASE")}
        return (each for each in _rows(kind, common, paste) if each[0] is OBJECTS)

    return TableLayout(kind.plural, _ANY_TABLE, rows, kind)


def _rows(kind: Kind, cells: Cells, paste: Paste) -> Rows:
    prefix, _, name = (cells.get("NAME") or "").partition(" ")[0].rpartition("/")
    word = prefix or (paste.asked.only_type if paste.asked_kind is kind else None)
    row = TableRow(cells, paste.moment, split_type(word)[1] if word else None)
    identity = {
        "form": "table",
        "group": row.group,
        "namespace": (cells.get("NAMESPACE") or paste.namespace) if kind.namespaced else None,
        "name": name,
    }
    yield from object_rows(paste.kinds, kind, row, identity)
    # By convention, a custom resource's READY column is its Ready condition.
    if not kind.get.cells and (ready := cells.get("READY")) in ("True", "False", "Unknown"):
        condition = {"type": "Ready", "status": ready, "reason": cells.get("REASON")}
        message = cells.get("MESSAGE") or cells.get("STATUS")
        yield CONDITIONS, {**identity, "kind": kind.kind, **condition, "message": message}
