"""Record what was read of each file, decide which files are logs, and build the table `files`."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

import polars as pl

from analyzer.parsers.logs.dedup import Checksums, find_copies
from analyzer.parsers.logs.prose import is_guide
from analyzer.parsers.logs.scan import LogScan
from analyzer.schema.inputs import FILES, ORIGIN
from analyzer.sources.source import Origin, Source

# Text with no times counts as a log if it is largely known messages, as `oc adm drain` prints.
_LEAST_KNOWN_SHARE = 0.2
_NOTE_BYTES = 16 << 10
# A bracket also opens a shell's prompt, and each line that kubeadm prints.
_MARKUP_OR_CODE = re.compile(
    rb"\s*(?:[<{]|\[(?![a-z/-]+\] |[\w.-]+@)|#!|---|//|/\*|package |[a-z][\w-]*:\n)"
)


@dataclass(slots=True)
class FileRecord:
    """What is kept of a file until all have been read."""

    origin: Origin
    size: int = 0
    """The bytes of its text."""
    scanned_lines: int = 0
    """The lines that were read as a log or a dump, not as objects."""
    prose: Literal["note", "guide"] | None = None
    checksums: Checksums | None = None


def prose_in(source: Source) -> Literal["note", "guide"] | None:
    """Return what a short text is that a person may have written around a pasted error."""
    if len(source.head) >= _NOTE_BYTES or source.origin.gather:
        return None
    if _MARKUP_OR_CODE.match(source.head):
        return None
    return "guide" if is_guide(source.head) else "note"


def log_paths(
    files: Mapping[str, FileRecord],
    kinds: Mapping[str, set[str]],
    scan: LogScan,
    failed: Collection[str],
) -> Iterator[str]:
    """Yield the files that are logs. Those in `failed` end as a program that failed does."""
    by_layout = {track.path for track in scan.tracks.all if track.origin.log}
    for path, file in files.items():
        if not file.scanned_lines:
            continue
        is_output = path in failed or _is_known_output(file, scan.known_lines[path])
        has_no_other_kind = kinds[path] <= {"report"}
        is_stated = file.origin.log or path in by_layout or scan.stamped_lines[path]
        if is_stated or (is_output and has_no_other_kind):
            yield path


def _is_known_output(file: FileRecord, known_lines: int) -> bool:
    """Return True if enough lines of a text with no times are known messages or errors."""
    if file.prose:
        return file.prose == "note" and known_lines > 0
    return known_lines >= _LEAST_KNOWN_SHARE * file.scanned_lines


def files_table(
    files: Mapping[str, FileRecord], kinds: Mapping[str, set[str]], scan: LogScan
) -> pl.DataFrame:
    """Return the rows of `FILES`, in the order of their paths."""
    logs = {path: file for path, file in files.items() if "log" in kinds[path]}
    copies = find_copies({path: file.checksums for path, file in logs.items() if file.checksums})
    log_lines = {
        path: scan.stamped_lines[path] if "paste" in kinds[path] else file.scanned_lines
        for path, file in logs.items()
    }
    paths = sorted(files)
    origins = [files[path].origin for path in paths]
    return FILES.frame_of(
        {
            "path": paths,
            "kind": ["+".join(sorted(kinds[path])) or None for path in paths],
            "bytes": [files[path].size for path in paths],
            "log_lines": [log_lines.get(path, 0) for path in paths],
            "copy_of": list(map(copies.get, paths)),
            **{
                name: list(map(attrgetter(name), origins))
                for name in ("gather", "taken_at", *ORIGIN)
            },
        }
    )
