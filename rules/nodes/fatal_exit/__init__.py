"""A program's log ends in a fatal line, or the program keeps restarting with one.

Go's loggers exit after writing a fatal line, so the line is the program's own statement of why it
stopped. The exits of one program are one finding, which quotes the last.

Evidence: a klog `F` line, the level `fatal` in JSON or logfmt, or Kubernetes' `command failed`, as
the last words of a file or of a process in a journal. Output that ends in an exception, a usage
error or the word FATAL is `possible`, unless several runs end so.

Look-alikes: a Go panic (`go-crash`), a lost leader election (`lease-lost`), the installer's verdict
(`install-failed`) and an exit after a request to stop. A pod that the input lists is judged by its
state (`crash-loop`, `job-failed`). A program that then ran again is left out, unless it kept
exiting for long outside an install; that is `low`. An old exit of a pod or process that need not
run any more is `possible`.
"""

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables, rows_or_logs
from analyzer.schema.run_ends import RUN_ENDS
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.rollouts import rollouts

from .exits import FATAL_LINE, NOT_A_FAULT, find_exits
from .report import describe


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    found = (describe(exits, tables, limits) for exits in find_exits(tables, limits))
    return list(filter(None, found))


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    is_judged = ~pl.col("message").str.contains(NOT_A_FAULT)
    return rows_or_logs(tables, [tables.where(RUN_ENDS, is_judged, form="fatal")])


RULE = Rule("fatal-exit", detect, looks_at, reads=(FATAL_LINE, blocker_graph, rollouts))
