"""The archive: a new, private tar.gz, and the place of each file in it."""

import io
import os
import tarfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from analyzer.errors import UsageError

_STAMP = "%Y%m%dT%H%M%SZ"


class Archive:
    """Takes files from any thread. The time in the name of its folder dates the objects."""

    def __init__(self, tar: tarfile.TarFile) -> None:
        self.started = datetime.now(UTC)
        self._tar = tar
        self._lock = threading.Lock()

    def add(self, name: str, content: bytes) -> None:
        member = tarfile.TarInfo(f"whystuck-{self.started:{_STAMP}}/{name}")
        member.size, member.mode, member.mtime = len(content), 0o600, int(time.time())
        with self._lock:
            self._tar.addfile(member, io.BytesIO(content))

    def add_timestamp(self) -> None:
        """State the time of collection as must-gather does."""
        self.add("timestamp", f"{self.started:%Y-%m-%d %H:%M:%S} +0000 UTC\n".encode())

    def add_page(self, resource: str, namespace: str | None, number: int, content: bytes) -> None:
        scope = f"ns/{namespace}" if namespace else "cluster"
        self.add(f"resources/{scope}/{resource}-{number}.json", content)

    def add_pod_log(self, namespace: str, pod: str, container: str, run: str, log: bytes) -> None:
        self.add(f"namespaces/{namespace}/pods/{pod}/{container}/{container}/logs/{run}.log", log)

    def add_kubelet_log(self, node: str, log: bytes) -> None:
        self.add(f"nodes/{node}/{node}_logs_kubelet", log)

    def add_kubelet_dump(self, node: str, taken: datetime, dump: bytes) -> None:
        self.add(f"nodes/{node}/kubelet-goroutines-{taken:{_STAMP}}.txt", dump)


@contextmanager
def new_archive(path: Path) -> Iterator[Archive]:
    """Create the archive. It is removed again if the block raises with nothing in it."""
    try:
        with (
            open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
            tarfile.open("", "w:gz", file, compresslevel=6) as tar,
        ):
            try:
                yield Archive(tar)
            finally:
                is_empty = not tar.getmembers()
                tar.close()  # On an exception, `with` would leave out the end of the archive.
                if is_empty:
                    file.close()
                    path.unlink()
    except FileExistsError as error:
        raise UsageError(f"{path}: exists already, and is not replaced") from error
    except OSError as error:
        raise UsageError(f"{path}: cannot be written: {error.strerror}") from error
