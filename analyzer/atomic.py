"""Write a file so that a reader sees all of it or none of it."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from analyzer.errors import UsageError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary file to write, which replaces `path` if the block raises nothing.

    A symbolic link stays a link, and a file that exists keeps its permissions.
    """
    target = Path(path)
    if not target.name:
        raise UsageError(f"{os.fspath(path)!r}: not the name of a file")
    try:
        if target.exists() and not target.is_file() and not target.is_dir():
            yield target  # A device or a pipe must not be replaced.
            return
        target = Path(os.path.realpath(target))
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex}.tmp")
        try:
            # The new content of a private file must not be readable while it is written.
            temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield temporary
            if target.is_file():
                _copy_permissions(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        cause = error.strerror or error
        raise UsageError(f"{os.fspath(path)}: cannot be written: {cause}") from error


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def _copy_permissions(source: Path, copy: Path) -> None:
    if hasattr(os, "chown"):
        status = source.stat()
        with suppress(OSError):  # Only a member may set the group, and only root the owner.
            os.chown(copy, -1, status.st_gid)
            os.chown(copy, status.st_uid, -1)
    shutil.copymode(source, copy)
