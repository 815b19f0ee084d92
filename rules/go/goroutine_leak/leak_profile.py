"""Report the goroutines that Go's leak detector has proved can never wake."""

from collections.abc import Sequence

import polars as pl

from analyzer.rulekit import Detection, Evidence, Limits, Severity, counted
from analyzer.signals.goroutines.descriptions import describe_wait, innermost_name
from analyzer.signals.goroutines.dumps import Dump
from analyzer.signals.goroutines.evidence import (
    cite_goroutine,
    process_facts,
    process_subject,
    process_tags,
)
from analyzer.signals.goroutines.groups import Group, groups_of
from analyzer.signals.goroutines.idle import is_empty_select
from analyzer.signals.goroutines.processes import Process
from analyzer.signals.goroutines.running_tests import waits_for_tests

_MOST_CITED = 10


def ran_leak_detector(dump: Dump) -> bool:
    """Return True for a `goroutineleak` profile, in any form."""
    functions = (call.function for trace in dump.traces.values() for call in trace.calls[:2])
    return dump.rows["leaked"].any() or "runtime/pprof.writeGoroutineLeak" in functions


def leaked_groups(process: Process) -> tuple[Dump, list[Group]]:
    """Return the latest dump that has leaked goroutines, and their groups, the largest first."""
    dump = max(reversed(process.dumps), key=lambda dump: dump.rows["leaked"].any())
    if not dump.rows["leaked"].any():
        return dump, []
    groups = [
        group
        for group in groups_of([dump], pl.col("leaked"))
        if not (is_empty_select(group.oldest) or waits_for_tests(group.oldest.trace))
    ]
    # Of two equal groups, a sender is more often the bug than whoever waits for it.
    groups.sort(key=lambda group: (-group.counts[0], group.activity != "channel send"))
    return dump, groups


def proven_detection(
    process: Process, dump: Dump, groups: Sequence[Group], limits: Limits
) -> Detection:
    """Return one detection for all the leaked groups of a dump, named after the largest."""
    trace, total = groups[0].oldest.trace, sum(group.counts[0] for group in groups)
    call = (trace.user_calls or trace.calls or (None,))[0]
    where = innermost_name(trace)
    if len(groups) > 1:
        where += f" and {counted(len(groups) - 1, 'other place')}"
    severity: Severity = "high" if total >= limits["severe"] else "medium"
    # A text profile does not show whether main is in `select {}`, where it waits on purpose.
    if all(_may_be_empty_select(group) for group in groups):
        severity = "low"
    on_lock = any(group.activity == "lock" for group in groups)
    return Detection(
        title=f"{counted(total, 'goroutine')} can never wake, in {where}",
        why="Go's leak detector proved it: no goroutine that can still run has a reference to the "
        "channel or lock that they wait for.",
        severity=severity,
        confidence="confirmed",
        subject=process_subject(process, "Goroutines", call.short if call else "unknown"),
        evidence=[_cite(group, dump) for group in groups[:_MOST_CITED]],
        start=dump.time,
        end=dump.time,
        ongoing=None if process.has_exited else True,
        facts={
            "goroutines": total,
            "counts": [total],
            "per_minute": None,
            "function": call.short if call else None,
            "created_by": trace.created_by.short if trace.created_by else None,
            "activity": groups[0].activity,
            "dump_path": dump.info["path"],
            **process_facts(process),
        },
        tags={"proven", *process_tags(process), *(["waits-for-lock"] if on_lock else [])},
    )


def _may_be_empty_select(group: Group) -> bool:
    functions = [call.function for call in group.oldest.trace.visible_calls]
    return functions == ["main.main"] and group.activity == "unknown"


def _cite(group: Group, dump: Dump) -> Evidence:
    goroutine, count = group.oldest, group.counts[0]
    who = goroutine.label if count == 1 else f"{count:,} goroutines"
    note = f"{who}: {describe_wait(goroutine)}"
    if creator := goroutine.trace.created_by:
        note += f"; started at {creator.location}"
    return cite_goroutine(goroutine, dump.time, "Leaked", note)
