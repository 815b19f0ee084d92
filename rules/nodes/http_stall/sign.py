"""One source's sign that a client may be stuck on a dead connection."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Literal, TypeAlias

from analyzer.rulekit import Evidence

Kind: TypeAlias = Literal["audit-gap", "gave-up", "timeouts", "not-ready", "socket", "stack"]

HEARTBEAT = "kubelet"
"""The `client` of every sign about a node's heartbeats."""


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
class Sign:
    """A field is None where the source does not show it."""

    kind: Kind
    weight: Weight
    evidence: tuple[Evidence, ...]
    node: str | None = None
    address: str | None = None
    client: str | None = None
    namespace: str | None = None
    server: str | None = None
    to_api: bool | None = None
    """Whether the server is the Kubernetes API."""
    start: datetime | None = None
    end: datetime | None = None
    seconds: float | None = None
    ongoing: bool | None = None
    restarted: bool = False
    """Whether the period ended with a restart of the client."""
    had_no_timeout: bool = False
    """Whether a heartbeat is seen to have had no timeout."""
    cut_short: bool = False
    """Whether the log ends so soon that it cannot show how long this went on."""
    zone_error: timedelta = timedelta()
    """How far its times were moved back to agree with other files."""

    @property
    def saw_end(self) -> bool:
        """Return True if it ended, or if its log stops with it, which gives the only known end."""
        return self.ongoing is False or (self.ongoing is None and self.end is not None)
