"""Sort the channel waits in each process's last dump by how suspicious they are."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from analyzer.rulekit import Tables, signal
from analyzer.signals.goroutines.activity import ON_CHANNEL, is_on_nil_channel
from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.goroutines.groups import Group, groups_of
from analyzer.signals.goroutines.idle import is_empty_select, is_idle
from analyzer.signals.goroutines.processes import Process, processes
from analyzer.signals.goroutines.running_tests import is_hung_test, waits_for_tests
from analyzer.signals.goroutines.traces import Trace
from analyzer.signals.locks.stalls import LockStall, stalls
from analyzer.signals.locks.waiter_groups import nearest_owner

_WAITS = ON_CHANNEL | {"wait group", "condition"}
_CLOSING_METHODS = frozenset({"close", "stop", "shutdown", "gracefulstop"})
_MOST_CHILDREN = 3
MOST_CITED_WAITERS = 2


@dataclass(frozen=True)
class ChannelWaits:
    """The suspicious waits in a process's last dump, each list with the longest wait first."""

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
    """The reason, if the dump cannot show that no channel is blocked."""

    def lasted(self, group: Group, least_minutes: float) -> bool:
        return self.is_stuck or group.minutes >= least_minutes

    def count_lasting(self, group: Group, least_minutes: float) -> int:
        """Return how many of the group's goroutines have waited this long."""
        waits = (each for stack in group.stacks for each in self._minutes.get(stack, ()))
        return sum(self.is_stuck or minutes >= least_minutes for minutes in waits)

    def started_by(self, parent: Goroutine) -> list[Goroutine]:
        """Return a few of its children, each with another stack."""
        return self.dump.goroutines_at(self._children.get(parent.id, ()))

    @cached_property
    def _minutes(self) -> dict[int, list[int]]:
        """Return the wait of each goroutine in a send, by stack."""
        stacks = [stack for group in self.senders for stack in group.stacks]
        rows = self.dump.rows.lazy().filter(pl.col("stack").is_in(stacks))
        by_stack = rows.group_by("stack").agg(pl.col("minutes").fill_null(0))
        return dict(by_stack.collect(engine="in-memory").iter_rows())

    @cached_property
    def _children(self) -> dict[int | None, list[int]]:
        """Return the rows of a few children of each group's oldest goroutine, by its id."""
        parents = [group.oldest.id for group in (*self.on_nil, *self.should_finish)]
        by_parent = (
            self.dump.rows.lazy()
            .with_row_index("row")
            .filter(pl.col("parent").is_in(parents))
            .unique(["parent", "stack"], keep="first", maintain_order=True)
            .group_by("parent")
            .agg(pl.col("row").head(_MOST_CHILDREN))
        )
        return dict(by_parent.collect(engine="in-memory").iter_rows())


class SendWaiters:
    """Finds which of the unfinished groups may wait for a blocked send to end.

    They are tests, or are in a method of the sender's object, or wait on one of its fields.
    """

    def __init__(self, blocked: Sequence[Group], unfinished: Sequence[Group]) -> None:
        self._places = {group: place for place, group in enumerate(unfinished)}
        self._tests = [group for group in unfinished if group.oldest.trace.is_test]
        self._by_object: defaultdict[int, list[Group]] = defaultdict(list)
        others = [group for group in unfinished if not group.oldest.trace.is_test]
        objects = sorted(_objects(blocked)) if others else []
        for group in others:
            pointers = group.oldest.all_pointers
            for owner in {each for pointer in pointers for each in _owners(pointer, objects)}:
                self._by_object[owner].append(group)

    def first_for(self, blocked: Group) -> list[Group]:
        """Return the first few tests and other groups that may wait for it, the longest first."""
        if blocked.activity != "channel send":
            return []
        lists = [self._tests, *(self._by_object[each] for each in blocked.oldest.receivers)]
        firsts = {group for groups in lists for group in groups[:MOST_CITED_WAITERS]}
        return sorted(firsts, key=self._places.__getitem__)

    def all_for(self, senders: Sequence[Group]) -> set[Group]:
        """Return every group that may wait for any of the senders."""
        on_objects = (self._by_object[each] for each in _objects(senders))
        return set(self._tests).union(*on_objects) if senders else set()


def _objects(groups: Sequence[Group]) -> set[int]:
    return {each for group in groups for each in group.oldest.receivers}


def _owners(pointer: int, objects: Sequence[int]) -> Iterator[int]:
    """Yield those of the sorted objects that may contain the address."""
    for index in reversed(range(bisect_right(objects, pointer))):
        if not nearest_owner(pointer, [objects[index]]):
            return
        yield objects[index]


@signal(processes, stalls)
def channel_waits(tables: Tables) -> list[ChannelWaits]:
    """Return the waits of each process that has any to judge."""
    blocked: dict[Process, list[LockStall]] = {}
    for stall in stalls(tables):
        if stall.has_waited and stall.ongoing:
            blocked.setdefault(stall.process, []).append(stall)
    return [
        _of_process(process, blocked.get(process, []))
        for process in processes(tables)
        if _may_be_blocked(process.comparable_dumps[-1])
    ]


def _may_be_blocked(dump: Dump) -> bool:
    has_lasted = dump.longest_wait > 0 or dump.is_test_timeout or dump.is_all_asleep
    return has_lasted or not dump.has_ids or bool(_send_and_nil_states([dump]))


def _send_and_nil_states(dumps: Sequence[Dump]) -> list[str]:
    states = (state for dump in dumps for state in dump.states)
    return [state for state in states if "chan send" in state or "nil chan" in state]


def _of_process(process: Process, blocked: list[LockStall]) -> ChannelWaits:
    dump = process.comparable_dumps[-1]
    is_stuck = dump.is_all_asleep or is_hung_test(dump)
    holders = (stall.best.stuck_goroutine for stall in blocked)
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
    elif not (is_stuck or on_nil) and _is_new_backlog(senders):
        reason = "senders have waited one minute, which is too short to judge"
    return ChannelWaits(
        process, dump, senders, on_nil, should_finish, is_stuck, bool(blocked), reason
    )


def _is_new_backlog(senders: Sequence[Group]) -> bool:
    """Return True if several wait in one send, and the longest wait of any sender is a minute."""
    is_new = all(each.minutes <= 1 for each in senders)
    return is_new and any(each.minutes and each.counts[-1] > 1 for each in senders)


def _suspicious_waits(process: Process) -> list[Group]:
    """Return the sends, the nil channels and the waits in code that should finish."""
    if not (dumps := process.dumps_with_ids):
        return []
    last = dumps[-1]
    first_and_last = [dumps[0], last] if len(dumps) > 1 else dumps
    states = _send_and_nil_states(first_and_last)
    stacks = [trace.id for trace in last.traces.values() if _should_finish(trace)]
    if not (states or stacks or last.is_all_asleep):
        return []
    is_main_asleep = (pl.col("id") == 1) & last.is_all_asleep
    is_suspicious = pl.col("state").is_in(states) | pl.col("stack").is_in(stacks) | is_main_asleep
    groups = groups_of(first_and_last, is_suspicious)
    return [group for group in groups if group.counts[-1] and _is_wait(group)]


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
