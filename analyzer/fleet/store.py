"""A scan's folder: a file for each finished case, from which an interrupted scan resumes."""

import hashlib
import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from analyzer.atomic import write_atomically
from analyzer.engine.file_format import read_versioned
from analyzer.errors import UsageError
from analyzer.fleet.records import CASES, FINDINGS, VERSION, Job, Outcome

MANIFEST = "fleet.json"
OWN_NAMES = (MANIFEST, "cases", f"{CASES.name}.parquet", f"{FINDINGS.name}.parquet")
"""All that a scan writes into its folder."""


class Scan(msgspec.Struct, frozen=True):
    """`fleet.json`: all that shapes a case's result, other than the case."""

    version: int
    recipe: dict[str, Any]


class _Saved(msgspec.Struct, frozen=True):
    stamp: str
    outcome: Outcome


class Store:
    def __init__(self, folder: Path, recipe: dict[str, Any]) -> None:
        self._folder = folder
        manifest = folder / MANIFEST
        encoded = msgspec.json.encode(Scan(VERSION, recipe), order="sorted")
        recipe = msgspec.json.decode(encoded, type=Scan).recipe
        earlier = recipe
        if os.access(manifest, os.F_OK):
            earlier = read_versioned(manifest, Scan, "JSON", VERSION).recipe
        self.changed = tuple(sorted(n for n in recipe | earlier if recipe.get(n) != earlier.get(n)))
        """What differs from the scan that last used this folder."""
        # A mistyped option must not cost a night's work, so each recipe has a folder.
        self._cases = folder / "cases" / _digest([encoded])
        if self.changed:
            self._withdraw_tables()
        write_atomically(manifest, msgspec.json.format(encoded) + b"\n")

    def saved(self, job: Job, stamp: str) -> Outcome | None:
        try:
            saved = msgspec.json.decode(self._file(job).read_bytes(), type=_Saved)
        except (OSError, ValueError, msgspec.DecodeError):
            return None  # Not done yet, or damaged; either way it is done now.
        return saved.outcome if saved.stamp == stamp else None

    def save(self, job: Job, stamp: str, outcome: Outcome) -> None:
        write_atomically(self._file(job), msgspec.json.encode(_Saved(stamp, outcome)) + b"\n")

    def publish(self, cases: pl.DataFrame, findings: pl.DataFrame) -> None:
        for table, rows in ((FINDINGS, findings), (CASES, cases)):
            content = io.BytesIO()
            rows.write_parquet(content, metadata={"whystuck.version": str(VERSION)})
            write_atomically(self._folder / f"{table.name}.parquet", content.getvalue())

    def _withdraw_tables(self) -> None:
        """Or an interrupted scan would leave them beside options that did not make them."""
        for table in (CASES, FINDINGS):
            path = self._folder / f"{table.name}.parquet"
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise UsageError(f"{path}: cannot be replaced: {error.strerror}") from error

    def _file(self, job: Job) -> Path:
        return self._cases / f"{_digest([job.case.encode()])}.json"


def stamp_of(place: Path) -> str:
    """Return a digest that changes whenever a file of the case is added, removed or written to."""
    return _digest(name + _status(name) for name in _files(place))


def code_digest(folder: Path) -> str:
    sources = [Path(os.fsdecode(x)) for x in _files(folder) if x.endswith((b".py", b".toml"))]
    try:
        return _digest(os.fsencode(each.name) + each.read_bytes() for each in sources)
    except OSError as error:
        raise UsageError(f"{error.filename}: cannot be read: {error.strerror}") from error


def _files(place: Path) -> list[bytes]:
    """As bytes, since a `Path` for each of a fleet's millions of files would take minutes."""
    root = os.fsencode(os.path.realpath(place))
    below = (folder + b"/" + name for folder, _, names in os.walk(root) for name in names)
    return sorted(below) or [root]


def _status(file: bytes) -> bytes:
    try:
        status = os.lstat(file)
    except OSError:
        return b""
    # `cp -p` can put the mtime back, but not the ctime, which also shows a change of permissions.
    return b" %d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:24]
