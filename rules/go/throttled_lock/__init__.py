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

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Limits,
    Missing,
    Rule,
    Tables,
    counted,
)
from analyzer.signals.goroutines.evidence import whole_dumps
from analyzer.signals.hosts import hosts
from analyzer.signals.locks.stall_causes import (
    calls_azure,
    refusals,
    stalls_by_cause,
    why_not_judged,
)
from analyzer.signals.locks.stall_detection import (
    detection,
    is_lasting,
    is_transient,
    period,
    stuck_goroutine,
    wait_in_words,
)
from analyzer.signals.locks.stalls import LockStall

from .kubelet_log import UNFIXED, detection_from_logs, holder_gap, log_evidence, refusal_evidence
from .log_gaps import (
    ADDRESSES,
    ASKS_AZURE_FOR_LUN,
    ATTACH,
    MOUNT_TIMEOUTS,
    Gap,
    address_gaps,
    attach_gaps,
)

_OBEYS_RETRY_AFTER = "autorest.DelayWithRetryAfter"


def _detect(tables: Tables, limits: Limits) -> Iterable[Detection]:
    gaps = attach_gaps(tables, limits["attach_silence"])
    for stall in stalls_by_cause(tables)["throttled"]:
        if not is_transient(stall):
            own = [
                gap for gap in gaps if _blocks_attach(stall) and _matches_stall(gap, stall, tables)
            ]
            gaps = [gap for gap in gaps if gap not in own]
            yield _from_dumps(stall, own, tables, limits)
    if gaps:
        yield detection_from_logs(gaps, tables, limits)


def _from_dumps(stall: LockStall, gaps: Sequence[Gap], tables: Tables, limits: Limits) -> Detection:
    chain, refused = stall.best, refusals(stall, tables)
    stuck = stuck_goroutine(chain)
    assert stuck
    azure, limited = calls_azure(stuck), chain.activity == "rate limiter"
    tags = _azure_tags(stall) if azure else set()
    told_to_wait = any(
        call.function.endswith(_OBEYS_RETRY_AFTER) for call in stuck.trace.user_calls
    )
    tags |= {"limiter"} if limited else {"refused"} if len(refused) or told_to_wait else set()
    # Garbage collection can stamp a brief wait with one minute, so that needs the 429s too.
    lasting = is_lasting(stall, limits) or bool(stall.minutes and len(refused))
    confidence: Confidence = "probable" if lasting and chain.end.is_probable else "possible"
    if confidence == "probable" and chain.root and stall.stood_still(limits["dumps_apart"]):
        confidence = "confirmed" if limited or len(refused) or gaps else confidence
    pause = "a rate limiter" if limited else "a throttled Azure call" if azure else "a retry sleep"
    who = "Disk attach" if _blocks_attach(stall) else counted(stall.waiters, "goroutine")
    causes = list(refusal_evidence(refused))
    if gaps:
        holder = holder_gap(gaps[0], address_gaps(tables, limits["attach_silence"]))
        causes += log_evidence(gaps[0], holder, tables)
    found = detection(
        stall,
        limits,
        title=f"{who} waited{wait_in_words(stall)} on a lock held during {pause}",
        why=_why(limited=limited, azure=azure, refused=len(refused) > 0),
        severity="high" if lasting else "medium" if stall.minutes else "low",
        confidence=confidence,
        causes=causes,
        facts={"refusals": int(refused["count"].sum())},
        tags=tags,
    )
    if _blocks_attach(stall):
        found = replace(found, fix_evidence=UNFIXED)
    if gaps and found.start is None:
        gap, node = gaps[0], found.subject.node or gaps[0].begun["node"]
        found = replace(found, start=gap.start, end=gap.end, ongoing=gap.finished is None)
        found = replace(found, subject=replace(found.subject, node=node))
    return found


def _why(*, limited: bool, azure: bool, refused: bool) -> str:
    if limited:
        return "The holder waits for the client's own rate limiter, with the lock still held."
    if refused:
        return "The server answers 429, and the holder sleeps and retries with the lock still held."
    if azure:
        return (
            "The Azure SDK sleeps and retries on a 429 without logging it, and the lock stays held."
        )
    return "The holder sleeps and retries with the lock still held. The input does not show why."


def _blocks_attach(stall: LockStall) -> bool:
    return any(
        call.function.endswith("azureDiskAttacher).WaitForAttach")
        for lock in stall.best.locks
        for group in lock.groups
        for call in group.trace.user_calls
    )


def _azure_tags(stall: LockStall) -> set[str]:
    stuck = stuck_goroutine(stall.best)
    functions = [call.function for call in stuck.trace.user_calls] if stuck else []
    if not any("k8s.io/" in function and "azure" in function for function in functions):
        return {"azure"}  # Another program on the SDK: no Kubernetes patch applies.
    found = {
        "azure-attach": _blocks_attach(stall),
        "azure-scale-set": any("caleSet" in function for function in functions),
        "azure-sdk-sleep": any("go-autorest" in function for function in functions[:2]),
        "azure-addresses": any(function.endswith(").NodeAddresses") for function in functions),
    }
    return {"azure", "azure-provider", *(tag for tag, holds in found.items() if holds)}


def _matches_stall(gap: Gap, stall: LockStall, tables: Tables) -> bool:
    names, node, (start, end) = hosts(tables), stall.process.attribute("node"), period(stall)
    if node and gap.begun["node"] and names.name(node) != names.name(gap.begun["node"]):
        return False
    return gap.overlaps(start, end) if start and end else True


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
