"""Which rule a stall belongs to, and the 429s that its own holder was given."""

import re
from datetime import timedelta
from typing import Literal

import polars as pl

from analyzer.rulekit import Tables, signal
from analyzer.schema.logs import Message
from analyzer.signals.goroutines.activity import THROTTLED
from analyzer.signals.goroutines.traces import Goroutine
from analyzer.signals.hosts import hosts
from analyzer.signals.locks.stalls import LockStall, stalls

from ._stalls import period, stuck_goroutine

Kind = Literal["deadlock", "throttled", "contention"]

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
# The sleep begins before the first waiter comes, and minutes are only good to about two.
_LEAD = timedelta(minutes=5)


@signal(stalls, REFUSALS, hosts)
def stalls_by_cause(tables: Tables) -> dict[Kind, list[LockStall]]:
    """Each stall under one kind, so that one lock gives one finding."""
    kinds: dict[Kind, list[LockStall]] = {"deadlock": [], "throttled": [], "contention": []}
    for stall in stalls(tables):
        kinds[_kind(stall, tables)].append(stall)
    return kinds


def _kind(stall: LockStall, tables: Tables) -> Kind:
    chain = stall.best
    # A long wait is a fact, and must not be demoted to a hint by a doubtful explanation.
    if stall.minutes and not chain.end.is_probable:
        return "contention"
    if chain.end.cycle:
        return "deadlock"
    if chain.activity in THROTTLED:
        return "throttled"
    pauses = chain.activity in ("sleep", "select", "channel receive", "unknown")
    return "throttled" if pauses and not refusals(stall, tables).is_empty() else "contention"


def calls_azure(goroutine: Goroutine) -> bool:
    return any(_AZURE.match(call.function) for call in goroutine.trace.user_calls)


def refusals(stall: LockStall, tables: Tables) -> pl.DataFrame:
    """The 429s that were logged by the code the holder is in. Any other 429 proves nothing."""
    hits, stuck = tables[REFUSALS], stuck_goroutine(stall.best)
    if hits.is_empty() or stuck is None or stall.best.activity == "rate limiter":
        return hits.clear()
    theirs = pl.col("azure").is_not_null() & calls_azure(stuck)
    for call in stuck.trace.user_calls[:_LOOP_FRAMES]:
        near = (pl.col("file_line").cast(pl.Int64, strict=False) - call.line).abs()
        theirs |= (pl.col("file") == call.file.rpartition("/")[2]) & (near <= _SAME_FUNCTION_LINES)
    if node := stall.process.attribute("node"):
        names = hosts(tables)
        theirs &= pl.col("node").is_null() | (names.column(pl.col("node")) == names.name(node))
    start, end = period(stall)
    if start and end:
        during = (pl.col("last_time") >= start - _LEAD) & (pl.col("time") <= end + _LEAD)
        theirs &= during.fill_null(True)
    return hits.filter(theirs)
