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

from analyzer.rulekit import (
    MACHINES,
    Confidence,
    Detection,
    FixStatus,
    Limits,
    Missing,
    Rule,
    Subject,
    Tables,
    cite_first,
    counted,
    span,
)
from analyzer.signals.drains import Blocker, blocked_drains
from analyzer.signals.time_axis import seconds_between

from .controller_log import WORKERS, goroutines_in_drain, logged_steps, signs_of_fix
from .evidence import cite_listing, cite_log
from .listings import OPENSHIFT_API
from .queue import BlockedQueue, find_blocked_queues

_FIXES = {
    "machine-api": "bugzilla-2082667",
    "cluster-api": "cluster-api-pr-11074",
    "gardener": "machine-controller-manager-pr-964",
}
_WHY = {
    "machine-api": "One worker both drains and creates; each blocked drain holds it for 20 s.",
    "cluster-api": "The same workers drain and create; each blocked drain holds one for 20 s.",
    "gardener": "The same workers drain and create; a blocked drain holds one until its timeout.",
}
_RECONCILES_TO_CREATE = 3
_TWO_ATTEMPTS_SECONDS = 40


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    stacks = goroutines_in_drain(tables, "ReconcileMachine")
    queues = find_blocked_queues(tables, limits)
    if not queues and stacks.height:
        queues = [BlockedQueue()]
    for queue in queues:
        # A dump names no machine, so it can be matched only if there is one queue.
        yield _detection(tables, limits, queue, stacks if len(queues) == 1 else stacks.clear())


def _detection(
    tables: Tables, limits: Limits, queue: BlockedQueue, stacks: pl.DataFrame
) -> Detection:
    controller, busy = queue.controller.name, queue.busy
    is_openshift = controller == "machine-api"
    fixed = signs_of_fix(tables).filter(pl.col("machine").is_in(queue.machines))
    holds_worker = bool(stacks.height or (busy and busy.attempts["was_logged"].any()))
    doubt = (
        _doubt_in_log(queue) if holds_worker else _doubt_in_listing(tables, limits, queue, fixed)
    )
    fix: FixStatus = "missing" if holds_worker else "present" if fixed.height else "unknown"
    blocker = _blocker(tables, queue)
    start, end = queue.period
    return Detection(
        title=_title(queue),
        severity="high" if queue.waiting and not doubt else "medium",
        confidence="possible" if doubt else _confidence(queue, holds_worker=holds_worker),
        subject=Subject(
            "MachineSet", queue.machine_set, "openshift-machine-api" if is_openshift else None
        ),
        evidence=[
            *(cite_listing(queue.backlog) if queue.backlog else ()),
            *(cite_log(busy) if busy else ()),
            *cite_first(stacks, "Worker", "the reconcile worker is inside drainNode"),
            *cite_first(fixed, "Fixed", "only a release with the fix writes this"),
            *blocker.evidence(),
        ],
        why=doubt or _WHY[controller],
        start=start,
        end=end,
        ongoing=queue.ongoing,
        facts={
            "controller": controller,
            "workers": busy.workers if busy and busy.is_every_worker else None,
            "waiting": queue.waiting or None,
            "deleting": queue.deleting,
            "queued": queue.backlog.queued.height if queue.backlog else None,
            "waiting_machines": queue.waiting_machines,
            "busy_seconds": round(busy.seconds) if busy else None,
            "budget": blocker.budget,
            "pod": blocker.pod,
            "pod_namespace": blocker.namespace,
        },
        tags={
            controller,
            *(["openshift"] if is_openshift else []),
            *(["starved"] if queue.waiting else []),
            *(["slow-pod"] if blocker.cause == "slow-pod" else []),
        },
        fix_evidence={_FIXES[controller]: fix},
        identity="machine-controller" if is_openshift else controller,
        picture=queue.picture(),
    )


def _blocker(tables: Tables, queue: BlockedQueue) -> Blocker:
    """Return what blocks the longest of the queue's drains."""
    ours = (each for each in blocked_drains(tables) if each.name in queue.machines)
    return next((each.blocker for each in ours if each.blocker.refusals), Blocker())


def _doubt_in_log(queue: BlockedQueue) -> str | None:
    if queue.busy and not queue.busy.is_every_worker:
        return "The log does not show that the controller has no more workers than these."
    return None


def _doubt_in_listing(
    tables: Tables, limits: Limits, queue: BlockedQueue, fixed: pl.DataFrame
) -> str | None:
    """Return why a listing that nothing else confirms may show another fault."""
    backlog = queue.backlog
    if not backlog:
        return "The log shows only the ends of drains, so other work may have been left out."
    if fixed.height or goroutines_in_drain(tables, "machineDrainController").height:
        return "Drains have their own worker here, so something else holds up the controller."
    logged = logged_steps(tables).filter(pl.col("subject").is_in(queue.machines))
    if logged["subject"].is_in(queue.waiting_machines).any() and (
        not logged["step"].is_in(["started", "failed", "finished"]).any()
    ):
        return "The controller's log shows no drain, so its worker may be stuck on something else."
    if not backlog.is_timed and backlog.queued.is_empty():
        return "When this was listed is not known, and no phase for a few seconds is normal."
    if backlog.newer_has_started:
        return "Newer machines have started, and the worker takes them in order, so it is not busy."
    if len(queue.machines) <= 2:
        return "One blocked drain leaves the worker free half of the time; it takes two to fill it."
    one_pass = queue.controller.attempt_seconds * len(queue.machines)
    if backlog.longest_wait > max(limits["longest_wait"], _RECONCILES_TO_CREATE * one_pass):
        return "These drains cannot explain so long a wait. Check that the controller is running."
    return None


def _confidence(queue: BlockedQueue, *, holds_worker: bool) -> Confidence:
    if not queue.waiting:
        return "possible"
    return "confirmed" if holds_worker and queue.backlog and queue.backlog.is_timed else "probable"


def _title(queue: BlockedQueue) -> str:
    busy, new = queue.busy, counted(queue.waiting, "new machine")
    if not queue.waiting:
        workers = f"{busy.workers} workers" if busy and busy.workers > 1 else "the only worker"
        length = f" for {span(busy.seconds)}" if busy else ""
        return f"Drains held {workers} of the machine controller{length}"
    if not queue.backlog or queue.backlog.has_ended:
        return f"{new} waited behind the drains of {counted(queue.deleting, 'other')}"
    deleting = f"{queue.deleting} {'is' if queue.deleting == 1 else 'are'} being deleted"
    return f"{new} {'has' if queue.waiting == 1 else 'have'} not started while {deleting}"


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    if not (steps := logged_steps(tables)).is_empty():
        step, log = pl.col("step"), ("stream", "axis")
        # Only a log that times the work around the drains shows whether a worker was free.
        shows_work = step.is_in(["reconcile", "create", "update"]).any().over(log)
        length = seconds_between(pl.min("time"), pl.max("last_time")).over(log)
        is_fixed = pl.col("subject").is_in(signs_of_fix(tables)["machine"].implode())
        judged = steps.filter((shows_work & (length >= _TWO_ATTEMPTS_SECONDS)) | is_fixed)
        if set(steps.filter(step="failed")["stream"]) - set(judged["stream"]):
            yield Missing("the machine controller's log is too short, filtered, or has no times")
            return
        yield judged
    yield tables[MACHINES].filter(api=OPENSHIFT_API)
    yield goroutines_in_drain(tables, "ReconcileMachine")
    yield goroutines_in_drain(tables, "machineDrainController")


RULE = Rule(
    "serialized-drain",
    detect,
    looks_at,
    reads=(WORKERS, logged_steps, signs_of_fix, blocked_drains),
)
