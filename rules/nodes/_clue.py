"""One source's view of a client that may be stuck on a dead connection."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Literal, TypeAlias

from analyzer.rulekit import Evidence

Kind: TypeAlias = Literal["audit-gap", "gave-up", "timeouts", "not-ready", "socket", "stack"]

HEARTBEAT = "kubelet"
"""The `client` of every clue about a node's heartbeats."""


class Weight(IntEnum):
    CONTEXT = 0
    """Worth showing beside other clues."""
    BACKING = 1
    """Too common to report, but it strengthens a clue of another kind."""
    HINT = 2
    PROOF = 3


@dataclass(frozen=True, kw_only=True)
class Clue:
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
    untimed: bool = False
    """Whether a heartbeat is seen to have had no timeout."""
    cut_short: bool = False
    """Whether the log ends so soon that it cannot show how long this went on."""
    zone_error: timedelta = timedelta()
    """How far its times were moved back to agree with other files."""

    @property
    def saw_end(self) -> bool:
        """A log that simply stops has an end, even if the stall may not have had one."""
        return self.ongoing is False or (self.ongoing is None and self.end is not None)
