"""Private. Write a file so that a reader sees all of it or none."""

import os
import uuid
from pathlib import Path

from analyzer.errors import UsageError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    target = Path(path)
    draft = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex}.tmp")
    try:
        if target.exists() and not target.is_file() and not target.is_dir():
            target.write_bytes(content)  # A device or a pipe must not be replaced.
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"{os.fspath(path)}: cannot be written: {error.strerror}") from error
