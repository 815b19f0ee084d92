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
    """The content of `fleet.json`."""

    version: int
    settings: dict[str, Any] = msgspec.field(name="recipe")
    """All that affects a result, other than the case itself."""


class _Saved(msgspec.Struct, frozen=True):
    digest: str = msgspec.field(name="stamp")
    outcome: Outcome


class Store:
    """Opens or creates a scan's folder, for a scan with these settings."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self._folder = folder
        manifest = folder / MANIFEST
        encoded = msgspec.json.encode(Scan(VERSION, settings), order="sorted")
        # Through JSON and back, so that they compare equal to those that were stored.
        earlier = settings = msgspec.json.decode(encoded, type=Scan).settings
        if os.access(manifest, os.F_OK):
            earlier = read_versioned(manifest, Scan, "JSON", VERSION).settings
        self.changed = tuple(
            sorted(x for x in settings | earlier if settings.get(x) != earlier.get(x))
        )
        """The settings that differ from those of the last scan into this folder."""
        # Each set of settings has its own folder, so that a mistyped option loses no results.
        self._cases = folder / "cases" / _hash([encoded])
        if self.changed:
            self._delete_tables()
        write_atomically(manifest, msgspec.json.format(encoded) + b"\n")

    def saved(self, job: Job, digest: str) -> Outcome | None:
        """Return a job's earlier outcome, unless its case has changed since."""
        try:
            saved = msgspec.json.decode(self._file(job).read_bytes(), type=_Saved)
        except (OSError, ValueError, msgspec.DecodeError):
            return None  # Missing or damaged, so the case is analysed again.
        return saved.outcome if saved.digest == digest else None

    def save(self, job: Job, digest: str, outcome: Outcome) -> None:
        write_atomically(self._file(job), msgspec.json.encode(_Saved(digest, outcome)) + b"\n")

    def publish(self, cases: pl.DataFrame, findings: pl.DataFrame) -> None:
        for table, rows in ((FINDINGS, findings), (CASES, cases)):
            content = io.BytesIO()
            rows.write_parquet(content, metadata={"whystuck.version": str(VERSION)})
            write_atomically(self._folder / f"{table.name}.parquet", content.getvalue())

    def _delete_tables(self) -> None:
        """Delete the tables, so that an interrupted scan leaves none made with other settings."""
        for table in (CASES, FINDINGS):
            path = self._folder / f"{table.name}.parquet"
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise UsageError(f"{path}: cannot be replaced: {error.strerror}") from error

    def _file(self, job: Job) -> Path:
        return self._cases / f"{_hash([job.case.encode()])}.json"


def case_digest(path: Path) -> str:
    """Return a digest that changes whenever a file of the case is added, removed or written to."""
    return _hash(name + _status(name) for name in _files(path))


def code_digest(folder: Path) -> str:
    """Return a digest of the content of a rule pack."""
    sources = [Path(os.fsdecode(x)) for x in _files(folder) if x.endswith((b".py", b".toml"))]
    try:
        return _hash(os.fsencode(each.name) + each.read_bytes() for each in sources)
    except OSError as error:
        raise UsageError(f"{error.filename}: cannot be read: {error.strerror}") from error


def _files(path: Path) -> list[bytes]:
    """List the files below a path, as bytes: a `Path` for each of millions would take minutes."""
    root = os.fsencode(os.path.realpath(path))
    below = (folder + b"/" + name for folder, _, names in os.walk(root) for name in names)
    return sorted(below) or [root]


def _status(file: bytes) -> bytes:
    try:
        status = os.lstat(file)
    except OSError:
        return b""
    # `cp -p` can put the mtime back, but not the ctime, which also shows a change of permissions.
    return b" %d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _hash(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:24]
