"""Find the members that their peers could not reach."""

import re
from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.peer_messages import NO_ABSENCE, PEER_BACK, PEER_TROUBLE, SILENT
from analyzer.signals.etcd.reports.report import UnreachableReport, manner_of
from analyzer.tables import Tables

# Peers probe every 5 s, and the last probe to fail is logged after the member has returned.
_PROBE_LAG = timedelta(seconds=15)
# A peer logs a timeout this long after it last heard from the member.
_PEER_TIMEOUT = timedelta(seconds=5)
# Peers replace their connections when they meet again, and log that as a loss and a return.
_RECONNECT = timedelta(seconds=2)
# Old versions say nothing more until TCP gives up on their probe, which takes 16 minutes.
_SAME_ABSENCE = timedelta(minutes=30)


def from_peers(tables: Tables) -> Iterator[UnreachableReport]:
    """Yield a report for each time that a member missed a peer."""
    if tables.are_empty(PEER_TROUBLE):
        return
    for episode in _episodes(tables[PEER_TROUBLE], tables[PEER_BACK]).iter_rows(named=True):
        manner, returned = manner_of(episode["cause"]), episode["returned"]
        if returned and returned["time"] - episode["last_time"] > _SAME_ABSENCE:
            returned = None
        reconnected = returned and returned["time"] - episode["time"] < _RECONNECT
        if reconnected or re.search(NO_ABSENCE, episode["cause"] or ""):
            continue
        timed_out = episode["from_onset"] and episode["cause"] == "i/o timeout"
        yield UnreachableReport(
            Member(address=episode["address"], id=episode["peer"]),
            "peer",
            "frozen" if episode["frozen"] and manner != "stopped" else manner,
            episode,
            episode["time"] - _PEER_TIMEOUT if timed_out else episode["time"],
            returned["time"] if returned else episode["last_time"],
            episode["from_onset"],
            returned,
        )


def _episodes(trouble: pl.DataFrame, returns: pl.DataFrame) -> pl.DataFrame:
    """Return one row for all that a member logged about a peer up to that peer's next return."""
    is_probe, cause = pl.col("probe").is_not_null(), pl.col("cause")
    tried = pl.col("time") - pl.when(is_probe).then(_PROBE_LAG).otherwise(timedelta())
    returned = pl.struct("path", "line", "text", "time")
    pause = pl.col("time") - pl.col("last_time").shift()
    episode = (pause > _SAME_ABSENCE).fill_null(False).cum_sum().over("stream", "peer", "back")
    # Not `arg_max`, which gives the last row when all of them have a cause.
    first_cause = cause.is_not_null().arg_true().first().fill_null(0)
    unanswered = pl.col("count").filter(is_probe & cause.str.contains("imeout")).sum()
    return (
        trouble.lazy()
        .drop_nulls(["time", "peer"])
        # A stream that is merely closed has usually been replaced by a new one.
        .filter(pl.col("one_stream").is_null() | cause.str.contains(SILENT))
        .with_columns(tried=tried)
        .sort("tried")
        .join_asof(
            returns.lazy()
            .drop_nulls("time")
            .select("stream", "peer", back="time", returned=returned),
            left_on="tried",
            right_on="back",
            by=["stream", "peer"],
            strategy="forward",
            check_sortedness=False,
        )
        .sort("time", "path", "line")
        .with_columns(episode=episode)
        .group_by("stream", "peer", "back", "episode", maintain_order=True)
        .agg(
            pl.col("path", "line", "text", "context", "node", "cause").get(first_cause),
            pl.col("time", "returned").first(),
            pl.max("last_time"),
            pl.col("address").drop_nulls().first(),
            from_onset=~is_probe.first(),
            frozen=(unanswered > 1) & pl.col("dialling").is_null().all(),
        )
        .collect(engine="in-memory")
    )
