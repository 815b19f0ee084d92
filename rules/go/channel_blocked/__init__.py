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

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables
from analyzer.signals.goroutines.evidence import whole_dumps, why_no_whole_dump

from .report import wait_detection
from .waits import SendWaiters, channel_waits


def _detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    for waits in channel_waits(tables):
        unfinished = [each for each in waits.should_finish if waits.lasted(each, limits["lasting"])]
        senders = [each for each in waits.senders if waits.lasted(each, limits["lasting"])]
        blocked = [*senders, *waits.on_nil]
        waiters = SendWaiters(blocked, unfinished)
        for group in blocked:
            yield wait_detection(waits, group, waiters.first_for(group), limits)
        explained = waiters.all_for(senders)
        for group in unfinished:
            if group not in explained:
                yield wait_detection(waits, group, [], limits)


def _looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    reasons = (each.why_not_judged for each in channel_waits(tables))
    if reason := why_no_whole_dump(tables) or next(filter(None, reasons), None):
        return [Missing(reason, collect=False)]
    return [whole_dumps(tables)]


RULE = Rule("channel-blocked", _detect, _looks_at, reads=(channel_waits,))
