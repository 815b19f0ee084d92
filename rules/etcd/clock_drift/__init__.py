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

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Message, Missing, Row, Rule, Tables, bursts
from analyzer.signals.etcd.coverage import log_gaps, usable_activity
from analyzer.signals.etcd.logs import complete_logs, excerpts
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.metrics import firing
from analyzer.signals.etcd.peer_messages import ID

from .describe import describe_alerts, describe_drift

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


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    alerts = firing(tables, *_ALERTS)
    if episodes := _episodes(tables, limits):
        return [describe_drift(episodes, alerts, tables, limits)]
    return [describe_alerts(alerts)] if alerts else []


def _episodes(tables: Tables, limits: Limits) -> list[Row]:
    """Return an episode for each pair of members whose clocks differed, the largest drift first."""
    # The true round trip is up to a second more than its whole seconds.
    round_trip = (pl.col("rtt").cast(pl.Float64) + 1).fill_null(0)
    records = tables.where(_DRIFT, pl.col("peer").is_not_null(), pl.col("most") > round_trip)
    found = bursts(records, gap_seconds=limits["gap_seconds"], by=["stream", "peer"]).to_dicts()
    found.sort(key=lambda episode: (-episode["most"], episode["path"], episode["line"] or 0))
    in_excerpt = excerpts(tables, records)
    lasting: list[Row] = [each for each in found if each["seconds"] >= limits["lasting"]]
    return lasting or [each for each in found if each["stream"] in in_excerpt]


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    if member_list(tables).size == len(complete_logs(tables)) == 1:
        yield Missing("etcd has one member, and so compares no clocks")
    else:
        yield usable_activity(tables)
        yield from map(Missing, log_gaps(tables))


RULE = Rule("clock-drift", detect, looks_at, reads=(_DRIFT, usable_activity))
