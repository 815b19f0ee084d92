"""A pool of worker processes in which a case that crashes affects no other case.

It uses `subprocess`, because the pools that build on `multiprocessing` (concurrent.futures, loky,
pebble) do not fit:

- They cannot start in a Dask worker, which is a daemon process.
- Polars is not safe to fork, and spawning puts the working folder, which may be a bundle, on the
  import path. Except with loky, it also runs a user's script again unless that has a main guard.
- In concurrent.futures and loky, one dead worker fails every running task.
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

_Worker: TypeAlias = subprocess.Popen[bytes]

# -P keeps the working folder off the import path.
_COMMAND = (sys.executable, "-P", "-m", "analyzer.fleet.worker")
# A worker may die because of another case, as when the kernel runs out of memory.
_ATTEMPTS = 2


class WorkerPool:
    """Has one worker for each thread that is calling `run`, and reuses idle workers."""

    def __init__(self, default_environment: Mapping[str, str] | None = None) -> None:
        self._default_environment = default_environment or {}
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()
        self._closed = False

    def run(self, job: Job) -> Outcome:
        """Run a job in a worker and wait for it. If the worker dies, try once more."""
        error = "the scan was stopped"
        for _ in range(_ATTEMPTS):
            if not (worker := self._acquire()):
                break
            if response := _request(worker, msgspec.json.encode(job)):
                with self._lock:
                    self._idle.append(worker)
                return msgspec.json.decode(response, type=Outcome)
            error = f"the process that analysed it {_exit_reason(self._reap(worker))}"
        return failure(job.case, error)

    def close(self) -> None:
        """Kill every worker, and start no more."""
        with self._lock:
            self._closed = True
            for worker in self._all:
                worker.kill()  # A busy worker is reaped by its own thread.
            idle, self._idle = self._idle, []
        for worker in idle:
            self._reap(worker)

    def _acquire(self) -> _Worker | None:
        """Return an idle worker or a new one, or None if the pool is closed."""
        while True:
            with self._lock:
                if self._closed:
                    return None
                if not self._idle:
                    self._all.add(worker := self._start())
                    return worker
                worker = self._idle.pop()
            if worker.poll() is None:
                return worker
            self._reap(worker)

    def _start(self) -> _Worker:
        return subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**self._default_environment, **os.environ},
            start_new_session=True,  # Only the parent handles Ctrl-C.
        )

    def _reap(self, worker: _Worker) -> int:
        """Wait for a worker to exit, and return its exit code."""
        with self._lock:
            self._all.discard(worker)
        worker.communicate()
        return worker.returncode


def _request(worker: _Worker, line: bytes) -> bytes | None:
    """Send a line and return the response, or None if the worker died."""
    assert worker.stdin and worker.stdout
    with suppress(OSError):
        worker.stdin.write(line + b"\n")
        worker.stdin.flush()
        response = worker.stdout.readline()
        return response if response.endswith(b"\n") else None
    return None


def _exit_reason(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    return f"died of signal {-code} ({signal.strsignal(-code)})"
