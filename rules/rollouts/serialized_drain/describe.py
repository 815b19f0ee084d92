"""Describe a blocked queue, and say how certain it is that the drains block it."""

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    FixStatus,
    Limits,
    Subject,
    Tables,
    cite_first,
    counted,
    span,
)
from analyzer.signals.drains import Blocker, blocked_drains

from .controller_log import logged_steps
from .evidence import cite_listing, cite_log, picture
from .queue import BlockedQueue
from .release import own_worker_in_drain, signs_of_fix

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


def describe(
    tables: Tables, limits: Limits, queue: BlockedQueue, stacks: pl.DataFrame
) -> Detection:
    """Return the detection for a queue. `stacks` has its worker's goroutines, if any are seen."""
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
        picture=picture(queue),
    )


def _blocker(tables: Tables, queue: BlockedQueue) -> Blocker:
    """Return what blocks the longest of the queue's drains."""
    ours = (each for each in blocked_drains(tables) if each.name in queue.machines)
    return next((each.blocker for each in ours if each.blocker.refusals), Blocker())


def _doubt_in_log(queue: BlockedQueue) -> str | None:
    """Return why drains that are seen to hold workers may leave others free."""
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
    if fixed.height or own_worker_in_drain(tables).height:
        return "Drains have their own worker here, so something else holds up the controller."
    logged = logged_steps(tables).filter(pl.col("subject").is_in(queue.machines))
    shows_drain = logged["step"].is_in(["started", "failed", "finished"]).any()
    if logged["subject"].is_in(queue.waiting_machines).any() and not shows_drain:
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
