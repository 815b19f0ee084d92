"""A program's log ends in a fatal line, or the program keeps restarting with one.

Go's loggers exit after writing a fatal line, so the line is the program's own statement of why it
stopped. The exits of one program are one finding, which quotes the last.

Evidence: a klog `F` line, the level `fatal` in JSON or logfmt, or Kubernetes' `command failed`, as
the last words of a file or of a process in a journal. Output that ends in an exception, a usage
error or the word FATAL is `possible`, unless several runs end so.

Look-alikes: a Go panic (`go-crash`), a lost leader election (`lease-lost`) and an exit after a
request to stop. A pod that the input lists is judged by its state (`crash-loop`, `job-failed`). A
program that then ran again is left out, unless it kept exiting for long outside an install; that is
`low`. An old exit of a pod or process that need not run any more is `possible`.
"""

import re
from collections.abc import Iterator, Sequence
from textwrap import shorten

import polars as pl

from analyzer.rulekit import (
    Detection,
    Limits,
    Missing,
    Row,
    Rule,
    Subject,
    Tables,
    cite,
    counted,
    rows_or_logs,
)
from analyzer.schema.run_ends import RUN_ENDS
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.exit_reasons import ExitReason
from analyzer.signals.rollouts import rollouts
from analyzer.signals.time_axis import COLLECTION_DURATION, collection_end
from analyzer.signals.workloads import CONTROL_PLANE

from .exits import FATAL_LINE, find_exits

_VITAL = (*CONTROL_PLANE, "kubelet", "crio", "containerd", "dockerd", "k3s", "rke2-server")
# OpenShift runs each of these once, and retries in a new pod, so a failed one stays failed.
_RETRIED_POD = re.compile(r"(?:installer|revision-pruner)-\d+-")
_LONGEST_TITLE = 90


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    for exits in find_exits(tables, limits):
        if found := _detection(tables, limits, exits):
            yield found


def _detection(tables: Tables, limits: Limits, exits: Sequence[Row]) -> Detection | None:
    first, last = exits[0], exits[-1]
    count = sum(each["count"] for each in exits)
    is_repeated = count >= limits["repeated"]
    during = rollouts(tables).explains(first["time"], last["time"], last["node"])
    seconds = (last["time"] - first["time"]).total_seconds() if first["time"] else 0
    was_long = is_repeated and last["is_sure"] and seconds >= limits["long"]
    if last["has_recovered"] and (during or not was_long):
        return None
    now = collection_end(tables)
    is_current = not (now and last["time"]) or now - last["time"] <= COLLECTION_DURATION
    is_vital = last["component"] in _VITAL
    # A journal and a bundle hold the logs of much that has no need to run any more.
    is_wanted = is_vital or not (last["in_journal"] or last["pod"])
    is_certain = last["is_sure"] or is_repeated
    is_only_a_process = last["in_journal"] and not is_repeated and not is_vital
    if not is_certain and (not is_current or is_only_a_process):
        return None
    may_be_over = is_only_a_process or _RETRIED_POD.match(last["pod"] or "")
    is_failure = last["has_recovered"] or is_wanted or (is_current and not may_be_over)
    reason, program = ExitReason(last), last["component"] or last["pod"] or last["workload"]
    times = f" {count} times" if count > 1 else ""
    verb = "exited" if is_certain else "may have exited"
    is_over = last["has_recovered"] or (during and not is_current)
    evidence = [reason.cite()]
    if count > 1:
        note = f"the first of {counted(count, 'exit')}: {ExitReason(first).words}"
        evidence.append(cite(first, "Before", shorten(note, 200, placeholder=" ...")))
    nodes = sorted({each["node"] for each in exits} - {None})
    return Detection(
        title=_title(f"{program or 'A program'} {verb}{times}", reason.words),
        severity="low" if is_over else "high" if is_vital and is_repeated else "medium",
        confidence="confirmed" if is_certain and is_failure else "possible",
        subject=Subject("Program", last["pod"] or program, last["namespace"], last["node"]),
        evidence=evidence,
        why="It has run since." if last["has_recovered"] else "Its log shows no lasting run since.",
        start=first["time"],
        end=last["time"],
        ongoing=False if last["has_recovered"] else is_current or None,
        facts={
            "program": program,
            "message": reason.words,
            "exits": count,
            "nodes": nodes,
            "citation": reason.citation,
        },
        tags={"unit"} if last["in_journal"] else {"pod"} if last["pod"] else (),
        hosts=nodes,
        identity=f"{program} {re.sub(r'[0-9]+', '', reason.words)[:_LONGEST_TITLE]}",
    )


def _title(opening: str, error: str) -> str:
    """Return a title that keeps the end of a chain of errors, since that names the cause."""
    *contexts, cause = error.split(": ")
    while contexts and len(": ".join((opening, *contexts, cause))) > _LONGEST_TITLE:
        contexts.remove(max(contexts, key=len))
    return shorten(": ".join((opening, *contexts, cause)), _LONGEST_TITLE, placeholder=" ...")


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    return rows_or_logs(tables, [tables[RUN_ENDS].filter(form="fatal")])


RULE = Rule("fatal-exit", detect, looks_at, reads=(FATAL_LINE, blocker_graph, rollouts))
