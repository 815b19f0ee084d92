"""Find signs of a stall in `ss` and `netstat`: data that the peer does not acknowledge."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from analyzer.rulekit import Limits, Row, Tables, cite, span
from analyzer.schema.inputs import FILES
from analyzer.schema.probes import SOCKETS
from analyzer.signals.hosts import hosts

from ..sign import KUBELET, Connection, Sign, Weight
from ..tcp import ETCD_PORTS, retransmitting_seconds

_API_PORTS, _HTTPS_PORT = (6443, 8443), 443
_FIRST_EPHEMERAL_PORT = 32768
_KUBELET_PROCESSES = ("kubelet", "hyperkube", "openshift")
# Timers fire late, and a slow path starts from a longer wait than the least.
_TIMER_SLACK = 1.15


def socket_signs(tables: Tables, limits: Limits) -> Iterator[Sign]:
    if tables.are_empty(SOCKETS):
        return
    for socket in _unacknowledged(tables).iter_rows(named=True):
        seconds = _waited_seconds(socket)
        # A listing with no timers shows no length, but two show that the queue does not drain.
        is_stuck = socket["listings"] > 1 if seconds is None else seconds >= limits["stall_seconds"]
        if is_stuck:
            yield _sign(socket, seconds, tables)


def _unacknowledged(tables: Tables) -> pl.DataFrame:
    """Return the client socket that has retransmitted most, for each file and peer."""
    peer = ["peer_address", "peer_port"]
    is_server_end = (pl.col("local_port") < _FIRST_EPHEMERAL_PORT) & (
        pl.col("peer_port") >= _FIRST_EPHEMERAL_PORT
    )
    has_lost_route = (pl.col("state") == "SYN_SENT").any().over("path", *peer)
    # The timer `persist` means that the peer answers, but has no room.
    is_retransmitting = (pl.col("send_queue") > 0) & (pl.col("timer").fill_null("on") == "on")
    return (
        tables[SOCKETS]
        .filter(
            is_retransmitting & ~is_server_end & ~has_lost_route,
            ~pl.col("peer_port").is_in(ETCD_PORTS),
            state="ESTABLISHED",
        )
        .with_columns(
            tries=pl.max_horizontal("backoff", "retransmits"),
            listings=pl.len().over("local_address", "local_port", *peer),
        )
        .sort("tries", "silent_seconds", "send_queue", "path", "line")
        .unique(["path", *peer], keep="last", maintain_order=True)
        .join(tables[FILES].select("path", "node", time="taken_at"), on="path", how="left")
        .sort("path", "line")
    )


def _waited_seconds(socket: Row) -> float | None:
    """Return how long the data has waited. The back-off bounds it: the peer may have been idle."""
    tries, silence = socket["tries"], socket["silent_seconds"]
    if tries is None:
        return None
    if silence is None:
        return retransmitting_seconds(tries)
    return float(min(silence, retransmitting_seconds(tries + 1) * _TIMER_SLACK))


def _sign(socket: Row, seconds: float | None, tables: Tables) -> Sign:
    connection, seen = _connection(socket, tables), socket["time"]
    may_be_api = socket["peer_port"] in (*_API_PORTS, _HTTPS_PORT)
    if seconds is None:
        note = f"data for {connection.server} still unsent in {socket['listings']} listings"
        weight = Weight.HINT if may_be_api else Weight.CONTEXT
    else:
        note = f"{connection.server} has not acknowledged for {span(seconds)}"
        note += f"; retry {socket['tries']}"
        weight = Weight.PROOF if may_be_api else Weight.HINT
    return Sign(
        kind="socket",
        weight=weight,
        connection=connection,
        evidence=(cite(socket, "Socket", note),),
        start=seen - timedelta(seconds=seconds) if seen and seconds else None,
        end=seen,
        seconds=seconds,
        ongoing=True,
    )


def _connection(socket: Row, tables: Tables) -> Connection:
    address, port = socket["local_address"], socket["peer_port"]
    if socket["process"] in _KUBELET_PROCESSES:
        client = KUBELET if port in (*_API_PORTS, _HTTPS_PORT) else None
    else:
        # The name keeps another program's socket apart from the node's heartbeats.
        client = None if port in _API_PORTS else socket["process"]
    owner = hosts(tables).name(address)
    return Connection(
        client=client,
        node=owner if owner != address else socket["node"] and hosts(tables).name(socket["node"]),
        address=address,
        server=f"{socket['peer_address']}:{port}",
        to_api=port in _API_PORTS or None,  # An API server can be given any other port too.
    )
