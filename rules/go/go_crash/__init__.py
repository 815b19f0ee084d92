"""A Go program ended in a panic or a fatal error of the runtime, or a test timed out.

An unrecovered panic prints its value and the stack of the goroutine that raised it, and the process
exits. The runtime does the same for faults that cannot be recovered, such as concurrent map writes
or a stack overflow. Crashes with the same message in the same function are one finding. For a
`go test` timeout, the finding names the running tests and the lines where they stand.

Evidence: `panic:`, `fatal error:` or a fault signal followed by a stack, in a log, a paste or a
pod's termination message. A watchdog's SIGABRT is `low`: it shows a hang, not its cause. The
message without a stack is `possible`.

Look-alikes: a klog `Fatal` or a lost leader election, which is a program choosing to exit; a panic
that a server recovered from and logged; the dump that SIGQUIT asks for. A crash that the program
restarted from is `low` during an install, upgrade or rollout, or in a pod if it happened once.
"""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables, rows_or_logs
from analyzer.schema.goroutines import DUMPS
from analyzer.schema.logs import ACTIVITY
from analyzer.signals.goroutines.dumps import all_dumps
from analyzer.signals.rollouts import rollouts

from .crashes import Crash, find_crashes
from .report import crash_detection
from .timeouts import as_test_timeout
from .without_stack import CRASH_MESSAGES, leads_without_stack


def _detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    by_kind: defaultdict[object, list[Crash]] = defaultdict(list)
    for crash in find_crashes(tables):
        by_kind[crash.kind].append(crash)
    for crashes in sorted(by_kind.values(), key=len, reverse=True):
        found, dump = crash_detection(crashes, tables, limits), crashes[0].dump
        yield as_test_timeout(found, dump) if dump.is_test_timeout else found
    yield from leads_without_stack(tables)


def _looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    crashes = tables.where(DUMPS, pl.col("cause").is_not_null())
    if crashes.is_empty() and tables.are_empty(ACTIVITY) and not tables.are_empty(DUMPS):
        return [Missing("a crash shows in a program's log, not in its dumps", collect=False)]
    # Without `dump` the check stays whole if a dump is shortened, which keeps the failed goroutine.
    return rows_or_logs(tables, [crashes[["path", "time"]]])


RULE = Rule("go-crash", _detect, _looks_at, reads=(all_dumps, rollouts, CRASH_MESSAGES))
