"""A control plane host's clock differs from the others' by more than a second.

etcd's members compare clocks whenever they probe each other. Raft does not depend on the time, but
certificates and tokens do, and times in the logs of different hosts no longer line up, which
includes the times in every other finding here.

Evidence: `prober found high clock drift` or `the clock difference against peer`, repeated, and
larger than the probe's round trip. A report shows only that two clocks differ; a host is named when
it differs from two others. Also the alerts `NodeClockNotSynchronising` and `NodeClockSkewDetected`.

Look-alikes: a slow probe, since its round trip counts as drift. A single report, as after a
pause of the process or of its virtual machine.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.rulekit import Detection, Limits, Message, Missing, Row, Rule, Subject, Tables, bursts
from analyzer.signals.etcd.coverage import complete_logs, excerpts, log_gaps, usable_logs
from analyzer.signals.etcd.members import member_list
from analyzer.signals.etcd.metrics import firing
from analyzer.signals.etcd.peer_messages import ID

from .describe import WHY, describe

_ALERTS = ("NodeClockNotSynchronising", "NodeClockSkewDetected")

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
    if episodes := _episodes(tables, limits):
        yield describe(episodes, alerts, tables, limits)
    elif alerts:
        yield Detection(
            title="A node's clock is not kept in step",
            severity="medium",
            confidence="probable",
            subject=Subject("Node"),
            evidence=alerts,
            why=WHY,
            start=alerts[0].time,
            ongoing=True,
            facts={"drift_seconds": None, "nodes": []},
        )


def _episodes(tables: Tables, limits: Limits) -> Sequence[Row]:
    """Return an episode for each pair of members whose clocks differed, the largest drift first."""
    if tables[_DRIFT].is_empty():
        return []
    # The true round trip is up to a second more than its whole seconds.
    round_trip = (pl.col("rtt").cast(pl.Float64) + 1).fill_null(0)
    real = tables[_DRIFT].drop_nulls("peer").filter(pl.col("most") > round_trip)
    episodes = bursts(real, gap_seconds=limits["gap_seconds"], by=["stream", "peer"])
    ranked = episodes.sort("most", "path", "line", descending=[True, False, False]).to_dicts()
    in_excerpt = excerpts(tables, real)
    lasting = [episode for episode in ranked if episode["seconds"] >= limits["lasting"]]
    return lasting or [episode for episode in ranked if episode["stream"] in in_excerpt]


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    if member_list(tables).size == complete_logs(tables)["stream"].n_unique() == 1:
        yield Missing("etcd has one member, and so compares no clocks")
    else:
        yield usable_logs(tables)
        yield from map(Missing, log_gaps(tables))


RULE = Rule("clock-drift", detect, looks_at, reads=(_DRIFT, usable_logs))
