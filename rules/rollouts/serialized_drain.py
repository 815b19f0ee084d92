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
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analyzer.engine.detection import Confidence, Detection, Evidence, Subject, cite
from analyzer.engine.picture import Lanes, Span
from analyzer.engine.rule import Limits, Rule
from analyzer.signals.drains import ATTEMPT
from analyzer.tables import Tables, earliest
from analyzer.wording import counted, span

from ._backlog import Backlog, backlogs, openshift_machines
from ._blockers import blocker, holdouts
from ._worker import DRAIN_TIMEOUT, SCALE_UP, TURN, Run, in_drain, runs, signs_of_fix

_FIX = "bugzilla-2082667"
_TURNS_TO_START = 3


@dataclass(frozen=True)
class _Jam:
    """The worst moment of one controller, in each source that shows it."""

    backlog: Backlog | None = None
    run: Run | None = None

    @property
    def machines(self) -> set[str]:
        return {name for part in (self.backlog, self.run) if part for name in part.machines}

    @property
    def waiting(self) -> list[str]:
        if self.backlog:
            return sorted(self.backlog.waiting["name"])
        return sorted(self.run.newcomers["machine"]) if self.run else []

    @property
    def deleting(self) -> int:
        if self.backlog and self.backlog.deleting.height:
            return self.backlog.deleting.height
        return self.run.drains["machine"].n_unique() if self.run else 1


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    stacks = in_drain(tables, "ReconcileMachine")
    jams = _jams(list(backlogs(tables, limits)), list(runs(tables, limits)))
    if not jams and stacks.height:
        jams = [_Jam()]
    for jam in jams:
        # A dump names no machine, so it can be matched only with a sole jam.
        yield _detection(tables, limits, jam, stacks if len(jams) == 1 else stacks.clear())


def _jams(listings: list[Backlog], logged: list[Run]) -> list[_Jam]:
    """Sources that share a machine show one cluster; a listing needs a drain to count."""
    listings.sort(key=lambda each: (each.timed, each.waiting.height), reverse=True)
    logged.sort(key=lambda run: (run.newcomers.height, run.seconds), reverse=True)
    candidates = [
        _Jam(backlog, run)
        for backlog in listings
        for run in [next((run for run in logged if run.machines & backlog.machines), None)]
        if run or backlog.deleting.height
    ]
    jams: list[_Jam] = []
    for jam in [*candidates, *(_Jam(run=run) for run in logged)]:
        if not any(_families(jam) & _families(other) for other in jams):
            jams.append(jam)
    return jams


def _families(jam: _Jam) -> set[str]:
    """A machine is named after its MachineSet, with a random suffix."""
    return {name.rpartition("-")[0] or name for name in jam.machines}


def _detection(tables: Tables, limits: Limits, jam: _Jam, stacks: pl.DataFrame) -> Detection:
    ours = pl.col("machine").is_in(jam.machines)
    fixed = signs_of_fix(tables).filter(ours)
    inline = bool(jam.run or stacks.height)
    doubt = None if inline else _doubt(tables, limits, jam, fixed)
    scale_ups = _scale_ups(tables, limits, jam)
    waiting = len(jam.waiting) or int(scale_ups["most"].sum()) or None
    seen = holdouts(tables).filter(pl.col("about").is_null() | pl.col("about").is_in(jam.machines))
    cause = blocker(tables, seen)
    sets = {name.rpartition("-")[0] for name in jam.waiting or jam.machines}
    start, end = _period(jam)
    return Detection(
        title=_title(jam, waiting),
        severity="high" if waiting and not doubt else "medium",
        confidence=_confidence(jam, waiting, inline=inline, doubted=bool(doubt)),
        subject=Subject(
            "MachineSet", sets.pop() if len(sets) == 1 else None, "openshift-machine-api"
        ),
        evidence=[
            *(_listing_evidence(jam.backlog) if jam.backlog else ()),
            *(_log_evidence(jam.run) if jam.run else ()),
            *_first(scale_ups, "Waiting", f"{counted(waiting or 0, 'new machine')} asked for"),
            *_first(stacks, "Worker", "the reconcile worker is inside drainNode"),
            *_first(fixed, "Fixed", "only the separate drain controller writes this"),
            *cause.evidence,
        ],
        why=doubt or "One worker both drains and creates; each blocked drain holds it for 20 s.",
        start=start,
        end=end,
        ongoing=_ongoing(jam),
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
        picture=_picture(jam),
    )


def _doubt(tables: Tables, limits: Limits, jam: _Jam, fixed: pl.DataFrame) -> str | None:
    """Why a listing that nothing else bears out may show something else."""
    if not jam.backlog:
        return None
    backlog, waited = jam.backlog, jam.backlog.waiting["waited"][0]
    if fixed.height or in_drain(tables, "machineDrainController").height:
        return "Drains have their own worker here, so something else holds up the controller."
    ours = pl.col("machine").is_in(jam.machines)
    turns = tables[TURN].filter(ours, step="reconciling Machine")
    if turns.height and tables[ATTEMPT].filter(ours).is_empty():
        return "The controller's log shows no drain, so its worker may be stuck on something else."
    if not backlog.timed and backlog.queued.is_empty():
        return "The input does not say when it was listed; no phase for a few seconds is normal."
    if len(jam.machines) <= 2:
        return (
            "One blocked drain leaves the worker free half of the time; it takes two to starve it."
        )
    one_pass = DRAIN_TIMEOUT * len(jam.machines)
    if backlog.timed and waited > max(limits["longest_wait"], _TURNS_TO_START * one_pass):
        return "These drains cannot explain so long a wait. Check that the controller is running."
    return None


def _confidence(jam: _Jam, waiting: int | None, *, inline: bool, doubted: bool) -> Confidence:
    if doubted or not waiting:
        return "possible"
    return "confirmed" if inline and jam.backlog and jam.backlog.timed else "probable"


def _scale_ups(tables: Tables, limits: Limits, jam: _Jam) -> pl.DataFrame:
    """Machines that a MachineSet made during the drains, where nothing else shows any waiting."""
    if jam.waiting or not jam.run:
        return tables[SCALE_UP].clear()
    wait, drains = timedelta(seconds=limits["wait"]), jam.run.drains
    return tables[SCALE_UP].filter(
        pl.col("time").is_between(drains["began"][0] - wait / 10, drains["last_time"][-1] - wait)
    )


def _title(jam: _Jam, waiting: int | None) -> str:
    if not waiting:
        length = f" for {span(jam.run.seconds)}" if jam.run else ""
        return f"Drains held the machine controller's only worker{length}"
    new = counted(waiting, "new machine")
    if not jam.backlog:
        return f"{new} waited behind the drains of {jam.deleting} others"
    deleting = f"{jam.deleting} {'is' if jam.deleting == 1 else 'are'} being deleted"
    return f"{new} {'has' if waiting == 1 else 'have'} not started while {deleting}"


def _first(rows: pl.DataFrame, label: str, note: str) -> list[Evidence]:
    return [cite(row, label, note) for row in rows.head(1).rows(named=True)]


def _listing_evidence(backlog: Backlog) -> list[Evidence]:
    waiting, deleting, queued = backlog.waiting, backlog.deleting, backlog.queued
    note = f"{counted(waiting.height, 'machine')} with no phase"
    if backlog.timed:
        ages = dict.fromkeys(span(waiting["waited"][end]) for end in (-1, 0))
        note += f", {' to '.join(ages)} old"
    phase = queued["phase"].drop_nulls().first() or "no phase"
    return [
        *_first(waiting, "Waiting", note),
        *_first(deleting, "Draining", f"{counted(deleting.height, 'machine')} in phase Deleting"),
        *_first(queued, "Queued", f"{counted(queued.height, 'deleted machine')} still {phase}"),
    ]


def _log_evidence(run: Run) -> list[Evidence]:
    drains, newcomers = run.drains, run.newcomers
    busy = f"{drains.height} drains back to back for {span(run.seconds)}, no turn inside any"
    evidence = _first(drains, "Worker", busy)
    if newcomers.height:
        last = newcomers.sort(pl.coalesce("created", "time")).row(-1, named=True)
        delay = ((last["created"] or last["time"]) - drains["began"][0]).total_seconds()
        step = "was created" if last["created"] else "got its first turn"
        note = f"the last of {newcomers.height} new {step} {span(max(delay, 0))} into the drains"
        evidence.append(cite(last, "Delayed", note, inferred=not last["created"]))
    return evidence


def _period(jam: _Jam) -> tuple[datetime | None, datetime | None]:
    if jam.run:
        return jam.run.drains["began"][0], jam.run.drains["last_time"][-1]
    if jam.backlog:
        return earliest(jam.backlog.waiting["created"]), jam.backlog.waiting["seen_at"][0]
    return None, None


def _ongoing(jam: _Jam) -> bool | None:
    if jam.backlog:
        return not jam.backlog.cleared
    return jam.run.unfinished if jam.run else None


def _picture(jam: _Jam) -> Lanes | None:
    if jam.run:
        start, end = jam.run.drains["began"][0], jam.run.drains["last_time"][-1]
        drains = jam.run.drains["machine", "began", "last_time"].rows()
        served = {
            name: made or end for name, made in jam.run.newcomers["machine", "created"].rows()
        }
        return Lanes(
            (
                *(Span(*drain, "drain attempt", "busy") for drain in drains),
                *(
                    Span(name, start, served.get(name, end), "no instance yet", "waiting")
                    for name in jam.waiting
                ),
            )
        )
    if not jam.backlog:
        return None
    # A listing shows one moment: it gives the length of the waits, but not of the drains.
    waits = jam.backlog.waiting.select("name", pl.col("waited").fill_null(0)).rows()
    return Lanes(
        (
            *(Span(name, 0.0, None, "draining", "busy") for name in jam.backlog.deleting["name"]),
            *(
                Span(name, 0.0, None, "deleted, not yet seen")
                for name in jam.backlog.queued["name"]
            ),
            *(Span(name, -waited, 0.0, "no phase", "waiting") for name, waited in waits),
        )
    )


def looks_at(tables: Tables) -> list[pl.DataFrame]:
    logged = tables[ATTEMPT].filter(driver="for machine")
    stacks = [in_drain(tables, name) for name in ("ReconcileMachine", "machineDrainController")]
    return [openshift_machines(tables), tables[TURN], logged, *stacks]


RULE = Rule(
    "serialized-drain", detect, looks_at, reads=(TURN, ATTEMPT, SCALE_UP, signs_of_fix, holdouts)
)
