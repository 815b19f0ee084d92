"""Classify each lock stall as a deadlock, throttling or contention."""

import re
from datetime import timedelta
from typing import Literal, TypeAlias

import polars as pl

from analyzer.schema.logs import Message
from analyzer.signals.goroutines.activity import THROTTLED
from analyzer.signals.goroutines.evidence import why_no_whole_dump
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.hosts import hosts
from analyzer.signals.locks.stalls import LockStall, stalls
from analyzer.tables import Tables, signal

Cause: TypeAlias = Literal["deadlock", "throttled", "contention"]

REFUSALS = Message(
    "too-many-requests",
    (
        "StatusCode=429",
        "Status=429",
        "HTTPStatusCode: 429",
        "429 Too Many Requests",
        "TooManyRequestsReceived",
        "too many requests have been received for this subscription",
        "throttled due to too many requests",
        "azure cloud provider throttled for operation",
    ),
    fields={
        "file": r"([\w.-]+\.go):\d+",
        "file_line": r"[\w.-]+\.go:(\d+)",
        "azure": r"(?i)(azure|subscription|autorest|compute\.Virtual|HighCostGet|HTTPStatusCode)",
    },
)
_AZURE = re.compile(r"github\.com/Azure/|(?:sigs\.)?k8s\.io/.*\bazure")
# A retry loop logs the refusal and sleeps within a few lines of each other.
_SAME_FUNCTION_LINES = 25
_LOOP_FRAMES = 2
# The sleep begins before the first waiter arrives, and wait minutes can be off by two.
_TIME_MARGIN = timedelta(minutes=5)


@signal(stalls, REFUSALS, hosts)
def stalls_by_cause(tables: Tables) -> dict[Cause, list[LockStall]]:
    """Put each stall under exactly one cause, so that one lock gives one alarm."""
    by_cause: dict[Cause, list[LockStall]] = {"deadlock": [], "throttled": [], "contention": []}
    for stall in stalls(tables):
        by_cause[_cause(stall, tables)].append(stall)
    return by_cause


def _cause(stall: LockStall, tables: Tables) -> Cause:
    chain = stall.best
    # A long wait is a fact. A doubtful explanation must not turn it into a mere lead.
    if stall.has_waited and not chain.end.is_probable:
        return "contention"
    if chain.end.cycle:
        return "deadlock"
    if chain.activity in THROTTLED:
        return "throttled"
    pauses = chain.activity in ("sleep", "select", "channel receive", "unknown")
    return "throttled" if pauses and not refusals(stall, tables).is_empty() else "contention"


def why_not_judged(tables: Tables, cause: Cause) -> str | None:
    """Return the reason, if the dumps cannot show that no stall has this cause."""
    is_found = any(stall.may_have_lasted for stall in stalls_by_cause(tables)[cause])
    if not is_found and any(map(_is_unexplained, stalls(tables))):
        return "the holder of a blocked lock is unknown"
    return why_no_whole_dump(tables)


def _is_unexplained(stall: LockStall) -> bool:
    """Return True if the wait may have lasted, and the end of its chain is not known."""
    chain = stall.best
    has_end = bool(chain.end.cycle) or chain.activity not in (None, "lock")
    # A profile prints no arguments, so nothing else ties a goroutine to the lock's object.
    is_tied = chain.dump.has_ids or chain.was_seen_to_lock
    return stall.may_have_lasted and not (chain.end.is_probable and has_end and is_tied)


def calls_azure(goroutine: Goroutine) -> bool:
    """Return True if it is in the Azure SDK or in Kubernetes' Azure provider."""
    return any(_AZURE.match(call.function) for call in goroutine.trace.user_calls)


def refusals(stall: LockStall, tables: Tables) -> pl.DataFrame:
    """Return the 429 responses that the holder's own code logged. Other 429s prove nothing."""
    hits, stuck = tables[REFUSALS], stall.best.stuck_goroutine
    if hits.is_empty() or stuck is None or stall.best.activity == "rate limiter":
        return hits.clear()
    from_holder = pl.col("azure").is_not_null() & calls_azure(stuck)
    for call in stuck.trace.user_calls[:_LOOP_FRAMES]:
        in_file = pl.col("file") == call.file.rpartition("/")[2]
        distance = (pl.col("file_line").cast(pl.Int64, strict=False) - call.line).abs()
        from_holder |= in_file & (distance <= _SAME_FUNCTION_LINES)
    if node := stall.process.attribute("node"):
        names = hosts(tables)
        from_holder &= pl.col("node").is_null() | (names.column(pl.col("node")) == names.name(node))
    start, end = stall.period
    if start and end:
        start, end = start - _TIME_MARGIN, end + _TIME_MARGIN
        during = (pl.col("last_time") >= start) & (pl.col("time") <= end)
        from_holder &= during.fill_null(True)
    return hits.filter(from_holder)
