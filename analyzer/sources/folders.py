"""List the regular files below a folder, without following links out of it."""

import os
from collections.abc import Iterator
from pathlib import Path

from analyzer.sources.source import Notes


def files_below(path: str, root: Path, notes: Notes) -> Iterator[tuple[str, str, int]]:
    """Yield each file's cited path, its place on disk and its size. `root` is resolved."""
    pending: list[tuple[str, Path | os.DirEntry[str]]] = [(path, root)]
    while pending:
        name, place = pending.pop()
        try:
            if place.is_symlink():
                # A link that stays inside leads to something that is read under its own name.
                if not Path(os.path.realpath(place)).is_relative_to(root):
                    _note(notes, name, "a symbolic link that leads out of the input; not followed")
            elif place.is_dir():
                pending += [(f"{name.rstrip('/')}/{each.name}", each) for each in os.scandir(place)]
            elif place.is_file():
                yield name, os.fspath(place), place.stat().st_size
            else:
                _note(notes, name, "a pipe, socket or device; skipped")
        except OSError as error:
            _note(notes, name, f"cannot be read: {error.strerror}", blind=True)


def _note(notes: Notes, name: str, message: str, *, blind: bool = False) -> None:
    notes.problem(printable(name), None, message, blind=blind)


def printable(path: str) -> str:
    """Return the path as valid UTF-8, which a file name need not be."""
    return path.encode(errors="surrogateescape").decode(errors="replace")
