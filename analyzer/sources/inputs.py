"""Open the paths of one case, as often as needed."""

import hashlib
import os
import shutil
import signal
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from analyzer.errors import UsageError
from analyzer.sources import limits
from analyzer.sources.archives import Unpacker
from analyzer.sources.bundle_paths import origin_of
from analyzer.sources.folders import files_below, printable
from analyzer.sources.source import Block, Notes, Source, with_head
from analyzer.sources.stream import Stream
from analyzer.sources.text import is_binary, text_blocks, text_sample

STANDARD_INPUT = "-"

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
        done, total = 0, sum(size for _, _, size in files)

        def advance(file: IO[bytes]) -> None:
            if progress:
                progress(done + file.tell(), total)

        for path, place, size in files:
            yield from _read_file(path, place, size, notes, advance)
            done += size

    def digest(self, path: str) -> str | None:
        """Return the SHA-256 of an input that is one file."""
        place = dict(zip(self.paths, self._places.values(), strict=True))[path]
        try:
            with place.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            return None

    def _files(self, notes: Notes) -> list[tuple[str, str, int]]:
        """Return each file once, in an order that does not depend on the arguments or the disk."""
        files: dict[str, tuple[str, str, int]] = {}
        for path, place in sorted(self._places.items()):
            for name, file, size in files_below(path, place, notes):
                files.setdefault(file, (printable(name), file, size))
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


def _read_file(
    path: str, place: str, size: int, notes: Notes, advance: Callable[[IO[bytes]], None]
) -> Iterator[Source]:
    try:
        file = open(place, "rb", buffering=0)  # noqa: PTH123, SIM115
    except OSError as error:
        notes.problem(path, None, f"cannot be read: {error.strerror}", blind=True)
        return

    def pull(wanted: int) -> bytes:
        advance(file)
        return file.read(min(wanted, max(size, limits.HEAD_BYTES)))

    with file:
        stream = Stream(pull, lambda cause: notes.problem(path, None, cause, blind=True))
        stream.peek(min(size, limits.PASTE_BYTES) + 1)  # One read, not one for each sniff.
        for name, leaf in Unpacker(notes, size).leaves(path, stream, file):
            yield _source(name, leaf, notes)


def _source(path: str, stream: Stream, notes: Notes) -> Source:
    source = Source(path, origin_of(path), b"", iter(()))
    if not stream.peek(1):
        return source
    sample = text_sample(stream)
    if is_binary(sample):
        chunks = (Block(1, chunk) for chunk in stream.chunks(limits.BLOCK_BYTES))
        return replace(source, head=stream.peek(limits.HEAD_BYTES), blocks=chunks, binary=True)
    return with_head(source, text_blocks(source, stream, sample, notes))
