"""Find each loss of a leader lease, with the renewal error before it and what followed."""

from datetime import timedelta
from typing import Any

import polars as pl

from analyzer.rulekit import ACTIVITY, Limits, Message, Tables, bursts, kinds
from analyzer.signals.episodes import episodes, last_record
from analyzer.signals.hosts import hosts
from analyzer.signals.mentions import OPERATOR_STATUS, mentions
from analyzer.signals.objects import current
from analyzer.signals.time_axis import seconds_between

LOST = Message(
    "lease-lost",
    ("ailed to renew lease", "leaderelection lost", "leader election lost"),
    where=r'renew lease(?: \S+/\S+: |".*lock\W|\W+err\W)|election lost',
    unless=rf"{OPERATOR_STATUS}|Event\(v1\.ObjectReference",
    fields={
        "lease": r"renew lease (\S+/[^\s:]+):|lock\W{1,4}([\w.-]+/[\w.-]+)",
        "cancelled": "(context canceled)",
        # Some versions say `timed out waiting for the condition` even when they are told to stop.
        "timed_out": "renew lease.*(deadline exceeded)",
    },
)
RENEWAL_FAILED = Message(
    "lease-renewal-failed",
    (
        "error retrieving resource lock",
        "Error retrieving lease lock",
        "Failed to update lock",
        '"Failed to update lease',
    ),
    # A kubelet's heartbeat is also a lease, but has no lock.
    where=r"\block\b|optimistically",
    unless=rf"{OPERATOR_STATUS}|context canceled",
    fields={
        "error": r"(connection refused|etcdserver: [a-z :]*[a-z]|too many requests|x509"
        r"|Unauthorized|forbidden|client connection lost|i/o timeout|no route to host"
        r"|deadline exceeded|Client\.Timeout|time allotted)",
        "refused_by": r"dial tcp \[?([\w.:]+?)\]?:\d+: \w+: connection refused",
    },
)
ACQUIRED = Message(
    "lease-acquired",
    ("uccessfully acquired lease",),
    fields={"lease": r"acquired lease ([\w.-]+/[\w.-]+)|lock\W{1,4}([\w.-]+/[\w.-]+)"},
)
STOPPING = Message(
    "told-to-stop", ("Received SIGTERM or SIGINT", "Requested to terminate", "Received signal to")
)

# The renewal that is cut off by the deadline logs its error just after the loss.
_LATE_ERROR = timedelta(seconds=1)
_BY_STREAM: dict[str, Any] = {"by": "stream", "check_sortedness": False}


def find_losses(tables: Tables, limits: Limits) -> pl.DataFrame:
    """Return one row per exit that was not asked for, with these columns added.

    `failure`, `failing_since` and `error` describe the renewal errors before it. `is_local` is true
    if the API server of its own node refused them. `acquired` is when it became the leader, and
    `is_recovered` is true if the lease has had a leader for a while since. `listed` is its Lease
    object. `lacks_context` is true if the log begins too late to show a renewal error or a signal
    to stop.
    """
    records = mentions(tables, LOST)
    if records.is_empty():
        return records
    # A program can log its exit in a second format, which has no process id.
    records = records.with_columns(pl.col("pid").forward_fill().backward_fill().over("stream"))
    exits = episodes(tables, records, gap_seconds=limits["exit_seconds"], by=["stream", "pid"])
    exit_takes = timedelta(seconds=limits["exit_seconds"])
    stops = tables[STOPPING].select("stream", stopped="time").drop_nulls().sort("stopped")
    starts = tables[ACTIVITY].group_by("stream").agg(log_start=pl.col("time").min())
    is_logged_before = (pl.col("time") - pl.col("log_start") > exit_takes).fill_null(False)
    losses = (
        exits.filter(pl.col("cancelled").is_null())
        .sort("last_time", "path", "line")
        .join_asof(stops, left_on="last_time", right_on="stopped", **_BY_STREAM)
        .filter((pl.col("stopped") < pl.col("time") - exit_takes).fill_null(True))
        .join(starts, on="stream", how="left", maintain_order="left")
        .with_columns(lacks_context=(pl.col("found_in") == "log") & ~is_logged_before)
    )
    losses = _with_leadership(_with_failures(losses, tables, limits), tables, limits)
    return losses.drop("final", "streams", "nodes", "seconds", "ongoing").with_columns(
        last_time="time", count=pl.lit(1, pl.Int64)
    )


def _with_failures(losses: pl.DataFrame, tables: Tables, limits: Limits) -> pl.DataFrame:
    failures = (
        bursts(tables[RENEWAL_FAILED], gap_seconds=limits["retry_seconds"], by=["stream"])
        .sort("time")
        .select(
            *("stream", "error", "refused_by"),
            failing_since="time",
            failing_until="last_time",
            failure=pl.struct("path", "line", "text", "context", "time"),
        )
    )
    retry = timedelta(seconds=limits["retry_seconds"])
    is_recent = pl.col("failing_until") >= pl.col("time") - retry
    server, node = (hosts(tables).column(pl.col(name)) for name in ("refused_by", "node"))
    is_local = pl.col("refused_by").is_in(["127.0.0.1", "::1"]) | (server == node)
    return (
        losses.with_columns(until=pl.col("last_time") + _LATE_ERROR)
        .join_asof(failures, left_on="until", right_on="failing_since", **_BY_STREAM)
        .with_columns(pl.when(is_recent).then(pl.col("failure", "error", "failing_since")))
        .with_columns(
            error=pl.coalesce("error", "timed_out"),
            is_local=(is_recent & is_local).fill_null(False),
        )
    )


def _with_leadership(losses: pl.DataFrame, tables: Tables, limits: Limits) -> pl.DataFrame:
    acquired = tables[ACQUIRED].drop_nulls("time").sort("time")
    leaders = acquired.group_by("lease").agg(last_acquired=pl.col("last_time").max())
    held = pl.lit(last_record(tables), acquired["time"].dtype) - pl.col("last_acquired")
    is_recovered = (pl.col("last_acquired") > pl.col("time")) & (
        held >= timedelta(seconds=limits["together_seconds"])
    )
    listed = pl.col("listed").struct
    held_since = pl.max_horizontal(listed["acquired"], "time")
    is_held = (listed["holder"] != "") & (
        seconds_between(held_since, listed["renewed"]) >= limits["together_seconds"]
    )
    return (
        losses.sort("time", maintain_order=True)
        .join_asof(
            acquired.select("stream", acquired="time"),
            left_on="time",
            right_on="acquired",
            **_BY_STREAM,
        )
        .join(leaders, on="lease", how="left", maintain_order="left")
        .join(_listed_leases(tables), on="lease", how="left", maintain_order="left")
        .with_columns(is_recovered=(is_recovered | is_held).fill_null(False))
    )


def _listed_leases(tables: Tables) -> pl.DataFrame:
    """Return each listed Lease as `listed`, under the name that client-go logs."""
    return current(tables, kinds.LEASES).select(
        lease=pl.concat_str("namespace", "name", separator="/"),
        listed=pl.struct("path", "line", "text", "holder", "acquired", "renewed", "transitions"),
    )
