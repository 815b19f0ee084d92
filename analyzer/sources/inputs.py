"""Open the paths of one case, as often as needed."""

import hashlib
import io
import os
import shutil
import signal
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from analyzer.errors import UsageError
from analyzer.sources import limits
from analyzer.sources.archives import Unpacker, is_plain
from analyzer.sources.folders import File, files_below, printable
from analyzer.sources.source import Notes, Source
from analyzer.sources.stream import Stream
from analyzer.sources.text import is_small, read_stream, read_whole

STANDARD_INPUT = "-"
_NAMED_TWICE = "the archive holds this name twice; the first was read"

Progress = Callable[[int, int], None]
"""Called with the bytes read so far and the total, as they are on disk."""


class Inputs:
    """The paths of one case. Standard input and pipes are saved, so they can be read again."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        names = dict.fromkeys(os.fspath(path) for path in paths)
        self._places = {name: self._locate(name) for name in names}
        if not self._places:
            raise UsageError("no input was given")
        self.paths = tuple(map(printable, self._places))

    def sources(self, notes: Notes, progress: Progress | None = None) -> Iterator[Source]:
        """Yield every file, archive members included, in a fixed order."""
        files = self._files(notes)
        done, total = 0, sum(file.size for file in files)

        def advance(position: int) -> None:
            if progress:
                progress(done + position, total)

        seen: set[str] = set()
        for file, data in _read_ahead(files):
            if data is None:
                sources: Iterable[Source] = _streamed(file, notes, advance)
            else:
                advance(file.size)
                sources = [read_whole(file.path, data, notes)]
            for source in sources:
                if source.path in seen:
                    notes.problem(source.path, None, _NAMED_TWICE)
                else:
                    seen.add(source.path)
                    yield source
            done += file.size

    def digest(self, path: str) -> str | None:
        """Return the SHA-256 of an input that is one file."""
        place = dict(zip(self.paths, self._places.values(), strict=True))[path]
        try:
            with place.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            return None

    def _files(self, notes: Notes) -> list[File]:
        """Return each file once, in an order that does not depend on the arguments or the disk."""
        files: dict[str, File] = {}
        for path, place in sorted(self._places.items()):
            for file in files_below(path, place, notes):
                files.setdefault(file.place, file)
        return sorted(files.values())

    def _locate(self, path: str) -> Path:
        if path == STANDARD_INPUT:
            if sys.stdin is None:
                raise UsageError("standard input is closed")
            return self._spool(sys.stdin.buffer)
        try:
            place = Path(path)
            if not path or not place.exists():
                raise UsageError(f"{printable(path)}: no such file or folder")
            if place.is_fifo():  # As from `<(oc logs ...)`.
                with place.open("rb") as pipe:
                    return self._spool(pipe)
            if not place.is_dir() and not place.is_file():
                raise UsageError(f"{printable(path)}: not a file or folder")
            return place.resolve()
        except OSError as error:
            raise UsageError(f"{printable(path)}: {error.strerror}") from error

    def _spool(self, pipe: IO[bytes]) -> Path:
        """Save a pipe to a temporary file, because `Case.logs` reads the input again."""
        if sys.platform != "win32":
            # Polars has asked for interrupted reads to go on, so Ctrl-C would not end this one.
            signal.siginterrupt(signal.SIGINT, True)
        with tempfile.NamedTemporaryFile(prefix="whystuck-", delete=False) as spool:
            weakref.finalize(self, Path(spool.name).unlink, missing_ok=True)
            shutil.copyfileobj(pipe, spool)
        return Path(spool.name)


def _read_ahead(files: Iterable[File]) -> Iterator[tuple[File, bytes | None]]:
    """Yield each file, with its bytes if it is small and not packed, as most are.

    Several are read in a row, since a system call slows the code that follows it.
    """
    run, size = [], 0
    for file in files:
        run.append((file, _plain_bytes(file) if is_small(file.size) else None))
        size += file.size
        if size > limits.PIECE_BYTES:
            yield from run
            run, size = [], 0
    yield from run


def _plain_bytes(file: File) -> bytes | None:
    try:
        with io.FileIO(file.place) as opened:
            data = opened.read(file.size + 1)
    except OSError:
        return None  # `_streamed` reports the cause.
    return data if len(data) == file.size and is_plain(file.path, data) else None


def _streamed(file: File, notes: Notes, advance: Callable[[int], None]) -> Iterator[Source]:
    """Yield the file or, if it is an archive, its members."""

    def pull(wanted: int) -> bytes:
        advance(opened.tell())
        return opened.read(min(wanted, max(file.size, limits.HEAD_BYTES)))

    try:
        with io.FileIO(file.place) as opened:
            stream = Stream(pull, lambda cause: notes.problem(file.path, None, cause, blind=True))
            stream.peek(limits.PASTE_BYTES + 1)  # One read, not one for each look at the start.
            for path, member in Unpacker(notes, file.size).files(file.path, stream, opened):
                yield read_stream(path, member, notes)
    except OSError as error:
        notes.problem(file.path, None, f"cannot be read: {error.strerror}", blind=True)
