"""Private. Write a file so that a reader sees all of it or none."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analyzer.errors import UsageError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A place to write, which becomes `path` if the block ends well."""
    target = Path(path)
    if not target.name:
        raise UsageError(f"{os.fspath(path)!r}: not the name of a file")
    draft = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex}.tmp")
    try:
        if target.exists() and not target.is_file() and not target.is_dir():
            yield target  # A device or a pipe must not be replaced.
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        cause = error.strerror or error
        raise UsageError(f"{os.fspath(path)}: cannot be written: {cause}") from error


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
