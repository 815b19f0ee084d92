"""Sort the channel waits in each process's last dump by how suspicious they are."""

from dataclasses import dataclass

import polars as pl

from analyzer.rulekit import GOROUTINES, Tables, signal
from analyzer.signals.goroutines.activity import ON_CHANNEL, is_on_nil_channel
from analyzer.signals.goroutines.groups import Group, groups_of
from analyzer.signals.goroutines.idle import is_empty_select, is_idle
from analyzer.signals.goroutines.processes import Dump, Process, processes
from analyzer.signals.goroutines.running_tests import is_hung_test, is_test, waits_for_tests
from analyzer.signals.goroutines.traces import Goroutine, goroutines_of
from analyzer.signals.locks.stall_detection import stuck_goroutine
from analyzer.signals.locks.stalls import LockStall, stalls

_WAITS = ON_CHANNEL | {"wait group", "condition"}
_CLOSING_METHODS = ("close", "stop", "shutdown", "gracefulstop")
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
    state = pl.col("state")
    is_relevant = (
        state.is_null() | state.str.contains("chan send|nil chan") | (pl.col("minutes") > 0)
    )
    relevant = set(tables[GOROUTINES].filter(is_relevant | pl.col("leaked"))["dump"].unique())
    return [
        _of_process(process, blocked.get(process, []))
        for process in processes(tables)
        if (dump := process.comparable_dumps[-1]).info["dump"] in relevant
        or dump.is_test_timeout
        or dump.is_all_asleep
    ]


def _of_process(process: Process, blocked: list[LockStall]) -> ChannelWaits:
    dumps = process.comparable_dumps
    dump, is_stuck = dumps[-1], dumps[-1].is_all_asleep or is_hung_test(dumps[-1])
    groups = groups_of([*dumps[:-1][:1], dump]) if dump.has_ids else []
    waits = [each for each in groups if each.counts[-1] and _is_wait(each)]
    holders = (stuck_goroutine(stall.best) for stall in blocked)
    held = {holder.trace.signature for holder in holders if holder}
    others = [each for each in waits if each.oldest.leaked or each.oldest.trace.signature in held]
    own = sorted((each for each in waits if each not in others), key=lambda each: -each.minutes)
    on_nil = [each for each in own if is_on_nil_channel(each.oldest)]
    senders = [each for each in own if each.activity == "channel send" and each not in on_nil]
    rest = [each for each in own if each not in on_nil and each not in senders]
    # Behind a blocked lock, a test or a Stop is only another victim.
    should_finish = [] if blocked else [each for each in rest if _should_finish(each, dump)]
    reason = None
    if not dump.has_ids:
        reason = "a profile does not show how goroutines wait"
    elif others and not (on_nil or any(each.minutes for each in senders)):
        reason = "a blocked channel is reported under another rule"
    elif senders and not (dump.longest_wait or is_stuck):
        reason = "the dump does not show how long its senders have waited"
    return ChannelWaits(
        process, dump, senders, on_nil, should_finish, is_stuck, bool(blocked), reason
    )


def _is_wait(group: Group) -> bool:
    goroutine = group.oldest
    is_deliberate = is_empty_select(goroutine) or waits_for_tests(goroutine.trace)
    is_wait = group.activity in _WAITS and bool(goroutine.trace.user_calls)
    return is_wait and not (is_deliberate or _runs_until_cancelled(goroutine))


def _runs_until_cancelled(goroutine: Goroutine) -> bool:
    """Return True for `<-ctx.Done()` in a `Run` that was given a context with no cancel."""
    if goroutine.state != "chan receive (nil chan)" or is_test(goroutine.trace):
        return False
    call = goroutine.trace.user_calls[0]
    return call.name.startswith(("Run", "Start", "Serve")) or is_idle(goroutine)


def _should_finish(group: Group, dump: Dump) -> bool:
    goroutine = group.oldest
    if is_test(goroutine.trace) or (dump.is_all_asleep and goroutine.id == 1):
        return True
    # Only the exact names: `WaitForShutdown` and `stopOnSignal` wait on purpose.
    calls = goroutine.trace.visible_calls
    return any(call.type and call.name.lower() in _CLOSING_METHODS for call in calls)
