"""Find signs of a stall as the cluster saw it: NotReady periods, and gaps in the audit log.

Either is a hint only if it is as long as the node's kernel retransmits.
"""

from collections.abc import Iterator

from analyzer.rulekit import Limits, Row, Tables, cite, span
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.evidence import cite_outage
from analyzer.signals.nodes.heartbeats import heartbeat_gaps

from ..sign import KUBELET, Connection, Sign, Weight
from ..tcp import tcp_timeout


def outage_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    for outage in node_outages(tables).iter_rows(named=True):
        if outage["status"] == "False":  # The kubelet reported this itself, so it was connected.
            continue
        yield Sign(
            kind="not-ready",
            weight=Weight.HINT if _ended_with_tcp(outage, tables, limits) else Weight.CONTEXT,
            connection=Connection(client=KUBELET, node=outage["node"], to_api=True),
            evidence=cite_outage(outage),
            start=outage["start"],
            end=outage["end"],
            seconds=outage["duration_seconds"],
            ongoing=outage["ongoing"],
            restarted=bool(outage["restart"]),
        )


def _ended_with_tcp(outage: Row, tables: Tables, limits: Limits) -> bool:
    """Return True if the node came back by itself, at the time when TCP would give up."""
    seconds, rounding = outage["duration_seconds"], outage["rounding_seconds"]
    has_recovered = outage["ended_by"] == "recovery" and not outage["restart"]
    if not (has_recovered and seconds and rounding <= limits["late_seconds"]):
        return False
    silence = seconds + limits["grace_seconds"]
    return tcp_timeout(tables, outage["node"]).matches(silence, limits, rounding)


def audit_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    for gap in heartbeat_gaps(tables):
        node, seconds, restarted = gap["node"], gap["seconds"], gap["restart"] is not None
        if seconds < limits["stall_seconds"]:
            continue
        is_hint = not restarted and tcp_timeout(tables, node).matches(seconds, limits)
        yield Sign(
            kind="audit-gap",
            weight=Weight.HINT if is_hint else Weight.CONTEXT,
            connection=Connection(client=KUBELET, node=node, address=gap["address"], to_api=True),
            evidence=(
                cite(gap, "Audit", f"no heartbeat reached the API for the next {span(seconds)}"),
                cite(gap["resumed"], "Audit", "the next heartbeat to arrive"),
            ),
            start=gap["time"],
            end=gap["last_time"],
            seconds=seconds,
            ongoing=False,
            restarted=restarted,
        )
