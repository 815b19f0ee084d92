"""Run jobs on this machine or on a Dask cluster, and yield each outcome as it arrives."""

import os
import queue
from collections.abc import Generator, Iterator, Sequence
from concurrent import futures
from contextlib import suppress
from functools import partial
from typing import Any

from analyzer.errors import UsageError
from analyzer.fleet.crew import Crew
from analyzer.fleet.records import Job, Outcome, failure

Arrivals = Generator[tuple[int, Outcome], None, None]
"""Each job's index with its outcome. Closing it stops the work."""

_MOST_PROCESSES = 8  # By default; a sick bundle can take over a gigabyte.
_CONNECT_SECONDS = 10
_WAKE_SECONDS = 0.2
_DASK_CREW = Crew()  # On a Dask worker; it starts no process until it is asked.


def run_locally(jobs: Sequence[Job], processes: int | None) -> Arrivals:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    processes = min(len(jobs), processes or min(cores or 1, _MOST_PROCESSES))
    crew = Crew({"POLARS_MAX_THREADS": str(max(1, (cores or 1) // processes))})
    threads = futures.ThreadPoolExecutor(processes)
    try:
        for index, task in _as_done([threads.submit(crew.examine, job) for job in jobs]):
            yield index, task.result()
    finally:
        crew.dismiss()
        threads.shutdown(cancel_futures=True)


def run_on_dask(jobs: Sequence[Job], scheduler: str) -> Arrivals:
    """The scheduler hands a lost worker's cases to the others; only this process writes."""
    dask = _distributed()
    try:
        # A client that fails on its address would fail again, loudly, as it is collected.
        dask.comm.registry.get_backend(dask.comm.parse_address(scheduler)[0])
        client = dask.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"{scheduler}: no Dask scheduler answers: {error}") from error
    with client:
        for index, task in _as_done(client.map(_examine_on_dask, jobs, pure=False)):
            try:
                outcome = task.result()
            except futures.CancelledError as error:
                raise UsageError(f"{scheduler}: lost the scheduler; run again to resume") from error
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                outcome = failure(jobs[index].case, f"Dask could not run it: {cause}")
            task.release()
            yield index, outcome


def _as_done(tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    """Not `as_completed`: with Polars loaded, Ctrl-C does not end a wait that has no timeout."""
    done: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
    for index, task in enumerate(tasks):
        task.add_done_callback(partial(lambda index, task: done.put((index, task)), index))
    left = len(tasks)
    while left:
        with suppress(queue.Empty):
            yield done.get(timeout=_WAKE_SECONDS)
            left -= 1


def _examine_on_dask(job: Job) -> Outcome:
    return _DASK_CREW.examine(job)


def _distributed() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise UsageError(
            "a scheduler needs Dask: install whystuck with its `fleet` extra"
        ) from error
    return distributed
