"""Run jobs on this machine or on a Dask cluster, and yield each outcome as it arrives."""

import os
import queue
from collections.abc import Generator, Iterator, Sequence
from concurrent import futures
from contextlib import suppress
from functools import partial
from typing import Any

from analyzer.errors import UsageError
from analyzer.fleet.process_pool import WorkerPool
from analyzer.fleet.records import Job, Outcome, failure

Outcomes = Generator[tuple[int, Outcome], None, None]
"""Yields each job's index and outcome. Closing it stops the work."""

_MAX_PROCESSES = 8  # The default limit, since one large case can need more than a gigabyte.
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.2
_DASK_POOL = WorkerPool()  # Used in a Dask worker. It starts no process until it has a job.


def run_locally(jobs: Sequence[Job], processes: int | None) -> Outcomes:
    """Run the jobs in child processes, which share the cores among them."""
    cores = _usable_cores()
    processes = min(len(jobs), processes or min(cores, _MAX_PROCESSES))
    pool = WorkerPool({"POLARS_MAX_THREADS": str(max(1, cores // processes))})
    threads = futures.ThreadPoolExecutor(processes)
    try:
        for index, task in _as_completed([threads.submit(pool.run, job) for job in jobs]):
            yield index, task.result()
    finally:
        pool.close()
        threads.shutdown(cancel_futures=True)


def run_on_dask(jobs: Sequence[Job], scheduler: str) -> Outcomes:
    """Run the jobs on a Dask cluster, whose scheduler reassigns the jobs of a lost worker."""
    dask = _distributed()
    try:
        # Check the address first: a client with a bad one prints a traceback when it is deleted.
        dask.comm.registry.get_backend(dask.comm.parse_address(scheduler)[0])
        client = dask.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"{scheduler}: no Dask scheduler answers: {error}") from error
    with client:
        for index, task in _as_completed(client.map(_run_in_dask_worker, jobs, pure=False)):
            try:
                outcome = task.result()
            except futures.CancelledError as error:
                raise UsageError(f"{scheduler}: lost the scheduler; run again to resume") from error
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                outcome = failure(jobs[index].case, f"Dask could not run it: {cause}")
            task.release()
            yield index, outcome


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _as_completed(tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    """Yield each task with its index when it is done.

    This polls, because with Polars loaded, Ctrl-C does not end a wait that has no timeout.
    """
    done: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
    for index, task in enumerate(tasks):
        task.add_done_callback(partial(lambda index, task: done.put((index, task)), index))
    left = len(tasks)
    while left:
        with suppress(queue.Empty):
            yield done.get(timeout=_POLL_SECONDS)
            left -= 1


def _run_in_dask_worker(job: Job) -> Outcome:
    return _DASK_POOL.run(job)


def _distributed() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise UsageError(
            "a scheduler needs Dask: install whystuck with its `fleet` extra"
        ) from error
    return distributed
