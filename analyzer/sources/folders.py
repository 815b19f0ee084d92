"""List the regular files below a folder, without following links out of it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from analyzer.sources.source import Notes

_LEADS_OUT = "a symbolic link that leads out of the input; not followed"


class File(NamedTuple):
    """A regular file: the path that citations give, its place on disk and its size in bytes."""

    path: str
    place: str
    size: int


def files_below(path: str, root: Path, notes: Notes) -> Iterator[File]:
    """Yield the files below the resolved `root`, which the user called `path`."""
    pending: list[tuple[str, Path | os.DirEntry[str]]] = [(printable(path), root)]
    while pending:
        name, place = pending.pop()
        try:
            if place.is_symlink():
                # A link that stays inside leads to something that is read under its own name.
                if not Path(os.path.realpath(place)).is_relative_to(root):
                    notes.problem(name, None, _LEADS_OUT)
            elif place.is_dir():
                folder = name.rstrip("/")
                pending += [(f"{folder}/{printable(x.name)}", x) for x in os.scandir(place)]
            elif place.is_file():
                yield File(name, os.fspath(place), place.stat().st_size)
            else:
                notes.problem(name, None, "a pipe, socket or device; skipped")
        except OSError as error:
            notes.problem(name, None, f"cannot be read: {error.strerror}", blind=True)


def printable(path: str) -> str:
    """Return the path as valid UTF-8, which a file name need not be."""
    if path.isascii():
        return path
    return path.encode(errors="surrogateescape").decode(errors="replace")
