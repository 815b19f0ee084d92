"""Child processes that take one case at a time, so that a case can only kill its own.

They are started with `subprocess`: Polars does not survive a fork, Dask's workers may not use
`multiprocessing`, and a user's script needs no `__main__` guard.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeAlias

import msgspec

from analyzer.fleet.records import Job, Outcome, failure

_Child: TypeAlias = subprocess.Popen[bytes]

# -P keeps the working folder, which may be a bundle, off the import path.
_COMMAND = (sys.executable, "-P", "-m", "analyzer.fleet.worker")
# The first death may be another's fault, as when the kernel runs out of memory.
_ATTEMPTS = 2


class Crew:
    """As many children as there are threads calling `examine`; each is kept for the next case."""

    def __init__(self, defaults: Mapping[str, str] | None = None) -> None:
        self._defaults = defaults or {}
        self._lock = threading.Lock()
        self._idle: list[_Child] = []
        self._all: set[_Child] = set()
        self._dismissed = False

    def examine(self, job: Job) -> Outcome:
        error = "the scan was stopped"
        for _ in range(_ATTEMPTS):
            if not (child := self._take()):
                break
            if answer := _ask(child, msgspec.json.encode(job)):
                with self._lock:
                    self._idle.append(child)
                return msgspec.json.decode(answer, type=Outcome)
            error = f"the process that analysed it {_fate(self._bury(child))}"
        return failure(job.case, error)

    def dismiss(self) -> None:
        with self._lock:
            self._dismissed = True
            for child in self._all:
                child.kill()  # A busy one is buried by the thread that waits for it.
            idle, self._idle = self._idle, []
        for child in idle:
            self._bury(child)

    def _take(self) -> _Child | None:
        while True:
            with self._lock:
                if self._dismissed:
                    return None
                if not self._idle:
                    self._all.add(child := self._start())
                    return child
                child = self._idle.pop()
            if child.poll() is None:
                return child
            self._bury(child)

    def _start(self) -> _Child:
        return subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**self._defaults, **os.environ},
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )

    def _bury(self, child: _Child) -> int:
        with self._lock:
            self._all.discard(child)
        child.communicate()
        return child.returncode


def _ask(child: _Child, request: bytes) -> bytes | None:
    assert child.stdin and child.stdout
    with suppress(OSError):
        child.stdin.write(request + b"\n")
        child.stdin.flush()
        answer = child.stdout.readline()
        return answer if answer.endswith(b"\n") else None
    return None


def _fate(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    return f"died of signal {-code} ({signal.strsignal(-code)})"
