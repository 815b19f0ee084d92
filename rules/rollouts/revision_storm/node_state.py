"""Find out whether the nodes run their static pods after a revision storm."""

from dataclasses import dataclass

import polars as pl

from analyzer.rulekit import Evidence, Tables, cite
from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.rollouts import NODE_REVISIONS
from analyzer.signals.collection_time import newest

POD_AWAITED = Message(
    "static-pod-awaited",
    ("but has not made progress because waiting for static pod of revision",),
    fields={
        "target": r'"([^"]+)" is in transition',
        "revision": r"static pod of revision (\d+)",
        "found": r", found (\d+)",
    },
)

_MISSING_POD_REPORT = (
    r'namespace: \\*"openshift-(?<operand>[a-z-]+)\\*" for revision: (?<revision>\d+) '
    r'on node: \\*"(?<node>[^"\\]+)\\*" didn.t show up(?:, waited: (?<waited>[\w.]+))?'
)


@dataclass(frozen=True)
class NodeState:
    """What became of the static pods after a burst."""

    evidence: list[Evidence]
    is_pod_missing: bool
    has_converged: bool | None
    """Whether every node got to the storm's last revision; None if nothing says."""


def find_node_state(tables: Tables, steps: pl.DataFrame, burst: pl.DataFrame) -> NodeState:
    """Return the state of the nodes, given an operand's install steps and a burst's rows."""
    converged, state = _convergence(tables, steps, burst)
    missing = _cite_missing_pod(tables, burst)
    awaited = [] if converged or missing else _cite_awaited_pod(tables[POD_AWAITED], burst)
    return NodeState([*missing, *state, *awaited], bool(missing) and not converged, converged)


def _cite_missing_pod(tables: Tables, burst: pl.DataFrame) -> list[Evidence]:
    columns = ("path", "line", "text", "time", "message")
    reports = pl.concat(
        [
            tables[EVENTS].filter(reason="MissingStaticPod").select(columns),
            tables[CONDITIONS].filter(pl.col("type").str.ends_with("Degraded")).select(columns),
        ]
    )
    parts = pl.col("message").str.extract_groups(_MISSING_POD_REPORT).struct.unnest()
    ours = reports.with_columns(parts).filter(
        pl.col("operand").eq_missing(burst["operand"][0]), _is_in_burst(burst, pl.col("node"))
    )
    if ours.is_empty():
        return []
    row = ours.row(0, named=True)
    waited = f" in {row['waited']}" if row["waited"] else ""
    return [cite(row, "Effect", f"the pod of revision {row['revision']} never appeared{waited}")]


def _cite_awaited_pod(waits: pl.DataFrame, burst: pl.DataFrame) -> list[Evidence]:
    last = waits.filter(_is_in_burst(burst, pl.col("target"))).drop_nulls("found").tail(1)
    return [
        cite(row, "Effect", f"the kubelet still ran revision {row['found']}, not {row['revision']}")
        for row in last.rows(named=True)
    ]


def _is_in_burst(burst: pl.DataFrame, node: pl.Expr) -> pl.Expr:
    ours = pl.col("revision").is_in(burst["revision"].cast(pl.String).implode())
    return ours & node.eq_missing(burst["node"][0])


def _convergence(
    tables: Tables, steps: pl.DataFrame, burst: pl.DataFrame
) -> tuple[bool | None, list[Evidence]]:
    """Return whether every node reached the burst's last revision, and what shows it."""
    last = burst.row(-1, named=True)
    kind = (last["operand"] or "").replace("-", "")
    statuses = tables[NODE_REVISIONS].filter(pl.col("kind").str.to_lowercase() == kind)
    statuses = newest(statuses, "node").with_columns(pl.col("current").fill_null(0))
    if statuses.height:
        slowest = statuses.sort("current", "node").row(0, named=True)
        if slowest["current"] >= last["revision"]:
            note = f"all nodes have since reached revision {slowest['current']}"
            return True, [cite(slowest, "Since", note)]
        note = f"{slowest['node']} is still at revision {slowest['current']}"
        return False, [cite(slowest, "Since", note)]
    ready = steps.filter(pl.col("revision") >= last["revision"], step="current")
    if ready.is_empty() or set(steps["node"].drop_nulls()) - set(ready["node"]):
        return None, []
    note = f"every node that is named reached revision {last['revision']}"
    return True, [cite(ready.row(-1, named=True), "Since", note)]
