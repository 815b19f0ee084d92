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

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from operator import call

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Detection,
    Evidence,
    FixStatus,
    Lanes,
    Limits,
    Rule,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    span,
)
from analyzer.schema.logs import Message
from analyzer.signals.episodes import mentions
from analyzer.signals.hosts import hosts
from analyzer.signals.locks.stalls import LockStall

from .._crowd import first_few
from ._attach_gaps import (
    ADDRESSES,
    ASKS_AZURE_FOR_LUN,
    ATTACH,
    MOUNT_TIMEOUTS,
    Gap,
    address_gaps,
    attach_gaps,
)
from ._dumps import whole_dumps
from ._stalls import detection, is_lasting, is_transient, period, stuck_goroutine, wait_in_words
from ._throttling import REFUSALS, calls_azure, refusals, stalls_by_cause

# After these fixes a kubelet's WaitForAttach no longer asks Azure for the disk's LUN.
_UNFIXED: dict[str, FixStatus] = {"bugzilla-1696901": "missing", "kubernetes-pr-70002": "missing"}
_OBEYS_RETRY_AFTER = "autorest.DelayWithRetryAfter"


def _detect(tables: Tables, limits: Limits) -> Iterable[Detection]:
    gaps = attach_gaps(tables, limits["attach_silence"])
    faults: list[Callable[[], Detection]] = []
    for stall in stalls_by_cause(tables)["throttled"]:
        if not is_transient(stall):
            own = [gap for gap in gaps if _blocks_attach(stall) and _is_of(gap, stall, tables)]
            gaps = [gap for gap in gaps if gap not in own]
            faults.append(partial(_from_dumps, stall, own, tables, limits))
    if gaps:
        faults.append(partial(_from_logs, gaps, tables, limits))
    return first_few(faults, call)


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
    # A single minute may be an artefact of garbage collection, unless something bears it out.
    lasting = is_lasting(stall, limits) or bool(stall.minutes and (stuck.minutes or len(refused)))
    confidence: Confidence = "probable" if lasting and chain.end.is_probable else "possible"
    if confidence == "probable" and chain.root and stall.stood_still(limits["dumps_apart"]):
        confidence = "confirmed" if limited or len(refused) or gaps else confidence
    pause = "a rate limiter" if limited else "a throttled Azure call" if azure else "a retry sleep"
    who = "Disk attach" if _blocks_attach(stall) else counted(stall.waiters, "goroutine")
    causes = list(_refusal_evidence(refused))
    if gaps:
        holder = _holder_gap(gaps[0], address_gaps(tables, limits["attach_silence"]))
        causes += _log_evidence(gaps[0], holder, tables)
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
        found = replace(found, fix_evidence=_UNFIXED)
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
    return (
        "The holder sleeps and retries with the lock still held. Back-off; its cause was not seen."
    )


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


def _is_of(gap: Gap, stall: LockStall, tables: Tables) -> bool:
    names, node, (start, end) = hosts(tables), stall.process.attribute("node"), period(stall)
    if node and gap.begun["node"] and names.name(node) != names.name(gap.begun["node"]):
        return False
    return gap.overlaps(start, end) if start and end else True


def _from_logs(gaps: Sequence[Gap], tables: Tables, limits: Limits) -> Detection:
    refreshes = address_gaps(tables, limits["attach_silence"])
    gap = max(gaps, key=lambda gap: _holder_gap(gap, refreshes) is not None)
    holder, node = _holder_gap(gap, refreshes), gap.begun["node"]
    nodes = sorted({each.begun["node"] for each in gaps} - {None})
    refused = _during(gap, tables, REFUSALS).filter(pl.col("azure").is_not_null())
    return Detection(
        title=f"Disk attach hung for {span(gap.seconds)}, as it does behind a throttled Azure call",
        why="The kubelet asks Azure for the disk's LUN under a cache lock, which a throttled call "
        "can hold. Only a goroutine dump shows the holder.",
        severity="high" if holder else "medium",
        confidence="probable" if holder else "possible",
        subject=Subject("Lock", "azure.timedCache mutex", node=node),
        evidence=[*_log_evidence(gap, holder, tables), *_refusal_evidence(refused)],
        start=gap.start,
        end=gap.end,
        ongoing=gap.finished is None,
        facts={
            **{"holder": None, "root": None, "candidates": [], "nodes": nodes},
            "waiters": sum(
                g.begun["node"] == node and g.overlaps(gap.start, gap.end) for g in gaps
            ),
            "duration_seconds": round(gap.seconds),
            "volume": gap.begun["volume"],
            "refusals": int(refused["count"].sum()),
        },
        tags={"kubelet", "azure", "azure-provider", "azure-attach", "azure-addresses"}
        | ({"refused"} if len(refused) else set()),
        fix_evidence=_UNFIXED if _asked_azure(gap, tables) else {},
        hosts=nodes,
        picture=_lanes(gaps, holder),
    )


def _holder_gap(gap: Gap, refreshes: Sequence[Gap]) -> Gap | None:
    """The address refresh that was under way, in the same kubelet, when the attach began."""
    for other in refreshes:
        same = all(other.begun[column] == gap.begun[column] for column in ("stream", "pid"))
        if same and other.overlaps(gap.start, gap.start):
            return other
    return None


def _asked_azure(gap: Gap, tables: Tables) -> bool:
    return not tables[ASKS_AZURE_FOR_LUN].filter(pl.col("stream") == gap.begun["stream"]).is_empty()


def _log_evidence(gap: Gap, holder: Gap | None, tables: Tables) -> Iterator[Evidence]:
    yield cite(gap.begun, "Silence", f"WaitForAttach began, then nothing for {span(gap.seconds)}")
    if holder:
        note = f"the node's address refresh was silent for {span(holder.seconds)}"
        yield cite(holder.begun, "Holder", note, inferred=True)
    if ended := gap.finished:
        outcome = "failed: Cannot find Lun" if ended["no_lun"] else ended["step"]
        yield cite(ended, "Ended", f"WaitForAttach {outcome}")
    timeouts = _during(gap, tables, MOUNT_TIMEOUTS)
    if not timeouts.is_empty():
        note = f"{counted(int(timeouts['count'].sum()), 'mount timeout')} in that period"
        yield cite(timeouts.row(0, named=True), "Effect", note)


def _during(gap: Gap, tables: Tables, message: Message) -> pl.DataFrame:
    node = pl.col("node")
    return mentions(tables, message).filter(
        pl.col("last_time") >= gap.start,
        pl.col("time") <= gap.end,
        node.is_null() | node.eq_missing(pl.lit(gap.begun["node"], pl.String)),
    )


def _refusal_evidence(refused: pl.DataFrame) -> Iterator[Evidence]:
    if not refused.is_empty():
        note = f"answered 429 {counted(int(refused['count'].sum()), 'time')} in that period"
        yield cite(refused.row(0, named=True), "Cause", note)


def _lanes(gaps: Sequence[Gap], holder: Gap | None) -> Lanes:
    def bar(gap: Gap, lane: str, legend: str) -> Span:
        start: datetime = gap.start
        return Span(lane, start, gap.end, legend, "busy" if gap is holder else "waiting")

    spans = [bar(gap, gap.begun["volume"] or "volume", "WaitForAttach") for gap in gaps[:20]]
    return Lanes((*([bar(holder, "node addresses", "Azure call")] if holder else ()), *spans))


def _looks_at(tables: Tables) -> Iterable[pl.DataFrame]:
    return [*whole_dumps(tables), tables[ATTACH]]


RULE = Rule(
    "throttled-lock",
    _detect,
    _looks_at,
    reads=(stalls_by_cause, ATTACH, ADDRESSES, ASKS_AZURE_FOR_LUN, MOUNT_TIMEOUTS),
)
