"""Drains occupy every worker of a machine controller, so new machines wait in its queue.

Up to OpenShift 4.10 the machine controller has one worker, and drains nodes on it. A drain that
cannot finish holds that worker for 20 s and is queued again, so two of them keep it busy all the
time. A new machine must be reconciled three times before its instance exists, and each time it
waits behind all the drains. If the evicted pods need the new nodes, the delay grows by itself.
From 4.11 a second controller drains, still one node at a time. Cluster API before 1.9 (10 workers)
and older releases of Gardener's machine-controller-manager (5, 10 or 50 workers, each held for up
to two hours) have the same fault.

Evidence: in the controller's log, as many drains at once as it has workers, with other work only
between two drains, and new machines that are created late or never. The number of workers is the
one that the log states, or else the most drains that ran at once. In a listing of OpenShift's
machines, also from `--watch`: new ones that have no phase beside others that are `Deleting`, and
deleted ones that still show `Running`. In a goroutine dump, the worker inside `drainNode`. A dump
alone makes the fault `possible`, and so does a log in which no new machine is seen.

Look-alikes: a machine with no phase for a few seconds; a fixed controller that retries a blocked
drain while new machines advance (see `drain-blocked`); fewer drains than workers; a lifecycle hook,
which holds no worker; a controller that is not running; machines that stay in `Provisioning` or
`Provisioned`, which the controller has already handled; machine config drains.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import MACHINES, Detection, Limits, Missing, Rule, Tables
from analyzer.signals.drains import blocked_drains
from analyzer.signals.time_axis import seconds_between

from .controller_log import OTHER_WORK, WORKERS, is_on_fixed_release, logged_steps
from .describe import describe
from .listings import OPENSHIFT_API
from .queue import BlockedQueue, find_blocked_queues
from .release import main_worker_in_drain, own_worker_in_drain, signs_of_fix

_TWO_ATTEMPTS_SECONDS = 40


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    stacks = main_worker_in_drain(tables)
    queues = find_blocked_queues(tables, limits)
    if not queues and stacks.height:
        queues = [BlockedQueue()]
    for queue in queues:
        # A dump names no machine, so it can be matched only if there is one queue.
        yield describe(tables, limits, queue, stacks if len(queues) == 1 else stacks.clear())


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    if not (steps := logged_steps(tables)).is_empty():
        log = ("stream", "axis")
        # Only a log that times the work around the drains shows whether a worker was free.
        shows_work = pl.col("step").is_in(OTHER_WORK).any().over(log)
        length = seconds_between(pl.min("time"), pl.max("last_time")).over(log)
        is_enough = shows_work & (length >= _TWO_ATTEMPTS_SECONDS)
        judged = steps.filter(is_enough | is_on_fixed_release(tables))
        if set(steps.filter(step="failed")["stream"]) - set(judged["stream"]):
            yield Missing("the machine controller's log is too short, filtered, or has no times")
            return
        yield judged
    yield tables.where(MACHINES, api=OPENSHIFT_API)
    yield main_worker_in_drain(tables)
    yield own_worker_in_drain(tables)


RULE = Rule(
    "serialized-drain",
    detect,
    looks_at,
    reads=(WORKERS, logged_steps, signs_of_fix, blocked_drains),
)
