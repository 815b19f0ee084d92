"""Report a throttled lock from an Azure kubelet's log, where there is no dump."""

from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.rulekit import (
    Detection,
    Evidence,
    FixStatus,
    Lanes,
    Limits,
    Message,
    Span,
    Subject,
    Tables,
    cite,
    counted,
    span,
)
from analyzer.signals.locks.stall_causes import REFUSALS
from analyzer.signals.mentions import mentions

from .log_gaps import ASKS_AZURE_FOR_LUN, MOUNT_TIMEOUTS, Gap, address_gaps

# After these fixes a kubelet's WaitForAttach no longer asks Azure for the disk's LUN.
UNFIXED: dict[str, FixStatus] = {"bugzilla-1696901": "missing", "kubernetes-pr-70002": "missing"}
_TAGS = frozenset({"kubelet", "azure", "azure-provider", "azure-attach", "azure-addresses"})
_MOST_LANES = 20


def detection_from_logs(gaps: Sequence[Gap], tables: Tables, limits: Limits) -> Detection:
    """Return one detection for all silent attaches, about the one with the best evidence."""
    refreshes = address_gaps(tables, limits["attach_silence"])
    gap = max(gaps, key=lambda gap: holder_gap(gap, refreshes) is not None)
    holder, node = holder_gap(gap, refreshes), gap.node
    nodes = sorted({each.node for each in gaps if each.node})
    refused = _during(gap, tables, REFUSALS).filter(pl.col("azure").is_not_null())
    return Detection(
        title=f"Disk attach hung for {span(gap.seconds)}, as it does behind a throttled Azure call",
        why="The kubelet asks Azure for the disk's LUN under a cache lock, which a throttled call "
        "can hold. Only a goroutine dump shows the holder.",
        severity="high" if holder else "medium",
        confidence="probable" if holder else "possible",
        subject=Subject("Lock", "azure.timedCache mutex", node=node),
        evidence=[*log_evidence(gap, holder, tables), *refusal_evidence(refused)],
        start=gap.start,
        end=gap.end,
        ongoing=gap.is_open,
        facts={
            "holder": None,
            "root": None,
            "candidates": [],
            "nodes": nodes,
            "waiters": sum(
                each.node == node and each.overlaps(gap.start, gap.end) for each in gaps
            ),
            "duration_seconds": round(gap.seconds),
            "volume": gap.begun["volume"],
            "refusals": int(refused["count"].sum()),
        },
        tags=_TAGS | {"refused"} if len(refused) else _TAGS,
        fix_evidence=UNFIXED if _asked_azure(gap, tables) else {},
        hosts=nodes,
        picture=_lanes(gaps, holder),
    )


def holder_gap(gap: Gap, refreshes: Sequence[Gap]) -> Gap | None:
    """Return the address refresh that was running in the same kubelet when the attach began."""
    for other in refreshes:
        same = all(other.begun[column] == gap.begun[column] for column in ("stream", "pid"))
        if same and other.overlaps(gap.start, gap.start):
            return other
    return None


def _asked_azure(gap: Gap, tables: Tables) -> bool:
    return not tables[ASKS_AZURE_FOR_LUN].filter(pl.col("stream") == gap.begun["stream"]).is_empty()


def log_evidence(gap: Gap, holder: Gap | None, tables: Tables) -> Iterator[Evidence]:
    """Cite a silent attach, the address refresh before it, its end and its mount timeouts."""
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
        node.is_null() | node.eq_missing(pl.lit(gap.node, pl.String)),
    )


def refusal_evidence(refused: pl.DataFrame) -> Iterator[Evidence]:
    """Cite the first of the 429 responses, if there are any."""
    if not refused.is_empty():
        note = f"answered 429 {counted(int(refused['count'].sum()), 'time')} in that period"
        yield cite(refused.row(0, named=True), "Cause", note)


def _lanes(gaps: Sequence[Gap], holder: Gap | None) -> Lanes:
    def bar(gap: Gap, lane: str, legend: str) -> Span:
        return Span(lane, gap.start, gap.end, legend, "busy" if gap is holder else "waiting")

    spans = [
        bar(gap, gap.begun["volume"] or "volume", "WaitForAttach") for gap in gaps[:_MOST_LANES]
    ]
    return Lanes((*([bar(holder, "node addresses", "Azure call")] if holder else ()), *spans))
