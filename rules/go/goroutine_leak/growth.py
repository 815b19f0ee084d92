"""Find groups of goroutines that grow from dump to dump, or are very large in one dump."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from analyzer.rulekit import Confidence, Curves, Detection, Evidence, Limits, Point, span
from analyzer.signals.goroutines.activity import THROTTLED
from analyzer.signals.goroutines.descriptions import describe_wait, innermost_name
from analyzer.signals.goroutines.dumps import Dump, seconds_between
from analyzer.signals.goroutines.evidence import (
    cite_goroutine,
    process_facts,
    process_subject,
    process_tags,
)
from analyzer.signals.goroutines.groups import Group, groups_of
from analyzer.signals.goroutines.idle import is_idle
from analyzer.signals.goroutines.processes import Process
from analyzer.signals.goroutines.traces import Signature

# Each HTTP/1 client connection has both loops. The reader waits in its own select, and not in a
# network read, while a response body is open.
_READ_LOOP = "net/http.(*persistConn).readLoop"
_WRITE_LOOP = "net/http.(*persistConn).writeLoop"
_MOST_CITED_DUMPS = 3
_SERVES_CLIENTS = re.compile(r"[sS]erve|backgroundRead")


def growth_detections(
    process: Process, proven: Collection[Signature], limits: Limits
) -> Iterator[Detection]:
    """Yield a detection for each such group, unless its stack signature is already `proven`."""
    dumps = spaced_dumps(process, limits["dumps_apart"])
    if not dumps or dumps[-1].info["goroutines"] < limits["growth"]:
        return
    groups = sorted(groups_of(dumps), key=lambda group: (-group.growth, -group.counts[-1]))
    in_calls = sum(max(0, group.growth) for group in groups if _is_in_a_call(group))
    for group in groups:
        is_reported = group.oldest.trace.signature in proven or _function(group) == _WRITE_LOOP
        if is_reported or _is_in_a_call(group):
            continue
        if len(dumps) == 1 and _is_very_large(group, limits):
            yield _detection(process, dumps, group, "possible", limits)
        elif _grows(group, dumps, limits) and group.growth > in_calls * limits["per_call"]:
            confidence: Confidence = "probable" if _is_steady_growth(group, limits) else "possible"
            yield _detection(process, dumps, group, confidence, limits)


def spaced_dumps(process: Process, least_seconds: float) -> list[Dump]:
    """Return whole dumps that are far enough apart to show a trend, with ids if possible."""
    with_ids = _spaced(process.dumps_with_ids, least_seconds)
    if len(with_ids) > 1:
        return with_ids
    return max(with_ids, _spaced(process.full_dumps, least_seconds), key=len)


def _spaced(dumps: Sequence[Dump], least_seconds: float) -> list[Dump]:
    kept: list[Dump] = []
    for dump in dumps:
        seconds = seconds_between(kept[-1], dump) if kept else None
        if not dump.is_truncated and (seconds is None or seconds >= least_seconds):
            kept.append(dump)
    return kept or list(dumps[-1:])


def _function(group: Group) -> str | None:
    return next((call.function for call in group.oldest.trace.visible_calls), None)


def _is_in_a_call(group: Group) -> bool:
    """Return True if it waits for a lock, a reply or a rate limiter, and so ends with the hang."""
    waits = group.activity in THROTTLED or group.activity in ("lock", "network read", "syscall")
    return waits and not is_idle(group.oldest)


def _grows(group: Group, dumps: Sequence[Dump], limits: Limits) -> bool:
    """Return True if it grows enough, never shrinks, and keeps its earlier goroutines."""
    if group.growth < max(limits["growth"], limits["growth_share"] * group.counts[0]):
        return False
    for (earlier, before), (later, after) in pairwise(zip(dumps, group.counts, strict=True)):
        # Dumps without a time may have been taken moments apart.
        if after < before or (after == before and seconds_between(earlier, later) is not None):
            return False
    if not (dumps[-2].has_ids and dumps[-1].has_ids):
        return True
    old, new = group.ids(dumps[-2]), group.ids(dumps[-1])
    return len(old) > 0 and old.is_in(new.implode()).sum() >= limits["stay"] * len(old)


def _is_steady_growth(group: Group, limits: Limits) -> bool:
    """Return False if a process that is starting, or gaining clients, would grow like this."""
    is_steady = len(set(group.counts)) > 2
    if not is_idle(group.oldest) or _function(group) == _READ_LOOP:
        return is_steady or group.activity == "channel send" or group.minutes > group.least_minutes
    serves = any(_SERVES_CLIENTS.search(call.function) for call in group.oldest.trace.calls)
    has_doubled = group.growth >= group.counts[0] and not serves
    return is_steady and (has_doubled or group.growth >= limits["heap"])


def _is_very_large(group: Group, limits: Limits) -> bool:
    # A pool starts all at once. A profile shows no ages, so there the size alone decides.
    is_pool = 0 < group.least_minutes > group.minutes - limits["age_spread"]
    least = limits["idle_heap" if is_idle(group.oldest) else "heap"]
    return group.counts[0] >= least and not is_pool and group.activity != "running"


def _detection(
    process: Process, dumps: Sequence[Dump], group: Group, confidence: Confidence, limits: Limits
) -> Detection:
    oldest, size = group.oldest, group.counts[-1]
    call = (oldest.trace.user_calls or oldest.trace.calls or (None,))[0]
    seconds = seconds_between(dumps[0], dumps[-1])
    where = f"in {innermost_name(oldest.trace)}"
    title = f"{size:,} goroutines have piled up {where}"
    if group.growth > 0:
        title = f"Goroutines {where} grew from {group.counts[0]:,} to {size:,}"
        title += f" in {span(seconds)}" if seconds else ""
    return Detection(
        title=title,
        why=_why(group),
        severity="high" if size >= limits["severe"] and len(dumps) > 1 else "medium",
        confidence=confidence,
        subject=process_subject(process, "Goroutines", call.short if call else "unknown"),
        evidence=list(_evidence(dumps, group)),
        start=dumps[0].time,
        end=dumps[-1].time,
        ongoing=True,
        facts={
            "goroutines": size,
            "counts": group.counts,
            "per_minute": round(60 * group.growth / seconds, 1) if seconds else None,
            "function": call.short if call else None,
            "created_by": oldest.trace.created_by.short if oldest.trace.created_by else None,
            "activity": group.activity,
            "dump_path": oldest.path,
            **process_facts(process),
        },
        tags=process_tags(process) | ({"open-bodies"} if _function(group) == _READ_LOOP else set()),
        picture=_picture(dumps, group),
    )


def _why(group: Group) -> str:
    if _function(group) == _READ_LOOP:
        return (
            "Each belongs to an HTTP response whose body was not read or closed. It also keeps a "
            "socket and a writeLoop goroutine."
        )
    if len(group.counts) == 1:
        return "So many goroutines with one stack are often a leak, but one dump cannot prove it."
    return "They start faster than they end, and each keeps its stack and what it refers to."


def _evidence(dumps: Sequence[Dump], group: Group) -> Iterator[Evidence]:
    oldest, last = group.oldest, dumps[-1]
    note = f"{group.counts[-1]:,} goroutines: {describe_wait(oldest)}"
    note += f", the oldest for {group.minutes} min" if group.minutes else ""
    yield cite_goroutine(oldest, last.time, "Growing" if group.growth > 0 else "Waiting", note)
    if creator := oldest.trace.created_by:
        yield cite_goroutine(
            oldest, last.time, "Started", f"by {creator.short}, {creator.location}"
        )
    for dump, count in zip(dumps[:-1][:_MOST_CITED_DUMPS], group.counts, strict=False):
        about = dump.info
        yield Evidence("Earlier", f"{count:,} of them", about["path"], about["line"], dump.time)


def _picture(dumps: Sequence[Dump], group: Group) -> Curves | None:
    if len(dumps) < 2 or not all(dump.time for dump in dumps):
        return None
    points = [
        Point(series, dump.time, value)
        for dump, count in zip(dumps, group.counts, strict=True)
        for series, value in (("leaking", count), ("all others", dump.info["goroutines"] - count))
        if dump.time
    ]
    return Curves(tuple(points), "goroutines")
