"""Sort the channel waits in each process's last dump by how suspicious they are."""

from dataclasses import dataclass, replace

import polars as pl

from analyzer.rulekit import GOROUTINES, Tables, signal
from analyzer.signals.goroutines.activity import ON_CHANNEL, is_on_nil_channel
from analyzer.signals.goroutines.groups import Group, groups_of
from analyzer.signals.goroutines.idle import is_empty_select, is_idle
from analyzer.signals.goroutines.processes import Dump, Process, processes
from analyzer.signals.goroutines.running_tests import is_hung_test, waits_for_tests
from analyzer.signals.goroutines.traces import Goroutine, Trace, goroutines_of
from analyzer.signals.locks.stall_detection import stuck_goroutine
from analyzer.signals.locks.stalls import LockStall, stalls

_WAITS = ON_CHANNEL | {"wait group", "condition"}
_CLOSING_METHODS = frozenset({"close", "stop", "shutdown", "gracefulstop"})
_SEND_OR_NIL = pl.col("state").str.contains("chan send|nil chan")
_MOST_CHILDREN = 3


@dataclass(frozen=True)
class ChannelWaits:
    process: Process
    dump: Dump
    senders: list[Group]
    on_nil: list[Group]
    should_finish: list[Group]
    """Other waits, in code that is not meant to wait for long."""
    is_stuck: bool
    """Whether every wait has lasted, although the headers show no minutes."""
    has_blocked_lock: bool
    why_not_judged: str | None

    def lasted(self, group: Group, least_minutes: float) -> bool:
        return self.is_stuck or group.minutes >= least_minutes

    def count_lasting(self, group: Group, least_minutes: float) -> int:
        rows = self.dump.rows.filter(pl.col("stack").is_in(list(group.stacks)))
        return len(rows if self.is_stuck else rows.filter(pl.col("minutes") >= least_minutes))

    def started_by(self, parent: Goroutine) -> list[Goroutine]:
        rows = self.dump.rows.filter(pl.col("parent") == pl.lit(parent.id, pl.Int64))
        rows = rows.unique("stack", keep="first", maintain_order=True).head(_MOST_CHILDREN)
        return list(goroutines_of(rows, self.dump.traces))


@signal(processes, stalls)
def channel_waits(tables: Tables) -> list[ChannelWaits]:
    blocked: dict[Process, list[LockStall]] = {}
    for stall in stalls(tables):
        if stall.has_waited and stall.ongoing:
            blocked.setdefault(stall.process, []).append(stall)
    # A crash loop leaves thousands of dumps, so first find those with anything to judge.
    is_relevant = pl.col("id").is_null() | _SEND_OR_NIL | (pl.col("minutes") > 0)
    relevant = set(tables[GOROUTINES].filter(is_relevant)["dump"].unique())
    return [
        _of_process(process, blocked.get(process, []))
        for process in processes(tables)
        if (dump := process.comparable_dumps[-1]).info["dump"] in relevant
        or dump.is_test_timeout
        or dump.is_all_asleep
    ]


def _of_process(process: Process, blocked: list[LockStall]) -> ChannelWaits:
    dump = process.comparable_dumps[-1]
    is_stuck = dump.is_all_asleep or is_hung_test(dump)
    holders = (stuck_goroutine(stall.best) for stall in blocked)
    held = {holder.trace.signature for holder in holders if holder}
    senders: list[Group] = []
    on_nil: list[Group] = []
    should_finish: list[Group] = []
    is_reported_elsewhere = False
    for group in sorted(_suspicious_waits(process), key=lambda group: -group.minutes):
        if group.oldest.leaked or group.oldest.trace.signature in held:
            is_reported_elsewhere = True
        elif is_on_nil_channel(group.oldest):
            on_nil.append(group)
        elif group.activity == "channel send":
            senders.append(group)
        elif not blocked:  # Behind a blocked lock, a test or a Stop is only another victim.
            should_finish.append(group)
    reason = None
    if not dump.has_ids:
        reason = "a profile does not show how goroutines wait"
    elif is_reported_elsewhere and not (on_nil or any(each.minutes for each in senders)):
        reason = "a blocked channel is reported under another rule"
    elif senders and not (dump.longest_wait or is_stuck):
        reason = "the dump does not show how long its senders have waited"
    return ChannelWaits(
        process, dump, senders, on_nil, should_finish, is_stuck, bool(blocked), reason
    )


def _suspicious_waits(process: Process) -> list[Group]:
    """Return the sends, the nil channels and the waits in code that should finish."""
    if not (dumps := process.dumps_with_ids):
        return []
    last = dumps[-1]
    is_suspicious = (
        _SEND_OR_NIL
        | pl.col("stack").is_in([trace.id for trace in last.stacks if _should_finish(trace)])
        | ((pl.col("id") == 1) & last.is_all_asleep)
    )
    ends = [replace(dump, rows=dump.rows.filter(is_suspicious)) for dump in (*dumps[:-1][:1], last)]
    return [group for group in groups_of(ends) if group.counts[-1] and _is_wait(group)]


def _is_wait(group: Group) -> bool:
    goroutine = group.oldest
    is_deliberate = is_empty_select(goroutine) or waits_for_tests(goroutine.trace)
    is_wait = group.activity in _WAITS and bool(goroutine.trace.user_calls)
    return is_wait and not (is_deliberate or _runs_until_cancelled(goroutine))


def _runs_until_cancelled(goroutine: Goroutine) -> bool:
    """Return True for `<-ctx.Done()` in a `Run` that was given a context with no cancel."""
    if goroutine.state != "chan receive (nil chan)" or goroutine.trace.is_test:
        return False
    call = goroutine.trace.user_calls[0]
    return call.name.startswith(("Run", "Start", "Serve")) or is_idle(goroutine)


def _should_finish(trace: Trace) -> bool:
    # Only these exact names count: `WaitForShutdown` and `stopOnSignal` wait on purpose.
    methods = (call.name.lower() for call in trace.calls if call.type)
    return trace.is_test or not _CLOSING_METHODS.isdisjoint(methods)
