"""Put frames aside, compressed, until they are needed again."""

import os
import tempfile
import weakref
from typing import NamedTuple

import polars as pl

from analyzer.errors import WhystuckError
from analyzer.sources.limits import MIB

_MEMORY_BYTES = 8 * MIB  # Enough for the records of most bundles.


class Stored(NamedTuple):
    offset: int
    size: int


class FrameStore:
    """Holds frames in memory while they are few, and then in a temporary file that has no name."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, rows: pl.DataFrame) -> Stored:
        # The oldest format holds only these rows' text, not the buffers that it was taken from.
        packed = rows.write_ipc(None, compression="zstd", compat_level=pl.CompatLevel.oldest())
        try:
            stored = Stored(self._file.seek(0, os.SEEK_END), self._file.write(packed.getvalue()))
            self._file.flush()
        except OSError as error:
            cause = f"cannot write a temporary file: {error.strerror}"
            raise WhystuckError(f"{cause}; set TMPDIR to a folder with free space") from error
        return stored

    def get(self, stored: Stored) -> pl.DataFrame:
        self._file.seek(stored.offset)
        return pl.read_ipc(self._file.read(stored.size))
