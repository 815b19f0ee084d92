"""Report a throttled lock that dumps show, with what the logs add."""

from collections.abc import Sequence
from dataclasses import replace

from analyzer.rulekit import Confidence, Detection, Limits, Tables, counted
from analyzer.signals.goroutines.goroutine import Goroutine
from analyzer.signals.hosts import hosts
from analyzer.signals.locks.stall_causes import calls_azure, refusals
from analyzer.signals.locks.stall_detection import CHECK_THE_HOLDER, stall_detection
from analyzer.signals.locks.stalls import LockStall

from .from_logs import UNFIXED, holder_gap, log_evidence, refusal_evidence
from .log_gaps import Gap, address_gaps

_OBEYS_RETRY_AFTER = "autorest.DelayWithRetryAfter"


def gaps_behind(stall: LockStall, gaps: Sequence[Gap], tables: Tables) -> list[Gap]:
    """Return the silent disk attaches that waited for this lock: on its node and in its period."""
    if not (gaps and _blocks_attach(stall)):
        return []
    names, node, (start, end) = hosts(tables), stall.process.attribute("node"), stall.period
    return [
        gap
        for gap in gaps
        if not (node and gap.node and names.name(node) != names.name(gap.node))
        and (not (start and end) or gap.overlaps(start, end))
    ]


def detection_from_dumps(
    stall: LockStall, gaps: Sequence[Gap], tables: Tables, limits: Limits
) -> Detection:
    """Return the detection for a stall. `gaps` are the silent disk attaches behind it."""
    chain, refused = stall.best, refusals(stall, tables)
    stuck = chain.stuck_goroutine
    assert stuck, "the holder's activity is known"
    azure, limited, was_refused = (
        calls_azure(stuck),
        chain.activity == "rate limiter",
        len(refused) > 0,
    )
    # Garbage collection can stamp a brief wait with one minute, so that needs the 429s too.
    lasting = stall.is_lasting(limits) or (stall.minutes > 0 and was_refused)
    confidence: Confidence = "possible"
    if lasting and chain.end.is_probable:
        is_explained = limited or was_refused or gaps
        is_proven = is_explained and chain.root and stall.stood_still(limits["dumps_apart"])
        confidence = "confirmed" if is_proven else "probable"
    pause = "a rate limiter" if limited else "a throttled Azure call" if azure else "a retry sleep"
    who = "Disk attach" if _blocks_attach(stall) else counted(stall.waiters, "goroutine")
    causes = list(refusal_evidence(refused))
    if gaps:
        holder = holder_gap(gaps[0], address_gaps(tables, limits["attach_silence"]))
        causes += log_evidence(gaps[0], holder, tables)
    why = _why(limited=limited, azure=azure, refused=was_refused)
    if not chain.was_seen_to_lock:
        why = f"{CHECK_THE_HOLDER} If it is, {why[0].lower()}{why[1:]}"
    found = stall_detection(
        stall,
        limits,
        title=f"{who} waited{stall.duration_words} on a lock held during {pause}",
        why=why,
        severity="high" if lasting else "medium" if stall.minutes else "low",
        confidence=confidence,
        causes=causes,
        facts={"refusals": int(refused["count"].sum())},
        tags=_tags(stall, stuck, was_refused=was_refused),
    )
    if _blocks_attach(stall):
        found = replace(found, fix_evidence=UNFIXED)
    return _dated_by(gaps[0], found) if gaps and found.start is None else found


def _dated_by(gap: Gap, found: Detection) -> Detection:
    """Give a detection from dumps with no time the period and the node of a silent attach."""
    subject = replace(found.subject, node=found.subject.node or gap.node)
    return replace(found, subject=subject, start=gap.start, end=gap.end, ongoing=gap.is_open)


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


def _tags(stall: LockStall, stuck: Goroutine, *, was_refused: bool) -> set[str]:
    functions = [call.function for call in stuck.trace.user_calls]
    limited = stall.best.activity == "rate limiter"
    obeys_429 = any(function.endswith(_OBEYS_RETRY_AFTER) for function in functions)
    azure = calls_azure(stuck)
    tags = {
        "limiter": limited,
        "refused": not limited and (was_refused or obeys_429),
        "azure": azure,
    }
    # No Kubernetes patch applies to another program that uses the SDK.
    if azure and any("k8s.io/" in function and "azure" in function for function in functions):
        tags |= {
            "azure-provider": True,
            "azure-attach": _blocks_attach(stall),
            "azure-scale-set": any("caleSet" in function for function in functions),
            "azure-sdk-sleep": any("go-autorest" in function for function in functions[:2]),
            "azure-addresses": any(function.endswith(").NodeAddresses") for function in functions),
        }
    return {tag for tag, applies in tags.items() if applies}
