"""Find out which members there are, from etcd's logs, etcdctl and the etcd operator."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.objects import EVENTS
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.etcd.members import BOOTSTRAP, Member, MemberList, is_loopback
from analyzer.signals.etcd.peer_messages import HOST, ID, PEER_TROUBLE
from analyzer.signals.hosts import hosts
from analyzer.tables import Tables, signal, sole

_URL = rf"https?://{HOST}:\d+"

_ADDED = Message(
    "etcd-member-added",
    ("added member ", '"added member"', '"added remote peer"'),
    fields={
        "id": rf'added member {ID} \[|-peer-id":"{ID}"',
        "learner": '"added-peer-is-learner":(true)',
        "address": rf'(?:added member \w+ \[|-peer-urls":\["){_URL}',
    },
)
_PROMOTED = Message(
    "etcd-member-promoted",
    ('"promoted-member-id"',),
    fields={"id": rf'"promoted-member-id":"{ID}"'},
)
_PUBLISHED = Message(
    "etcd-member-published",
    (" ClientURLs:[",),
    where="published",
    fields={
        "id": rf'"local-member-id":"{ID}"',
        "name": r"\{Name:(\S+) ",
        "address": rf"ClientURLs:\[{_URL}",
    },
)
_INITIAL_CLUSTER = Message(
    "etcd-initial-cluster",
    ("initial cluster = ", '"initial-cluster":"'),
    fields={"peers": r'initial(?: cluster = |-cluster":")([^\s"]+)'},
)
STARTED = Message(
    "etcd-member-started",
    ("starting member ", "starting local member"),
    where=rf'starting member {ID} in cluster|"local-member-id"',
    fields={"id": rf'starting member {ID}|"local-member-id":"{ID}"'},
)
# A log that was rotated or cut has lost its start, but raft's lines begin with their writer's id.
_VOTED = Message(
    "etcd-member-voted",
    (" elected leader ", "is starting a new election at term"),
    fields={"id": rf"{ID} (?:elected leader|is starting a new election)"},
)
# OpenShift's etcd container prints `etcdctl member list`, and its operator quotes that output.
_LISTED = Message(
    "etcd-member-listed",
    (", started, ",),
    fields={"rows": r"([0-9a-f]{8,16}, started, (?s:.*, started, )?\S+, http[^,]+)"},
)
ETCD_SERVERS = Message(
    "apiserver-etcd-servers",
    ("FLAG: --etcd-servers=",),
    fields={"endpoints": r'--etcd-servers=\\?"?\[(\S*)\]'},
)
_REMOVED = Message(
    "etcd-member-removed",
    ("removed member ", '"removed member"', "removed remote peer"),
    fields={"id": rf'removed member {ID}\b|"removed-remote-peer-id":"{ID}"'},
    unless="from removed member|removed member with ID",
)
_BOOTSTRAP_REMOVAL = Message(
    "etcd-bootstrap-removal",
    ("Removing bootstrap member [", "removed bootstrap member ["),
    fields={"id": rf"bootstrap member \[{ID}\]", "done": "(removed) bootstrap"},
)


@signal(
    *(_ADDED, _PROMOTED, _PUBLISHED, _INITIAL_CLUSTER, STARTED, _VOTED, _LISTED, PEER_TROUBLE),
    *(_REMOVED, _BOOTSTRAP_REMOVAL, ETCD_SERVERS),
)
def member_list(tables: Tables) -> MemberList:
    """Return all that the input says about the members."""
    writers = _writers(tables)
    # A member logs each removal again at every start, so only the earliest time is kept.
    latest_first = sorted(_removals(tables), key=lambda removal: removal[1], reverse=True)
    return MemberList(
        frozenset(_mentions(tables, writers)),
        writers,
        dict(latest_first),
        hosts(tables),
        _endpoint_count(tables),
        _learners(tables),
    )


def endpoint_hosts(urls: str | None) -> list[str]:
    """Return the hosts in a list of URLs."""
    return [ipv6 or host for ipv6, host in re.findall(_URL, urls or "")]


def _writers(tables: Tables) -> dict[str, str]:
    """Return the id of each log's writer, unless the log names several."""
    ids: defaultdict[str, list[str | None]] = defaultdict(list)
    own_ids = ((STARTED, "id"), (_PUBLISHED, "id"), (_VOTED, "id"), (PEER_TROUBLE, "local"))
    for message, column in own_ids:
        for stream, member_id in _distinct(tables[message], "stream", column):
            ids[stream].append(member_id)
    return {stream: only for stream, found in ids.items() if (only := sole(found))}


def _endpoint_count(tables: Tables) -> int:
    flags = map(endpoint_hosts, tables[ETCD_SERVERS]["endpoints"])
    return max((sum(not is_loopback(host) for host in flag) for flag in flags), default=0)


def _learners(tables: Tables) -> frozenset[str]:
    flags = [
        *_distinct(tables[_ADDED], "id", "learner"),
        *_distinct(tables[ETCD_MEMBERS], "id", "learner"),
    ]
    voters = {member_id for member_id, learner in flags if learner is False}
    voters.update(tables[_PROMOTED]["id"])
    return frozenset(member_id for member_id, learner in flags if learner) - voters


def _mentions(tables: Tables, writers: Mapping[str, str]) -> Iterator[Member]:
    for name, address, member_id in _distinct(tables[ETCD_MEMBERS], "name", "address", "id"):
        yield Member(name or None, address, member_id)
    for address, member_id in _distinct(tables[_ADDED], "address", "id"):
        yield Member(None, address, member_id)
    for address, member_id in _distinct(tables[PEER_TROUBLE], "address", "peer"):
        if address and member_id:
            yield Member(None, address, member_id)
    published = _distinct(tables[_PUBLISHED], "stream", "name", "address", "id")
    for stream, name, address, member_id in published:
        yield Member(name, address, member_id or writers.get(stream))
    for (peers,) in _distinct(tables[_INITIAL_CLUSTER], "peers"):
        for name, ipv6, host in re.findall(rf"([\w.-]+)={_URL}", peers or ""):
            yield Member(name, ipv6 or host)
    for (rows,) in _distinct(tables[_LISTED], "rows"):
        for member_id, name, ipv6, host in re.findall(rf"{ID}, started, (\S+), {_URL}", rows or ""):
            yield Member(name, ipv6 or host, member_id)
    for (member_id,) in _distinct(tables[_BOOTSTRAP_REMOVAL], "id"):
        yield Member(BOOTSTRAP, None, member_id)


def _removals(tables: Tables) -> Iterator[tuple[Member, datetime]]:
    for member_id, time in _distinct(tables[_REMOVED], "id", "time"):
        if member_id and time:
            yield Member(id=member_id), time
    for member_id, time, done in _distinct(tables[_BOOTSTRAP_REMOVAL], "id", "time", "done"):
        if done and time:
            yield Member(BOOTSTRAP, None, member_id), time
    is_complete = pl.col("message").is_not_null() & pl.col("time").is_not_null()
    events = tables.where(EVENTS, is_complete, reason="MemberRemove")
    for message, time in _distinct(events, "message", "time"):
        if decimal := re.search(r"with ID: (\d+)", message):
            yield Member(id=f"{int(decimal[1]):x}"), time
        elif named := re.search(r'member \\?"([\w.-]+)', message):
            yield Member(name=named[1]), time


def _distinct(frame: pl.DataFrame, *columns: str) -> list[tuple[Any, ...]]:
    return list(dict.fromkeys(frame[list(columns)].rows()))
