"""Hold decoded manifests until there are enough of one kind to read them together."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from analyzer.kinds import Kind, Kinds
from analyzer.kinds.rows import object_columns
from analyzer.kinds.values import Fields
from analyzer.schema.table import ColumnValues, Row, Table

# Of the text of all the objects that are held. Decoded, they take about ten times as much.
_MOST_CHARS = 512 << 10


@dataclass
class _Batch:
    kinds: Kinds
    kind: Kind
    objects: list[Fields] = field(default_factory=list)
    identities: list[Row] = field(default_factory=list)
    chars: int = 0


class ObjectBatches:
    """A batch for each kind and form."""

    def __init__(self) -> None:
        self._batches: dict[tuple[Kind, str], _Batch] = {}
        self._chars = 0

    def add(self, kinds: Kinds, kind: Kind, fields: Fields, identity: Row, chars: int) -> None:
        """Hold an object whose text had so many characters."""
        key = kind, identity["form"]
        if key not in self._batches:
            self._batches[key] = _Batch(kinds, kind)
        batch = self._batches[key]
        batch.objects.append(fields)
        batch.identities.append(identity)
        batch.chars += chars
        self._chars += chars

    @property
    def is_full(self) -> bool:
        return self._chars > _MOST_CHARS

    def __len__(self) -> int:
        return len(self._batches)

    def take_largest(self) -> Iterator[tuple[Table, ColumnValues]]:
        """Remove the largest batch, and return its rows for each table."""
        batch = self._batches.pop(max(self._batches, key=lambda key: self._batches[key].chars))
        self._chars -= batch.chars
        return object_columns(batch.kinds, batch.kind, batch.objects, batch.identities)
