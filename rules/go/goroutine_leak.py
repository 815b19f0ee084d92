"""One kind of goroutine keeps being started and never ends.

The usual cause is a worker that sends its result to a caller who has timed out, or a connection or
watch that is never closed. Each leaked goroutine keeps its stack and all that it refers to, so the
process grows until it is killed. A leak is a group with one stack that grows from dump to dump
while its old members stay.

Evidence: two or more dumps or profiles of one process; Go's own `(leaked)` mark. One dump cannot
prove a leak, so a very large group of many ages in it is only `possible`.

Look-alikes: goroutines that pile up behind a lock or a hung call; a pool that grows under load and
whose members come and go; informers, workers and watches, which are many and old by design.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Curves,
    Detection,
    Evidence,
    Limits,
    Point,
    Rule,
    Tables,
    span,
)
from analyzer.signals.goroutines.activity import PASSIVE, THROTTLED
from analyzer.signals.goroutines.descriptions import innermost
from analyzer.signals.goroutines.evidence import (
    cite_goroutine,
    process_facts,
    process_tags,
    subject,
    whole_dumps,
)
from analyzer.signals.goroutines.groups import Group, groups_of
from analyzer.signals.goroutines.idle import is_idle
from analyzer.signals.goroutines.processes import Dump, Process, processes, seconds_between

# Goroutines that serve one request or connection are up to this many for each that is stuck.
_HELPERS_PER_CALL = 4


def _detect(tables: Tables, limits: Limits) -> list[Detection]:
    found = [each for process in processes(tables) for each in _of_process(process, limits)]
    found.sort(key=lambda each: (each.confidence == "possible", -each.facts["goroutines"]))
    return found


def _of_process(process: Process, limits: Limits) -> Iterator[Detection]:
    dumps = _spaced_dumps(process.dumps_with_ids, limits)
    if len(dumps) < 2:
        dumps = max(dumps, _spaced_dumps(process.dumps, limits), key=len)
    if not dumps:
        return
    marked = dumps[-1].rows.filter(pl.col("notes").str.starts_with("leaked"))["stack"].unique()
    if dumps[-1].info["goroutines"] < limits["growth"] and marked.is_empty():
        return
    groups = sorted(groups_of(dumps), key=lambda group: (-group.growth, -group.counts[-1]))
    hung = sum(max(0, group.growth) for group in groups if _is_in_a_call(group))
    for group in groups:
        if group.stacks.intersection(marked):
            yield _detection(process, dumps, group, "confirmed", limits)
        elif len(dumps) == 1 and _is_large_and_growing(group, limits):
            yield _detection(process, dumps, group, "possible", limits)
        elif _grows(group, dumps, limits) and group.growth > hung * _HELPERS_PER_CALL:
            # Two counts also fit a process that was starting, unless the goroutines cannot end.
            sure = len(dumps) > 2 or group.activity == "channel send"
            sure |= group.minutes > group.least_minutes and not is_idle(group.oldest)
            yield _detection(process, dumps, group, "probable" if sure else "possible", limits)


def _spaced_dumps(dumps: Sequence[Dump], limits: Limits) -> list[Dump]:
    """Whole dumps far enough apart to show a trend."""
    kept: list[Dump] = []
    for dump in dumps:
        seconds = seconds_between(kept[-1], dump) if kept else None
        if not dump.info["truncated"] and (seconds is None or seconds >= limits["dumps_apart"]):
            kept.append(dump)
    return kept or list(dumps[-1:])


def _is_in_a_call(group: Group) -> bool:
    """Waiting for a lock, a reply or its turn: such goroutines end when the hang does."""
    waits = group.activity in THROTTLED or group.activity in ("lock", "network read", "syscall")
    return waits and not is_idle(group.oldest)


def _grows(group: Group, dumps: Sequence[Dump], limits: Limits) -> bool:
    least = limits["heap"] if is_idle(group.oldest) else limits["growth"]
    if group.growth < max(least, limits["growth_share"] * group.counts[0]) or _is_in_a_call(group):
        return False
    if any(later <= earlier for earlier, later in pairwise(group.counts)):
        return False
    if not (dumps[-2].has_ids and dumps[-1].has_ids):
        return True
    before, after = group.ids(dumps[-2]), group.ids(dumps[-1])
    return len(before) > 0 and before.is_in(after.implode()).sum() >= limits["stay"] * len(before)


def _is_large_and_growing(group: Group, limits: Limits) -> bool:
    blocked = group.activity == "channel send" or group.activity in PASSIVE
    spread = group.minutes - group.least_minutes >= limits["age_spread"]
    return group.counts[0] >= limits["heap"] and blocked and spread and not is_idle(group.oldest)


def _detection(
    process: Process, dumps: Sequence[Dump], group: Group, confidence: Confidence, limits: Limits
) -> Detection:
    oldest, size = group.oldest, group.counts[-1]
    call = (oldest.trace.user_calls or oldest.trace.calls or (None,))[0]
    seconds = seconds_between(dumps[0], dumps[-1])
    where = f"in {innermost(oldest.trace)}"
    title = f"{size:,} goroutines have piled up {where}"
    if group.growth > 0:
        title = f"Goroutines {where} grew from {group.counts[0]:,} to {size:,}"
        title += f" in {span(seconds)}" if seconds else ""
    return Detection(
        title=title,
        why="They start faster than they end, and each keeps its stack and what it refers to.",
        severity="high" if size >= limits["severe"] else "medium",
        confidence=confidence,
        subject=subject(process, "Goroutines", call.short if call else "unknown"),
        evidence=list(_evidence(dumps, group, proven=confidence == "confirmed")),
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
        tags=process_tags(process),
        picture=_picture(dumps, group),
    )


def _evidence(dumps: Sequence[Dump], group: Group, *, proven: bool) -> Iterator[Evidence]:
    oldest, last = group.oldest, dumps[-1]
    note = f"{group.counts[-1]:,} in {oldest.state or 'one place'} in {innermost(oldest.trace)}"
    note += f", the oldest for {group.minutes} min" if group.minutes else ""
    yield cite_goroutine(oldest, last.time, "Leaked", note + ("; Go marks them" if proven else ""))
    if creator := oldest.trace.created_by:
        yield cite_goroutine(
            oldest, last.time, "Started", f"by {creator.short}, {creator.location}"
        )
    for dump, count in list(zip(dumps, group.counts, strict=True))[:-1][:3]:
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


RULE = Rule("goroutine-leak", _detect, whole_dumps, reads=(processes,))
