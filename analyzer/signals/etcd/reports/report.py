"""One source's report that a member did not answer."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, TypeAlias

from analyzer.schema.table import Row
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.peer_messages import SILENT, STOPPED, UNRESOLVED

Source: TypeAlias = Literal["peer", "client", "operator", "etcdctl", "socket"]
Manner: TypeAlias = Literal["silent", "frozen", "stopped", "unresolved", "unknown"]
"""`silent`: no packet comes back. `frozen`: its kernel answers and etcd does not. `stopped`: its
host closed or refused the connection, which is all that a client needs to move on.
`unresolved`: the DNS lookup of its name failed."""

DETECTION_DELAY = timedelta(seconds=15)
"""Peers notice a loss after 5 s, raft sooner, and two hosts' clocks differ a little."""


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


def manner_of(cause: str | None) -> Manner:
    """Return the manner that the text of an error shows."""
    if cause == UNRESOLVED:
        return "unresolved"
    if re.search(STOPPED, cause or ""):
        return "stopped"
    return "silent" if re.search(SILENT, cause or "") else "unknown"
