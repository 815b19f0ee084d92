"""A sign is one source's evidence that a client may be stuck on a dead connection."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import IntEnum
from operator import attrgetter
from typing import Literal, TypeAlias

from analyzer.rulekit import Evidence

Kind: TypeAlias = Literal["not-ready", "socket", "stack", "timeouts", "gave-up", "audit-gap"]
"""Where a sign comes from, in the order in which a finding cites them."""

FROM_KERNEL: set[Kind] = {"socket", "gave-up"}
FROM_CLIENT: set[Kind] = {*FROM_KERNEL, "stack", "timeouts"}
FROM_CLUSTER: set[Kind] = {"not-ready", "audit-gap"}

KUBELET = "kubelet"
"""The `client` of a connection that carries a node's heartbeats."""


class Weight(IntEnum):
    """How much a sign proves alone."""

    CONTEXT = 0
    """Worth showing beside other signs."""
    SUPPORT = 1
    """Too common to report, but it strengthens a sign of another kind."""
    HINT = 2
    """Makes a stall possible."""
    PROOF = 3
    """Makes a stall probable."""


@dataclass(frozen=True, kw_only=True)
class Connection:
    """Who waits for whom. A field is None where the input does not show it."""

    client: str | None = None
    namespace: str | None = None
    node: str | None = None
    address: str | None = None
    """The client's IP address."""
    server: str | None = None
    to_api: bool | None = None
    """Whether the server is the Kubernetes API."""

    def may_be(self, other: "Connection") -> bool:
        """Return True unless the two differ. A log names a server that a socket shows by IP."""
        comparable = attrgetter("client", "node", "address", "to_api")
        pairs = zip(comparable(self), comparable(other), strict=True)
        return all(ours == theirs or None in (ours, theirs) for ours, theirs in pairs)

    def completed_by(self, other: "Connection") -> "Connection":
        """Return this connection, with its unknown fields taken from `other`."""
        return replace(other, **{k: v for k, v in vars(self).items() if v is not None})


@dataclass(frozen=True, kw_only=True)
class Sign:
    """What one source shows of a stall. Its times are None where the source lacks them."""

    kind: Kind
    weight: Weight
    connection: Connection
    evidence: tuple[Evidence, ...]
    start: datetime | None = None
    end: datetime | None = None
    """When it ended or, if it is ongoing, when it was seen."""
    seconds: float | None = None
    ongoing: bool | None = None
    restarted: bool = False
    """Whether it ended with a restart of the client."""
    had_no_timeout: bool = False
    """Whether a heartbeat is seen to have had no timeout."""
    is_cut_short: bool = False
    """Whether the log ends too soon to show how long it went on."""
    zone_error: timedelta = timedelta()
    """How far its times were moved back to agree with other files."""

    @property
    def path(self) -> str:
        return self.evidence[0].path

    @property
    def saw_end(self) -> bool:
        """Whether it ended, or its log stops with it, which gives the only known end."""
        return self.ongoing is False or (self.ongoing is None and self.end is not None)
