"""Put rows aside, compressed, until the end of the log pass."""

import os
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import polars as pl

from analyzer.errors import WhystuckError
from analyzer.sources.limits import MIB

_FILE_IN_MEMORY_BYTES = 2 * MIB  # Enough for most bundles.
_WAITING_BYTES = 12 * MIB  # Storing has a fixed cost for each group.
_PART_BYTES = 4 * MIB  # A query has a fixed cost too, but takes ten times its input in memory.
_LENGTH_BYTES = 8


class FrameStore:
    """Holds compressed frames in memory while they are few, then in a file that has no name."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_FILE_IN_MEMORY_BYTES)  # noqa: SIM115
        self._writing = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, rows: pl.DataFrame) -> int:
        """Store a frame, and return its offset. Any thread may call this."""
        # The oldest format holds only these rows' text, not the buffers that it was taken from.
        stream = rows.write_ipc_stream(
            None, compression="zstd", compat_level=pl.CompatLevel.oldest()
        )
        packed = stream.getvalue()
        try:
            with self._writing:
                offset = self._file.seek(0, os.SEEK_END)
                self._file.write(len(packed).to_bytes(_LENGTH_BYTES) + packed)
                self._file.flush()
        except OSError as error:
            cause = f"cannot write a temporary file: {error.strerror}"
            raise WhystuckError(f"{cause}; set TMPDIR to a folder with free space") from error
        return offset

    def get(self, offset: int) -> pl.DataFrame:
        """Return the frame that was stored at this offset."""
        self._file.seek(offset)
        length = int.from_bytes(self._file.read(_LENGTH_BYTES))
        return pl.read_ipc_stream(self._file.read(length))


class Spool:
    """Groups any number of rows by one column in bounded memory, and keeps their order."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._store = FrameStore()
        self._offsets: defaultdict[Any, list[int]] = defaultdict(list)
        self._waiting: list[pl.DataFrame] = []
        self._waiting_bytes = 0.0

    def add(self, rows: pl.DataFrame) -> None:
        """Add rows to the end of their groups."""
        self._waiting.append(rows)
        self._waiting_bytes += rows.estimated_size()
        if self._waiting_bytes > _WAITING_BYTES:
            for key, group in self._take_waiting().items():
                self._offsets[key].append(self._store.put(group))

    def groups(self) -> Iterator[tuple[Any, Iterator[pl.DataFrame]]]:
        """Yield the key of each group and its rows in parts, once."""
        latest = self._take_waiting()
        for key in dict.fromkeys([*self._offsets, *latest]):
            stored = map(self._store.get, self._offsets.pop(key, []))
            yield key, in_parts(chain(stored, [latest.pop(key)] if key in latest else []))

    def _take_waiting(self) -> dict[Any, pl.DataFrame]:
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if not waiting:
            return {}
        return split_by(pl.concat(waiting, rechunk=True), self._key)


def split_by(rows: pl.DataFrame, key: str) -> dict[Any, pl.DataFrame]:
    """Return the rows of each value of a column. Polars' `as_dict` runs a query for each."""
    return {group[key][0]: group for group in rows.partition_by(key)}


def in_parts(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join consecutive frames into parts that are worth a query. No frame is divided."""
    part: list[pl.DataFrame] = []
    size = 0.0
    for rows in frames:
        part.append(rows)
        size += rows.estimated_size()
        if size > _PART_BYTES:
            yield pl.concat(part, how="diagonal", rechunk=True)
            part, size = [], 0
    if part:
        yield pl.concat(part, how="diagonal", rechunk=True)
