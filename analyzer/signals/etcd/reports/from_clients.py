"""Find the members that clients could not reach, in their logs and in listings of sockets."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.probes import SOCKETS
from analyzer.schema.table import Row
from analyzer.signals.episodes import bursts
from analyzer.signals.etcd.failed_calls import QUOTES_AN_OLD_ERROR
from analyzer.signals.etcd.members import LOOPBACK, Member, is_loopback
from analyzer.signals.etcd.peer_messages import HOST, SILENT, STOPPED
from analyzer.signals.etcd.reports.report import UnreachableReport, manner_of
from analyzer.tables import Tables

_CLIENT_PORTS = (2379, 4001)
# gRPC backs off for up to 120 s between dials.
_RETRY_GAP_SECONDS = 150
# Three retransmissions take over a second, which a live host on a LAN never needs.
_RETRANSMITS = 3

CLIENT_TROUBLE = Message(
    "etcd-client-trouble",
    tuple(
        f"{port}: {error}"
        for port in _CLIENT_PORTS
        for error in (
            "i/o timeout",
            "connect: ",
            "getsockopt: ",
            "read: connection t",
            "write: connection t",
        )
    ),
    unless=QUOTES_AN_OLD_ERROR,
    fields={
        "address": rf"(?:dial tcp |->){HOST}:(?:\d?2379|4001): (?:\w+: )?(?:{SILENT}|{STOPPED})",
        "cause": rf"(?:2379|4001): (?:\w+: )?({SILENT}|{STOPPED})",
    },
)


def from_client_logs(tables: Tables) -> Iterator[UnreachableReport]:
    """Yield a report for each episode of one client's errors with one address."""
    # Beside other endpoints, a loopback address is a second name for one of them.
    is_local = pl.col("address").str.contains(LOOPBACK)
    is_api_server = pl.col("component").fill_null("kube-apiserver") == "kube-apiserver"
    is_member = ~is_local | (is_api_server & is_local.all())
    failures = tables.where(CLIENT_TROUBLE, pl.col("address").is_not_null() & is_member)
    episodes = bursts(failures, gap_seconds=_RETRY_GAP_SECONDS, by=["stream", "address"])
    for episode in episodes.iter_rows(named=True):
        is_on_host = episode["node"] and is_loopback(episode["address"])
        member = Member(name=episode["node"]) if is_on_host else Member(address=episode["address"])
        manner = manner_of(episode["cause"])
        yield UnreachableReport(
            member, "client", manner, episode, episode["time"], episode["last_time"]
        )


def from_sockets(tables: Tables) -> Iterator[UnreachableReport]:
    """Yield a report for each listing and address whose sockets get no acknowledgement."""
    is_open = pl.col("state").is_in(["ESTABLISHED", "SYN_SENT"])
    to_etcd = tables.where(SOCKETS, pl.col("peer_port").is_in(_CLIENT_PORTS), is_open)
    peers: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for socket in to_etcd.iter_rows(named=True):
        peers[socket["path"], socket["peer_address"]].append(socket)
    for (_, address), sockets in peers.items():
        if stuck := _unacknowledged(sockets):
            row = {**max(stuck, key=_is_retrying), "count": len(stuck)}
            yield UnreachableReport(Member(address=address), "socket", "silent", row)


def _unacknowledged(sockets: list[Row]) -> list[Row]:
    """Return the sockets that are stuck. A few always have data in flight, but not for long."""
    waiting = [each for each in sockets if each["send_queue"] or each["state"] == "SYN_SENT"]
    is_stuck = any(map(_is_retrying, waiting)) or len(waiting) == len(sockets) > 1
    return waiting if is_stuck else []


def _is_retrying(socket: Row) -> bool:
    return max(socket["retransmits"] or 0, socket["backoff"] or 0) >= _RETRANSMITS
