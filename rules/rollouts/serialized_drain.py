"""Drains occupy the machine controller while new machines wait for their first turn.

Up to OpenShift 4.10 the machine controller has one worker, and drains nodes on it. A drain that
cannot finish holds that worker for 20 s and is queued again, so two of them keep it busy for good.
A replacement needs three turns before its instance exists, and each turn waits for a pass through
all the drains. If the evicted pods need the new nodes, the delay feeds itself. From 4.11 a second
controller does the draining, still one node at a time.

Evidence: in a listing of machines, as a table or as objects, new ones that have no phase beside
others that are `Deleting`, and deleted ones that still show `Running`; each listing is judged by
itself. In the controller's log, drains that follow each other with no other turn inside them, and
new machines whose turns come only between them. In a goroutine dump, the reconcile worker inside
`drainNode`, which alone makes the fault `possible`, as does a log in which no new machine is seen.

Look-alikes: a machine with no phase for a few seconds; the fixed controller, which any `Drain*`
event gives away, retrying a blocked drain while new machines advance (see `drain-blocked`); a
lifecycle hook, which holds no worker; a controller that is not running; machines stuck in
`Provisioning` or `Provisioned`, which have had their turn; machine config drains.
"""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    Limits,
    Rule,
    Subject,
    Tables,
    cite,
    cite_first,
    counted,
    span,
)
from analyzer.signals.drains import ATTEMPT

from .._crowd import worst_and_the_rest
from ._backlog import Backlog, openshift_machines
from ._blockers import blocker, holdouts
from ._jam import Jam, find_jams
from ._worker import DRAIN_TIMEOUT, SCALE_UP, TURN, Run, in_drain, signs_of_fix

_FIX = "bugzilla-2082667"
_TURNS_TO_START = 3


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    stacks = in_drain(tables, "ReconcileMachine")
    jams = find_jams(tables, limits)
    if not jams and stacks.height:
        jams = [Jam()]
    # A dump names no machine, so it can be matched only with a sole jam.
    matched = stacks if len(jams) == 1 else stacks.clear()
    detections = (_detection(tables, limits, jam, matched) for jam in jams)
    yield from worst_and_the_rest(detections, "groups of machines waited behind drains")


def _detection(tables: Tables, limits: Limits, jam: Jam, stacks: pl.DataFrame) -> Detection:
    ours = pl.col("machine").is_in(jam.machines)
    fixed = signs_of_fix(tables).filter(ours)
    inline = bool(jam.run or stacks.height)
    doubt = None if inline else _doubt(tables, limits, jam, fixed)
    scale_ups = _scale_ups(tables, limits, jam)
    waiting = len(jam.waiting) or int(scale_ups["most"].sum()) or None
    seen = holdouts(tables).filter(pl.col("about").is_null() | pl.col("about").is_in(jam.machines))
    cause = blocker(tables, seen)
    start, end = jam.period
    return Detection(
        title=_title(jam, waiting),
        severity="high" if waiting and not doubt else "medium",
        confidence=_confidence(jam, waiting, inline=inline, doubted=bool(doubt)),
        subject=Subject("MachineSet", jam.machine_set, "openshift-machine-api"),
        evidence=[
            *(_listing_evidence(jam.backlog) if jam.backlog else ()),
            *(_log_evidence(jam.run) if jam.run else ()),
            *cite_first(scale_ups, "Waiting", f"{counted(waiting or 0, 'new machine')} asked for"),
            *cite_first(stacks, "Worker", "the reconcile worker is inside drainNode"),
            *cite_first(fixed, "Fixed", "only the separate drain controller writes this"),
            *cause.evidence,
        ],
        why=doubt or "One worker both drains and creates; each blocked drain holds it for 20 s.",
        start=start,
        end=end,
        ongoing=jam.ongoing,
        facts={
            "waiting": waiting,
            "deleting": jam.deleting,
            "queued": jam.backlog.queued.height if jam.backlog else None,
            "waiting_machines": jam.waiting,
            "busy_seconds": round(jam.run.seconds) if jam.run else None,
            **cause.facts,
        },
        tags={cause.cause} if cause.cause else (),
        fix_evidence={_FIX: "missing"} if inline else {_FIX: "present"} if fixed.height else {},
        identity="machine-controller",
        picture=jam.picture(),
    )


def _doubt(tables: Tables, limits: Limits, jam: Jam, fixed: pl.DataFrame) -> str | None:
    """Why a listing that nothing else bears out may show something else."""
    if not jam.backlog:
        return None
    backlog = jam.backlog
    if fixed.height or in_drain(tables, "machineDrainController").height:
        return "Drains have their own worker here, so something else holds up the controller."
    ours = pl.col("machine").is_in(jam.machines)
    logged = tables[TURN].filter(pl.col("machine").is_in(jam.waiting)).height
    deletions = tables[TURN].filter(ours, step="triggers delete").height
    if logged and not deletions and tables[ATTEMPT].filter(ours).is_empty():
        return "The controller's log shows no drain, so its worker may be stuck on something else."
    if not backlog.timed and backlog.queued.is_empty():
        return "When this was listed is not known, and no phase for a few seconds is normal."
    if backlog.overtaken:
        return "Newer machines have started, and the worker takes them in turn, so it is not busy."
    if len(jam.machines) <= 2:
        return "One blocked drain leaves the worker free half of the time; starving it takes two."
    one_pass = DRAIN_TIMEOUT * len(jam.machines)
    if backlog.longest > max(limits["longest_wait"], _TURNS_TO_START * one_pass):
        return "These drains cannot explain so long a wait. Check that the controller is running."
    return None


def _confidence(jam: Jam, waiting: int | None, *, inline: bool, doubted: bool) -> Confidence:
    if doubted or not waiting:
        return "possible"
    return "confirmed" if inline and jam.backlog and jam.backlog.timed else "probable"


def _scale_ups(tables: Tables, limits: Limits, jam: Jam) -> pl.DataFrame:
    """Machines that a MachineSet made during the drains, where nothing else shows any waiting."""
    if jam.waiting or not jam.run:
        return tables[SCALE_UP].clear()
    first = jam.run.start - timedelta(seconds=limits["idle"])
    last = jam.run.end - timedelta(seconds=limits["wait"])
    return tables[SCALE_UP].filter(pl.col("time").is_between(first, last))


def _title(jam: Jam, waiting: int | None) -> str:
    if not waiting:
        length = f" for {span(jam.run.seconds)}" if jam.run else ""
        return f"Drains held the machine controller's only worker{length}"
    new = counted(waiting, "new machine")
    if not jam.backlog:
        return f"{new} waited behind the drains of {jam.deleting} others"
    deleting = f"{jam.deleting} {'is' if jam.deleting == 1 else 'are'} being deleted"
    return f"{new} {'has' if waiting == 1 else 'have'} not started while {deleting}"


def _listing_evidence(backlog: Backlog) -> list[Evidence]:
    waiting, deleting, queued = backlog.waiting, backlog.deleting, backlog.queued
    note = f"{counted(waiting.height, 'machine')} with no phase"
    if backlog.timed:
        ages = dict.fromkeys(span(waiting["waited"][end]) for end in (-1, 0))
        note += f", {' to '.join(ages)} old"
    draining = f"{counted(deleting.height, 'machine')} in phase Deleting"
    phase = next(iter(queued["phase"].drop_nulls()), "without a phase")
    return [
        *cite_first(waiting, "Waiting", note),
        *cite_first(deleting, "Draining", draining),
        *cite_first(queued, "Queued", f"{counted(queued.height, 'deleted machine')} still {phase}"),
    ]


def _log_evidence(run: Run) -> list[Evidence]:
    drains, newcomers = run.drains, run.newcomers
    busy = f"{drains.height} drains back to back for {span(run.seconds)}, no turn inside any"
    evidence = cite_first(drains, "Worker", busy)
    new = counted(newcomers.height, "new machine")
    slow = newcomers.filter(pl.col("took") >= DRAIN_TIMEOUT).sort("took", maintain_order=True)
    if slow.height:
        note = f"{new} took up to {span(slow['took'][-1])} from first turn to instance"
        evidence += cite_first(slow.tail(1), "Delayed", note)
    elif newcomers.height:
        first = newcomers.row(0, named=True)
        delay = max((first["time"] - run.start).total_seconds(), 0)
        note = f"{new} had no turn until {span(delay)} into the drains"
        evidence.append(cite(first, "Delayed", note))
    return evidence


def looks_at(tables: Tables) -> list[pl.DataFrame]:
    logged = tables[ATTEMPT].filter(driver="for machine")
    stacks = [in_drain(tables, name) for name in ("ReconcileMachine", "machineDrainController")]
    return [openshift_machines(tables), tables[TURN], logged, *stacks]


RULE = Rule(
    "serialized-drain", detect, looks_at, reads=(TURN, ATTEMPT, SCALE_UP, signs_of_fix, holdouts)
)
