"""Find signs of a stall in `ss` and `netstat`: data that the peer does not acknowledge."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import Limits, Row, Tables, cite, span
from analyzer.schema.inputs import FILES
from analyzer.schema.probes import SOCKETS
from analyzer.signals.hosts import hosts

from .sign import HEARTBEAT, Sign, Weight
from .tcp import API_PORTS, ETCD_PORTS, retransmitting_seconds

# Linux gives clients their ports from here up.
_FIRST_EPHEMERAL_PORT = 32768
# Timers fire late, and a slow path starts from a longer wait than the least.
_TIMER_SLACK = 1.15


def socket_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    sockets = tables[SOCKETS]
    if sockets.is_empty():
        return
    to_peer = ["path", "peer_address", "peer_port"]
    established = pl.col("state") == "ESTABLISHED"
    serving = (pl.col("local_port") < _FIRST_EPHEMERAL_PORT) & (
        pl.col("peer_port") >= _FIRST_EPHEMERAL_PORT
    )
    same = ["local_address", "local_port", "peer_address", "peer_port"]
    unanswered = (
        sockets.with_columns(no_route=(pl.col("state") == "SYN_SENT").any().over(to_peer))
        .filter(
            established & ~serving & ~pl.col("no_route"),
            pl.col("send_queue") > 0,
            # `persist` means that the peer answers, but has no room.
            pl.col("timer").fill_null("on") == "on",
            ~pl.col("peer_port").is_in(ETCD_PORTS),
        )
        .with_columns(
            tries=pl.max_horizontal("backoff", "retransmits"), listings=pl.len().over(same)
        )
        .sort("tries", "silent_seconds", "send_queue", "path", "line", nulls_last=False)
        .unique(to_peer, keep="last", maintain_order=True)
        .join(tables[FILES].select("path", "node", time="taken_at"), on="path", how="left")
        .sort("path", "line")
    )
    for row in unanswered.iter_rows(named=True):
        seconds = _unanswered_seconds(row)
        if row["listings"] > 1 if seconds is None else seconds >= limits["stall_seconds"]:
            yield _socket_sign(row, seconds, tables)


def _unanswered_seconds(row: Row) -> float | None:
    """Return how long the data has waited. The back-off bounds it: the peer may have been idle."""
    if row["tries"] is None:
        return None
    if row["silent_seconds"] is None:
        return retransmitting_seconds(row["tries"])
    return float(
        min(row["silent_seconds"], retransmitting_seconds(row["tries"] + 1) * _TIMER_SLACK)
    )


def _socket_sign(row: Row, seconds: float | None, tables: Tables) -> Sign:
    server = f"{row['peer_address']}:{row['peer_port']}"
    is_kubelet = row["process"] in ("kubelet", "hyperkube", "openshift")
    to_api = row["peer_port"] in API_PORTS
    # Port 443 serves everything, and an API server can be given any port.
    only_api = to_api and row["peer_port"] != 443
    # With its program's name, another program's socket is not taken for the node's heartbeats.
    other_program = None if is_kubelet or only_api else row["process"]
    if seconds is None:
        note = f"data for {server} still unsent in {row['listings']} listings"
        weight = Weight.HINT if to_api else Weight.CONTEXT
    else:
        note = f"{server} has not acknowledged for {span(seconds)}; retry {row['tries']}"
        weight = Weight.PROOF if to_api else Weight.HINT
    file_node = row["node"] and hosts(tables).name(row["node"])
    owner = hosts(tables).name(row["local_address"])
    return Sign(
        kind="socket",
        weight=weight,
        evidence=(cite(row, "Socket", note),),
        node=file_node if owner == row["local_address"] else owner,
        address=row["local_address"],
        client=HEARTBEAT if is_kubelet and to_api else other_program,
        server=server,
        to_api=only_api or None,
        start=row["time"] - timedelta(seconds=seconds) if row["time"] and seconds else None,
        end=row["time"],
        seconds=seconds,
        ongoing=True,
    )
