"""etcd's members. Peers know one by its id, clients by its address and the operator by its name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from analyzer.signals.hosts import Hosts
from analyzer.tables import sole

LOOPBACK = r"^(127\.|::1$|localhost$)"
BOOTSTRAP = "etcd-bootstrap"
"""OpenShift's name for the temporary member that an install begins with."""

_IP_ADDRESS = r"[\d.]+|.*:.*"
_USUAL_SIZE = 3


def is_loopback(address: str | None) -> bool:
    return bool(re.search(LOOPBACK, address or ""))


@dataclass(frozen=True)
class Member:
    """What is known of one member."""

    name: str | None = None
    address: str | None = None
    id: str | None = None

    @property
    def label(self) -> str:
        """Its name, or else the best that is known to tell it from the others."""
        remote = None if is_loopback(self.address) else self.address
        return self.name or remote or self.id or self.address or "a member"

    @property
    def aliases(self) -> list[str]:
        """Its name, address and id, as far as they are known."""
        return [alias for alias in (self.name, self.address, self.id) if alias]

    @property
    def fact(self) -> dict[str, str | None]:
        """The value of a finding's fact `member`."""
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
    """The id of the member that wrote each log, by stream."""
    _removals: Mapping[Member, datetime]
    """The first time at which each was removed."""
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

    def writer(self, stream: str) -> Member:
        """Return the member whose log this is, or an empty one if the log does not say."""
        return self._identified_writers.get(stream, Member())

    def is_outsider(self, address: str | None) -> bool:
        """Return True if the members' IP addresses are known, and this is not one of them."""
        if not address or is_loopback(address):
            return False
        known = {mention.address for mention in self._mentions if mention.address}
        comparable = all(re.fullmatch(_IP_ADDRESS, each) for each in (address, *known))
        return comparable and len(known) >= max(self.size, _USUAL_SIZE) and address not in known

    @cached_property
    def endpoints(self) -> str | None:
        """The value for etcdctl's `--endpoints`, if every member has a known address."""
        addresses = {each.address for each in self._voters if each.address}
        if len(addresses) < max(self.size, 1) or any(map(is_loopback, addresses)):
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

    @property
    def fewest_to_lose_quorum(self) -> int:
        """How many members must be out for quorum to be lost, in a cluster of three or more."""
        return (max(self.size, self._endpoint_count, _USUAL_SIZE) + 1) // 2

    @cached_property
    def _identified_writers(self) -> dict[str, Member]:
        return {stream: self.find(Member(id=own_id)) for stream, own_id in self._writers.items()}

    @cached_property
    def _voters(self) -> list[Member]:
        members = map(self.find, self._mentions)
        return [each for each in members if not (self.removed(each) or each.id in self.learners)]

    @cached_property
    def _gone(self) -> list[tuple[Member, datetime]]:
        return [(self.find(member), time) for member, time in self._removals.items()]

    def _may_be(self, member: Member, gone: Member) -> bool:
        # The bootstrap host is no node, and its removal is often recorded by name alone.
        nameless = member.name is None and gone == Member(name=BOOTSTRAP)
        return nameless or member.is_same(gone)

    def _node(self, member: Member) -> str | None:
        node = self._hosts.name(member.address or "")
        return node if member.address and node != member.address else None
