"""A goroutine has long been blocked in a channel send, or waits on a nil channel.

A send blocks when the receiver has returned, is stuck itself, or is too slow. A nil channel blocks
for ever. Receives, selects and WaitGroups are how idle goroutines wait, so they count only in code
that should finish: a test, a `Stop` or `Close`, or a program in which Go found nothing able to run.

Evidence: a dump with ids whose headers show minutes, or a test that timed out with nothing left
running. One long send is `possible`, because a channel that is used as a semaphore looks the same.
It is `probable` if many goroutines are blocked there, a `Stop` of the same object waits, or a
test timed out. A receive from a nil channel is `low`.

Look-alikes: a `Run` that waits for `context.Background().Done()`, which is a nil channel. A send by
the holder of a blocked lock is `lock-contention`. Senders that Go's leak detector has marked are
`goroutine-leak`, and so are those that grow by the hundred, which are only a lead here.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    Limits,
    Missing,
    Rule,
    Severity,
    Tables,
    counted,
)
from analyzer.signals.goroutines.activity import is_on_nil_channel
from analyzer.signals.goroutines.descriptions import describe_wait
from analyzer.signals.goroutines.evidence import (
    cite_goroutine,
    process_facts,
    process_tags,
    subject,
    whole_dumps,
    why_no_whole_dump,
)
from analyzer.signals.goroutines.groups import Group
from analyzer.signals.locks.locks import nearest_owner

from .waits import ChannelWaits, channel_waits

_WAITS = {
    "channel send": "a channel send",
    "channel receive": "a channel receive",
    "select": "a select",
    "wait group": "a WaitGroup",
    "condition": "a Cond",
}
_WHY = {
    "send": "Nothing receives from the channel. Its receiver has returned, is stuck or is slow.",
    "nil": "A send or receive on a nil channel never returns.",
    "wait": "This code should finish, but nothing has sent, closed or signalled what it waits for.",
}


def _detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    for waits in channel_waits(tables):
        lasting = limits["lasting"]
        unfinished = [group for group in waits.should_finish if waits.lasted(group, lasting)]
        senders = [group for group in waits.senders if waits.lasted(group, lasting)]
        for group in (*senders, *waits.on_nil):
            yield _detection(waits, group, _waiting_for(group, unfinished), limits)
        for group in unfinished:
            if not any(_waiting_for(sender, [group]) for sender in senders):
                yield _detection(waits, group, [], limits)


def _waiting_for(blocked: Group, unfinished: Sequence[Group]) -> list[Group]:
    """Return the tests, and the methods of the same object, that may wait for `blocked` to end."""
    if blocked.activity != "channel send":
        return []
    return [
        each for each in unfinished if each.oldest.trace.is_test or _shares_object(each, blocked)
    ]


def _shares_object(waiting: Group, blocked: Group) -> bool:
    """Return True if `waiting` is in a method of the same object, or waits on one of its fields."""
    waiter, objects = waiting.oldest, blocked.oldest.receivers
    pointers = set().union(*map(waiter.pointers, range(len(waiter.trace.calls))))
    return any(nearest_owner(pointer, objects) for pointer in pointers)


def _detection(
    waits: ChannelWaits, group: Group, waiting: Sequence[Group], limits: Limits
) -> Detection:
    goroutine, dump, count = group.oldest, waits.dump, group.counts[-1]
    call, is_nil = goroutine.trace.user_calls[0], is_on_nil_channel(goroutine)
    who = goroutine.label.capitalize() if count == 1 else counted(count, "goroutine")
    up_to = "up to " if group.least_minutes < group.minutes else ""
    age = f" for {up_to}{group.minutes} min" if group.minutes else ""
    what = "on a nil channel" if is_nil else f"in {_WAITS[group.activity]}"
    kind = "nil" if is_nil else "send" if group.activity == "channel send" else "wait"
    severity, confidence = _grade(waits, group, waiting, limits)
    return Detection(
        title=f"{who} blocked{age} {what} at {call.location}",
        why=_WHY[kind],
        severity=severity,
        confidence=confidence,
        subject=subject(waits.process, "Goroutines", call.short),
        evidence=list(_evidence(waits, group, waiting)),
        start=dump.time and dump.time - timedelta(minutes=group.minutes),
        end=dump.time,
        ongoing=None if dump.info["cause"] else True,
        facts={
            "goroutines": count,
            "goroutine": goroutine.id,
            "activity": group.activity,
            "minutes": goroutine.minutes,
            "function": call.short,
            "location": call.location,
            "dump_path": goroutine.path,
            **process_facts(waits.process),
        },
        tags={kind, *process_tags(waits.process)},
    )


def _grade(
    waits: ChannelWaits, group: Group, waiting: Sequence[Group], limits: Limits
) -> tuple[Severity, Confidence]:
    goroutine, dump = group.oldest, waits.dump
    is_send = group.activity == "channel send"
    if is_on_nil_channel(goroutine):
        return "medium" if is_send or goroutine.trace.is_test else "low", "confirmed"
    if dump.is_all_asleep:
        return "medium", "confirmed"
    # With no minutes in its header, a receive or select may be on a ticker.
    may_poll = not group.minutes and group.activity in ("channel receive", "select")
    ends_test = dump.is_test_timeout and goroutine.trace.is_test and not may_poll
    is_piling_up = (
        is_send
        and waits.count_lasting(group, limits["lasting"]) >= limits["many"]
        and group.growth < limits["leak_growth"]
    )
    holds_up_others = any(dump.is_test_timeout or not each.oldest.trace.is_test for each in waiting)
    is_probable = ends_test or ((holds_up_others or is_piling_up) and not waits.has_blocked_lock)
    return "medium", "probable" if is_probable else "possible"


def _evidence(waits: ChannelWaits, group: Group, waiting: Sequence[Group]) -> Iterator[Evidence]:
    goroutine, time = group.oldest, waits.dump.time
    yield cite_goroutine(
        goroutine, time, "Blocked", f"{goroutine.label}: {describe_wait(goroutine)}"
    )
    if (creator := goroutine.trace.created_by) and not creator.is_stdlib:
        yield cite_goroutine(goroutine, time, "Started", f"by {creator.short}, {creator.location}")
    for other in (each.oldest for each in waiting[:2]):
        note = f"{other.label} may wait for it: {describe_wait(other)}"
        yield cite_goroutine(other, time, "Waiter", note, inferred=True)
    if group.activity != "channel send":
        for other in waits.started_by(goroutine):
            note = f"{other.label}, which it started: {describe_wait(other)}"
            yield cite_goroutine(other, time, "Child", note)


def _looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    reasons = (each.why_not_judged for each in channel_waits(tables))
    if reason := why_no_whole_dump(tables) or next(filter(None, reasons), None):
        return [Missing(reason, collect=False)]
    return [whole_dumps(tables)]


RULE = Rule("channel-blocked", _detect, _looks_at, reads=(channel_waits,))
