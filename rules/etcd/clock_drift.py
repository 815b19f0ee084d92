"""A control plane host's clock differs from the others' by more than a second.

etcd's members compare clocks whenever they probe each other. Raft does not depend on the time, but
certificates and tokens do, and times in the logs of different hosts no longer line up, which
includes the times in every other finding here.

Evidence: `prober found high clock drift` or `the clock difference against peer`, repeated, and
larger than the probe's round trip. A report shows only that two clocks differ; a host is named when
it differs from two others. Also the alerts `NodeClockNotSynchronising` and `NodeClockSkewDetected`.

Look-alikes: a slow probe, since the time on the wire counts as drift. A single report, as after a
pause of the process or of its virtual machine.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.rulekit import (
    Confidence,
    Curves,
    Detection,
    Evidence,
    Limits,
    Missing,
    Point,
    Rule,
    Subject,
    Tables,
    cite,
    listed,
    span,
)
from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.coverage import (
    complete_logs,
    excerpts,
    is_ongoing,
    log_gaps,
    usable_logs,
    writer,
)
from analyzer.signals.etcd.members import Member, member_list
from analyzer.signals.etcd.metrics import firing
from analyzer.signals.etcd.peer_messages import ID

_ALERTS = ("NodeClockNotSynchronising", "NodeClockSkewDetected")
# The warning repeats every 30 s.
_GAP_SECONDS = 120
_WHY = (
    "Certificates and tokens can seem not yet valid, and times in different hosts' logs disagree."
)

_DRIFT = Message(
    "etcd-clock-drift",
    ("the clock difference against peer", "prober found high clock drift"),
    fields={
        "peer": rf'against peer {ID}|"remote-peer-id":"{ID}"',
        # Whole seconds are enough to compare with the drift, and keep the cardinality low.
        "rtt": r'"rtt":"(\d+)(?:\.\d+)?s"',
    },
    value=r'too high \[([\w.µ]+) >|"clock-drift":"([\w.µ]+)"',
)


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    alerts = firing(tables, *_ALERTS)
    if runs := _lasting(tables, limits):
        yield _measured(runs, alerts, tables, limits)
    elif alerts:
        yield Detection(
            title="A node's clock is not kept in step",
            severity="medium",
            confidence="probable",
            subject=Subject("Node"),
            evidence=alerts,
            why=_WHY,
            start=alerts[0].time,
            ongoing=True,
            facts={"drift_seconds": None, "nodes": []},
        )


def _lasting(tables: Tables, limits: Limits) -> Sequence[Row]:
    if tables[_DRIFT].is_empty():
        return []
    # The true round trip is up to a second more than its whole seconds.
    on_the_wire = (pl.col("rtt").cast(pl.Float64) + 1).fill_null(0)
    real = tables[_DRIFT].drop_nulls("peer").filter(pl.col("most") > on_the_wire)
    runs = bursts(real, gap_seconds=_GAP_SECONDS, by=["stream", "peer"])
    ranked = runs.sort("most", "path", "line", descending=[True, False, False]).to_dicts()
    in_excerpt = excerpts(tables, real)
    lasting = [run for run in ranked if run["seconds"] >= limits["lasting"]]
    return lasting or [run for run in ranked if run["stream"] in in_excerpt]


def _measured(
    runs: Sequence[Row], alerts: list[Evidence], tables: Tables, limits: Limits
) -> Detection:
    pairs = [
        (writer(tables, run), member_list(tables).find(Member(id=run["peer"]))) for run in runs
    ]
    names = sorted({member.label for pair in pairs for member in pair})
    culprit, drift = _odd_one_out(pairs), runs[0]["most"]
    end = max(run["last_time"] for run in runs)
    who = (
        f"The clock of {culprit.label} is off"
        if culprit
        else f"The clocks of {listed(names)} differ"
    )
    measured = [
        cite(run, "Drift", f"{ours.label} and {theirs.label}: up to {span(run['most'])} apart")
        for run, (ours, theirs) in zip(runs, pairs, strict=True)
    ]
    confidence: Confidence = "confirmed" if len(runs) > 1 or alerts else "probable"
    if not alerts and runs[0]["seconds"] < limits["lasting"]:
        confidence = "possible"
    return Detection(
        title=f"{who} by up to {span(drift)}",
        severity="high" if drift >= limits["severe"] else "medium",
        confidence=confidence,
        subject=Subject("Node", culprit.label, node=culprit.name) if culprit else Subject("Node"),
        evidence=[*measured[:4], *alerts],
        why=_WHY,
        start=min(run["time"] for run in runs),
        end=end,
        ongoing=is_ongoing(tables, [run["stream"] for run in runs], end),
        facts={"drift_seconds": round(drift, 3), "nodes": [culprit.label] if culprit else names},
        hosts=culprit.aliases if culprit else names,
        picture=Curves(
            tuple(
                Point(f"{ours.label} to {theirs.label}", run[edge], run["most"])
                for run, (ours, theirs) in zip(runs, pairs, strict=True)
                for edge in ("time", "last_time")
            ),
            "largest difference (s)",
            limit=(1.0, "etcd warns"),
        ),
    )


def _odd_one_out(pairs: Sequence[tuple[Member, Member]]) -> Member | None:
    """The member that is in every pair, if there are at least two different pairs."""
    if any(ours.id is None for ours, _ in pairs):
        # Unknown writers cannot be matched with ids, but two of them can agree on a peer.
        peers = {theirs for _, theirs in pairs}
        writers = {ours for ours, _ in pairs}
        if len(peers) == 1 and len(writers) > 1:
            return peers.pop()
        return writers.pop() if len(writers) == 1 and len(peers) > 1 else None
    distinct = {frozenset(pair) for pair in pairs}
    member, count = Counter(each for pair in distinct for each in pair).most_common(1)[0]
    return member if count == len(distinct) > 1 else None


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    if member_list(tables).size == complete_logs(tables)["stream"].n_unique() == 1:
        yield Missing("etcd has one member, and so compares no clocks")
    else:
        yield usable_logs(tables)
        yield from map(Missing, log_gaps(tables))


RULE = Rule("clock-drift", detect, looks_at, reads=(_DRIFT, usable_logs))
