"""Identify etcd's members. Peers know one by id, clients by address and the operator by name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.objects import EVENTS
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.etcd.peer_messages import HOST, ID, PEER_TROUBLE
from analyzer.signals.hosts import Hosts, hosts
from analyzer.tables import Tables, signal, sole

_URL = rf"https?://{HOST}:\d+"
LOOPBACK = r"^(127\.|::1$|localhost$)"
_IP_ADDRESS = r"[\d.]+|.*:.*"
_USUAL_SIZE = 3
BOOTSTRAP = "etcd-bootstrap"
"""OpenShift's name for the temporary member that an install begins with."""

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


@dataclass(frozen=True)
class Member:
    """What is known of one member."""

    name: str | None = None
    address: str | None = None
    id: str | None = None

    @property
    def label(self) -> str:
        remote = self.address if not re.search(LOOPBACK, self.address or "") else None
        return self.name or remote or self.id or self.address or "a member"

    @property
    def aliases(self) -> list[str]:
        return [alias for alias in (self.name, self.address, self.id) if alias]

    @property
    def fact(self) -> dict[str, str | None]:
        return {"name": self.name, "address": self.address, "id": self.id}

    def is_same(self, other: "Member") -> bool:
        """Compare by id if both have one, else by name, else by address."""
        return self._matches(other) is True

    def is_other(self, other: "Member") -> bool:
        """Return True if they are known to differ. An id alone and an address alone are not."""
        return self._matches(other) is False

    def _matches(self, other: "Member") -> bool | None:
        pairs = ((self.id, other.id), (self.name, other.name), (self.address, other.address))
        return next((ours == theirs for ours, theirs in pairs if ours and theirs), None)


@dataclass(frozen=True)
class MemberList:
    """All that the input says about which members there are."""

    _mentions: frozenset[Member]
    """Each is what one line said about one member, and so is usually incomplete."""
    _writers: Mapping[str, str]
    _removals: tuple[tuple[Member, datetime], ...]
    _hosts: Hosts
    _endpoint_count: int
    """The most endpoints that an API server was given."""
    learners: frozenset[str]
    """The ids of members that have no vote."""

    def find(self, known: Member) -> Member:
        """Add the name, address or id that `known` lacks, where the input leaves no doubt.

        A replacement has its predecessor's name and address but a new id, and the members of a
        test cluster can share an address.
        """
        for _ in range(2):  # An id gives an address, which gives a name, or the reverse.
            agreeing = [mention for mention in self._mentions if mention.is_same(known)]
            known = Member(
                known.name or sole(mention.name for mention in agreeing) or self._node(known),
                known.address or sole(mention.address for mention in agreeing),
                known.id or sole(mention.id for mention in agreeing),
            )
        return known

    def writer(self, stream: str | None) -> Member:
        """Return the member whose log this is, or an empty one if the log does not say."""
        return self.find(Member(id=self._writers.get(stream or "")))

    def is_outsider(self, address: str | None) -> bool:
        """Return True if the members' IP addresses are known, and this is not one of them."""
        if not address or re.search(LOOPBACK, address):
            return False
        known = {mention.address for mention in self._mentions if mention.address}
        comparable = all(re.fullmatch(_IP_ADDRESS, each) for each in (address, *known))
        return comparable and len(known) >= max(self.size, _USUAL_SIZE) and address not in known

    @cached_property
    def endpoints(self) -> str | None:
        """The value for etcdctl's `--endpoints`, if every member has a known address."""
        addresses = {each.address for each in self._voters if each.address}
        if len(addresses) < max(self.size, 1) or any(re.search(LOOPBACK, x) for x in addresses):
            return None
        return ",".join(f"[{x}]:2379" if ":" in x else f"{x}:2379" for x in sorted(addresses))

    def removed(self, member: Member) -> datetime | None:
        """Return when the member was removed from the cluster, if it was."""
        times = [time for gone, time in self._gone if self._may_be(member, gone)]
        return min(times, default=None)

    @cached_property
    def size(self) -> int:
        """The known voters that were not removed. The cluster may have more."""
        ids = {member.id for member in self._voters} - {None}
        names = {member.name for member in self._voters} - {None}
        return max(len(ids), len(names))

    @cached_property
    def _voters(self) -> list[Member]:
        members = map(self.find, self._mentions)
        return [each for each in members if not (self.removed(each) or each.id in self.learners)]

    @property
    def fewest_to_lose_quorum(self) -> int:
        """How many members must be out for quorum to be lost, in a cluster of three or more."""
        return (max(self.size, self._endpoint_count, _USUAL_SIZE) + 1) // 2

    @cached_property
    def _gone(self) -> list[tuple[Member, datetime]]:
        return [(self.find(member), time) for member, time in self._removals]

    def _may_be(self, member: Member, gone: Member) -> bool:
        # The bootstrap host is no node, and its removal is often recorded by name alone.
        nameless = member.name is None and gone == Member(name=BOOTSTRAP)
        return nameless or member.is_same(gone)

    def _node(self, member: Member) -> str | None:
        node = self._hosts.name(member.address or "")
        return node if member.address and node != member.address else None


@signal(
    *(_ADDED, _PROMOTED, _PUBLISHED, _INITIAL_CLUSTER, STARTED, _VOTED, _LISTED, PEER_TROUBLE),
    *(_REMOVED, _BOOTSTRAP_REMOVAL, ETCD_SERVERS),
)
def member_list(tables: Tables) -> MemberList:
    """Collect the members from etcd's logs, etcdctl and the etcd operator."""
    ids: defaultdict[str, list[str | None]] = defaultdict(list)
    own_ids = ((STARTED, "id"), (_PUBLISHED, "id"), (_VOTED, "id"), (PEER_TROUBLE, "local"))
    for message, column in own_ids:
        for stream, member_id in _distinct(tables[message], "stream", column):
            ids[stream].append(member_id)
    writers = {stream: only for stream, found in ids.items() if (only := sole(found))}
    mentions = frozenset(_mentions(tables, writers))
    flags = [endpoint_hosts(each) for each in tables[ETCD_SERVERS]["endpoints"].unique()]
    remote = [[host for host in flag if not re.search(LOOPBACK, host)] for flag in flags]
    endpoint_count = max(map(len, remote), default=0)
    removals = tuple(_removals(tables))
    return MemberList(mentions, writers, removals, hosts(tables), endpoint_count, _learners(tables))


def endpoint_hosts(urls: str | None) -> list[str]:
    """Return the hosts in a list of URLs."""
    return [ipv6 or host for ipv6, host in re.findall(_URL, urls or "")]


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
    events = tables[EVENTS].filter(reason="MemberRemove").drop_nulls(["message", "time"])
    for message, time in _distinct(events, "message", "time"):
        if decimal := re.search(r"with ID: (\d+)", message):
            yield Member(id=f"{int(decimal[1]):x}"), time
        elif named := re.search(r'member \\?"([\w.-]+)', message):
            yield Member(name=named[1]), time


def _distinct(frame: pl.DataFrame, *columns: str) -> list[tuple[Any, ...]]:
    return list(dict.fromkeys(frame.select(columns).rows())) if frame.height else []
