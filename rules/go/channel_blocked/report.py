"""Word, grade and cite one group of blocked goroutines."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from analyzer.rulekit import Confidence, Detection, Evidence, Limits, Severity, counted
from analyzer.signals.goroutines.activity import is_on_nil_channel
from analyzer.signals.goroutines.descriptions import describe_wait
from analyzer.signals.goroutines.evidence import (
    cite_goroutine,
    process_facts,
    process_subject,
    process_tags,
)
from analyzer.signals.goroutines.groups import Group

from .waits import MOST_CITED_WAITERS, ChannelWaits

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


def wait_detection(
    waits: ChannelWaits, group: Group, waiting: Sequence[Group], limits: Limits
) -> Detection:
    """Return the detection for `group`. `waiting` are the first groups that may wait for it."""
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
        subject=process_subject(waits.process, "Goroutines", call.short),
        evidence=list(_evidence(waits, group, waiting)),
        start=dump.time and dump.time - timedelta(minutes=group.minutes),
        end=dump.time,
        ongoing=None if dump.is_final else True,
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
    for other in (each.oldest for each in waiting[:MOST_CITED_WAITERS]):
        note = f"{other.label} may wait for it: {describe_wait(other)}"
        yield cite_goroutine(other, time, "Waiter", note, inferred=True)
    if group.activity != "channel send":
        for other in waits.started_by(goroutine):
            note = f"{other.label}, which it started: {describe_wait(other)}"
            yield cite_goroutine(other, time, "Child", note)
