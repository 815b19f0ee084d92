"""Collect each source's reports that a member does not answer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, TypeAlias

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.objects import CONDITIONS, EVENTS
from analyzer.schema.probes import ETCD_MEMBERS, SOCKETS
from analyzer.schema.table import Row
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.members import LOOPBACK, Member, MemberList, member_list
from analyzer.signals.etcd.outages import QUOTES_AN_OLD_ERROR
from analyzer.signals.etcd.peer_messages import (
    HOST,
    NO_ABSENCE,
    PEER_BACK,
    PEER_TROUBLE,
    SILENT,
    STOPPED,
    UNRESOLVED,
)
from analyzer.tables import Tables, signal

Source: TypeAlias = Literal["peer", "client", "operator", "etcdctl", "socket"]
Manner: TypeAlias = Literal["silent", "frozen", "stopped", "unresolved", "unknown"]
"""`silent`: no packet comes back. `frozen`: its kernel answers and etcd does not. `stopped`: its
host closed or refused the connection, which is all that a client needs to move on.
`unresolved`: the DNS lookup of its name failed."""

_CLIENT_PORTS = (2379, 4001)
# The operator's name for a member that was added and has not yet started.
_NOT_STARTED = "NAME-PENDING"
_UNHEALTHY = r", ([\w.-]+) is unhealthy"
# Peers probe every 5 s, and the last probe to fail is logged after the member has returned.
_PROBE_LAG = timedelta(seconds=15)
# A peer logs a timeout this long after it last heard from the member.
_PEER_TIMEOUT = timedelta(seconds=5)
# Peers replace their connections when they meet again, and log that as a loss and a return.
_RECONNECT = timedelta(seconds=2)
# Old versions say nothing more until TCP gives up on their probe, which takes 16 minutes.
_SAME_ABSENCE = timedelta(minutes=30)
# gRPC backs off for up to 120 s between dials, and the operator checks once a minute or so.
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
OPERATOR_REPORT = Message(
    "etcd-operator-report",
    (
        "health check for member (",
        "Unhealthy etcd member found: ",
        "UnhealthyEtcdMember found: [",
        " members are available, ",
    ),
    unless=QUOTES_AN_OLD_ERROR,
    fields={
        "name": rf"for member \(([\w.-]+)\) failed|member found: ([\w.-]+)|{_UNHEALTHY}"
        r"|UnhealthyEtcdMember found: \[([\w. -]+)\]",
        "available": r"(\d+) of \d+ members are available",
        "voters": r"\d+ of (\d+) members are available",
    },
)


@dataclass(frozen=True)
class UnreachableReport:
    """One source saw that a member did not answer."""

    member: Member
    source: Source
    manner: Manner
    row: Row
    start: datetime | None = None
    end: datetime | None = None
    """Both are null for the output of a command, which has no time."""
    from_onset: bool = False
    """Whether `start` is when the member went, and not merely when this source noticed."""
    returned: Row | None = None

    @property
    def observer(self) -> str:
        """The log or file that holds the report."""
        return str(self.row.get("stream") or self.row["path"])


@signal(PEER_TROUBLE, PEER_BACK, CLIENT_TROUBLE, OPERATOR_REPORT, member_list)
def unreachable_reports(tables: Tables) -> list[UnreachableReport]:
    """Return the reports of peers, clients, the etcd operator, etcdctl and socket listings."""
    found = [
        *_by_peers(tables[PEER_TROUBLE], tables[PEER_BACK]),
        *_by_clients(tables[CLIENT_TROUBLE]),
        *_by_operator(tables),
        *_by_etcdctl(tables[ETCD_MEMBERS]),
        *_by_sockets(tables[SOCKETS]),
    ]
    return _identified(found, member_list(tables))


def _identified(found: list[UnreachableReport], members: MemberList) -> list[UnreachableReport]:
    known = {member: members.find(member) for member in {each.member for each in found}}
    return [replace(each, member=known[each.member]) for each in found]


def _manner(cause: str | None) -> Manner:
    if cause == UNRESOLVED:
        return "unresolved"
    if re.search(STOPPED, cause or ""):
        return "stopped"
    return "silent" if re.search(SILENT, cause or "") else "unknown"


def _by_peers(trouble: pl.DataFrame, returns: pl.DataFrame) -> Iterator[UnreachableReport]:
    if trouble.is_empty():
        return
    for episode in _episodes(trouble, returns).iter_rows(named=True):
        manner, returned = _manner(episode["cause"]), episode["returned"]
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
    probe = pl.col("probe").is_not_null()
    back = returns.drop_nulls("time").select(
        "stream", "peer", at="time", returned=pl.struct("path", "line", "text", "time")
    )
    reports = (
        trouble.drop_nulls(["time", "peer"])
        # A stream that is merely closed has usually been replaced by a new one.
        .filter(pl.col("one_stream").is_null() | pl.col("cause").str.contains(SILENT))
        .with_columns(tried=pl.col("time") - pl.when(probe).then(_PROBE_LAG).otherwise(timedelta()))
        .sort("tried")
        .join_asof(
            back.sort("at"),
            left_on="tried",
            right_on="at",
            by=["stream", "peer"],
            strategy="forward",
            check_sortedness=False,
        )
        .sort("time", "path", "line")
    )
    pause = pl.col("time") - pl.col("last_time").shift()
    episode = (pause > _SAME_ABSENCE).fill_null(False).cum_sum().over("stream", "peer", "at")
    # Not `arg_max`, which gives the last row when all of them have a cause.
    first_cause = pl.col("cause").is_not_null().arg_true().first().fill_null(0)
    unanswered = pl.col("count").filter(probe & pl.col("cause").str.contains("imeout")).sum()
    return (
        reports.with_columns(episode=episode)
        .group_by("stream", "peer", "at", "episode", maintain_order=True)
        .agg(
            pl.col("path", "line", "text", "context", "node", "cause").get(first_cause),
            pl.col("time", "returned").first(),
            pl.col("last_time").max(),
            pl.col("address").drop_nulls().first(),
            from_onset=~probe.first(),
            frozen=(unanswered > 1) & pl.col("dialling").is_null().all(),
        )
    )


def _by_clients(trouble: pl.DataFrame) -> Iterator[UnreachableReport]:
    if trouble.is_empty():
        return
    # Beside other endpoints, a loopback address is a second name for one of them.
    is_local = pl.col("address").str.contains(LOOPBACK)
    is_api_server = pl.col("component").fill_null("kube-apiserver") == "kube-apiserver"
    failures = trouble.drop_nulls("address").filter(~is_local | (is_api_server & is_local.all()))
    episodes = bursts(failures, gap_seconds=_RETRY_GAP_SECONDS, by=["stream", "address"])
    for episode in episodes.iter_rows(named=True):
        is_on_host = episode["node"] and re.search(LOOPBACK, episode["address"])
        member = Member(name=episode["node"]) if is_on_host else Member(address=episode["address"])
        manner = _manner(episode["cause"])
        yield UnreachableReport(
            member, "client", manner, episode, episode["time"], episode["last_time"]
        )


def _by_operator(tables: Tables) -> Iterator[UnreachableReport]:
    reports = tables[OPERATOR_REPORT]
    if reports.height:
        names = pl.col("name").str
        each_member = reports.drop_nulls("name").with_columns(names.split(" ")).explode("name")
        started = each_member.filter(~names.starts_with(_NOT_STARTED))
        episodes = bursts(started, gap_seconds=_RETRY_GAP_SECONDS, by=["name"])
        for episode in episodes.iter_rows(named=True):
            member = Member(name=episode["name"])
            yield UnreachableReport(
                member, "operator", "unknown", episode, episode["time"], episode["last_time"]
            )
    events = tables[EVENTS].filter(reason="UnhealthyEtcdMember").drop_nulls("message")
    for event in events.iter_rows(named=True):
        for name in re.split(r"[, ]+", event["message"].partition(": ")[2].strip()):
            if name and not name.startswith(_NOT_STARTED):
                start = event["first_time"] or event["time"]
                yield UnreachableReport(
                    Member(name), "operator", "unknown", event, start, event["time"]
                )
    for row in member_conditions(tables).iter_rows(named=True):
        for name in sorted(set(re.findall(_UNHEALTHY, row["message"]))):
            yield UnreachableReport(Member(name), "operator", "unknown", row)


def member_conditions(tables: Tables) -> pl.DataFrame:
    """Return the conditions in which OpenShift's etcd operator counts the members that answer."""
    is_own = pl.col("kind").is_in(["Etcd", "ClusterOperator"]).fill_null(True)
    counts_members = pl.col("message").str.contains("members are available")
    return tables[CONDITIONS].filter(is_own, counts_members)


def _by_etcdctl(rows: pl.DataFrame) -> Iterator[UnreachableReport]:
    if rows.is_empty():
        return
    error = pl.col("error").fill_null("")
    answered = error.str.contains("(?i)alarm|x509|tls:|no leader|permission")
    for row in rows.filter(~pl.col("healthy"), ~answered).iter_rows(named=True):
        member = Member(row["name"] or None, row["address"], row["id"])
        if member.aliases:
            yield UnreachableReport(member, "etcdctl", _manner(row["error"]), row)


def _by_sockets(sockets: pl.DataFrame) -> Iterator[UnreachableReport]:
    if sockets.is_empty():
        return
    peers: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    clients = sockets.filter(
        pl.col("peer_port").is_in(_CLIENT_PORTS), pl.col("state").is_in(["ESTABLISHED", "SYN_SENT"])
    )
    for row in clients.iter_rows(named=True):
        peers[row["path"], row["peer_address"]].append(row)
    for (_, address), rows in peers.items():
        if stuck := _unacknowledged(rows):
            row = {**stuck[0], "count": len(stuck)}
            yield UnreachableReport(Member(address=address), "socket", "silent", row)


def _unacknowledged(rows: list[Row]) -> list[Row]:
    """Return the sockets that are stuck. A few always have data in flight, but not for long."""
    waiting = [row for row in rows if row["send_queue"] or row["state"] == "SYN_SENT"]
    retrying = [r for r in waiting if max(r["retransmits"] or 0, r["backoff"] or 0) >= _RETRANSMITS]
    if retrying or (len(waiting) == len(rows) > 1):
        return retrying + [row for row in waiting if not any(row is each for each in retrying)]
    return []
