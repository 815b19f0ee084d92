"""Describe the crashes of one kind: how often, where, and whether the program restarted."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from analyzer.rulekit import Detection, Evidence, Limits, Severity, Subject, Tables, cite
from analyzer.schema.inputs import FILES
from analyzer.schema.logs import ACTIVITY
from analyzer.schema.table import Row
from analyzer.signals.goroutines.evidence import cite_goroutine
from analyzer.signals.rollouts import rollouts

from .crashes import Crash, without_numbers

_LONGEST_TITLE = 90


def shortened(text: str) -> str:
    """Cut a text to the length of a title."""
    return text if len(text) <= _LONGEST_TITLE else f"{text[: _LONGEST_TITLE - 3]}..."


def program_subject(row: Row) -> Subject:
    """Return the program that wrote a dump or a log record."""
    return Subject("Program", row["pod"] or row["component"], row["namespace"], row["node"])


def crash_detection(crashes: Sequence[Crash], tables: Tables, limits: Limits) -> Detection:
    """Return one detection for crashes of the same kind, given in time order."""
    first, dump = crashes[0], crashes[0].dump.info
    dated = [crash for crash in crashes if crash.dump.time]
    times = {crash.dump.time for crash in crashes if crash.dump.time}
    # A pod's status repeats, with no time, the end of the log that holds the same crash.
    distinct = {(crash.dump.info["line"], crash.goroutine.arguments) for crash in crashes}
    count = len(times or distinct)
    start, end = min(times, default=None), max(times, default=None)
    restarted = _restarted((dated or crashes)[-1], tables, limits)
    during = rollouts(tables).explains(start, end, dump["node"]) if restarted else None
    severity: Severity = "high" if count >= limits["repeated"] and not restarted else "medium"
    if first.is_abort or during or (restarted and count == 1 and (dump["pod"] or not times)):
        severity = "low"
    program = dump["component"] or "A Go program"
    verb = "was aborted" if first.is_abort else "crashed"
    title = f"{program} {verb}{f' {count} times' if count > 1 else ''}: {first.message}"
    nodes = sorted({crash.dump.info["node"] for crash in crashes} - {None})
    tags = {"pod": dump["pod"], "hang": first.dump.is_all_asleep}
    return Detection(
        title=shortened(title),
        why=_why(first, during),
        severity=severity,
        confidence="confirmed",
        subject=program_subject(dump),
        evidence=_evidence(crashes, count),
        start=start,
        end=end,
        ongoing=False if restarted else None,
        facts={
            "message": first.message,
            "function": first.site.short if first.site else None,
            "goroutine": None if first.is_abort else first.goroutine.id,
            "crashes": count,
            "program": dump["component"],
            "pod": dump["pod"],
            "nodes": nodes,
            "citation": f"{dump['path']}:{dump['line']}",
        },
        tags={tag for tag, applies in tags.items() if applies},
        hosts=nodes,
        identity=f"{without_numbers(first.message)} {first.site.function if first.site else ''}",
    )


def _restarted(crash: Crash, tables: Tables, limits: Limits) -> bool:
    """Return True if the program logged again after the crash, or a pod's status records it."""
    dump, activity = crash.dump.info, tables[ACTIVITY]
    if dump["time"] is None:
        return tables[FILES].filter(path=dump["path"])["kind"].str.contains("objects").any()
    own = activity.filter(pl.col("path") == dump["path"], pl.col("time") <= dump["time"])
    if dump["component"] and dump["component"] in own["component"].to_list():
        own = own.filter(component=dump["component"])
    later = pl.col("last_time") > dump["time"] + timedelta(seconds=limits["recovered"])
    return not activity.filter(pl.col("stream").is_in(own["stream"].implode()), later).is_empty()


def _why(crash: Crash, during: str | None) -> str:
    if crash.is_abort:
        return "SIGABRT comes from a watchdog that got no heartbeat, or from abort() in C code."
    if crash.dump.is_all_asleep:
        return "Every goroutine waited for another one, so the runtime ended the process."
    is_panic = crash.dump.info["cause"] == "panic"
    cause = "Nothing recovered the panic" if is_panic else "The runtime cannot recover from this"
    restart = f" It restarted, during {during}." if during else ""
    return f"{cause}, so the process exited.{restart}"


def _evidence(crashes: Sequence[Crash], count: int) -> list[Evidence]:
    first = crashes[0]
    evidence = [cite(first.dump.info, "Crash", first.message[:_LONGEST_TITLE])]
    if site := first.site:
        note = f"{first.goroutine.label} in {site.short}, {site.location}"
        evidence.append(cite_goroutine(first.goroutine, first.dump.time, "Raised", note))
    if count > 1:
        evidence.append(cite(crashes[-1].dump.info, "Again", f"{count:,} crashes in all"))
    return evidence
