"""Goroutines wait for a lock whose holder is sleeping out a retry or a rate limit.

Code that calls a remote service under a mutex is harmless until the service answers 429. The
client then sleeps and retries with the lock still held, and everything else that needs the lock
stops, silently, for as long as the throttling lasts. On Azure (Bugzilla 1696901) the kubelet's
address refresh held the VM cache's lock like this, and disk mounts waited behind it. Go records no
lock's owner, so the holder is inferred, directly or down a chain of locks, and the reason is given.

Evidence: a goroutine dump with a lasting wait whose holder is in a retry sleep or a rate limiter;
further dumps with the same goroutines in the same place; 429s logged by the code that the holder is
in. In an Azure kubelet's log: `WaitForAttach entering` with no result for minutes, which is
`possible` alone and `probable` while `Requesting node addresses` also goes unanswered; `Cannot find
Lun` at its end; `begin to GetDiskLun`, which only an unfixed kubelet logs; `FailedMount` timeouts.

Look-alikes: a 429 or a retry sleep with nobody waiting; waiters with no minutes, or a queue that
moves; a wait in a WaitGroup or Cond; a holder in a network read, which is `lock-contention`;
`Cannot find Lun` answered at once from a stale cache; disk conflicts such as `Multi-Attach error`.
"""

from collections.abc import Iterable

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables
from analyzer.signals.goroutines.evidence import whole_dumps
from analyzer.signals.locks.stall_causes import stalls_by_cause, why_not_judged

from .from_dumps import detection_from_dumps, gaps_behind
from .from_logs import detection_from_logs
from .log_gaps import ADDRESSES, ASKS_AZURE_FOR_LUN, ATTACH, MOUNT_TIMEOUTS, attach_gaps


def _detect(tables: Tables, limits: Limits) -> Iterable[Detection]:
    gaps = attach_gaps(tables, limits["attach_silence"])
    for stall in stalls_by_cause(tables)["throttled"]:
        if not stall.is_transient:
            explained = gaps_behind(stall, gaps, tables)
            gaps = [gap for gap in gaps if gap not in explained]
            yield detection_from_dumps(stall, explained, tables, limits)
    if gaps:
        yield detection_from_logs(gaps, tables, limits)


def _looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    if reason := why_not_judged(tables, "throttled"):
        return [Missing(reason, collect=False)]
    return [whole_dumps(tables), tables[ATTACH]]


RULE = Rule(
    "throttled-lock",
    _detect,
    _looks_at,
    reads=(stalls_by_cause, ATTACH, ADDRESSES, ASKS_AZURE_FOR_LUN, MOUNT_TIMEOUTS),
)
