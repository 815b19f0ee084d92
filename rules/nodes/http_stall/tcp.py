"""How long Linux retransmits before it gives a connection up."""

from dataclasses import dataclass

from analyzer.rulekit import Limits, Row, Tables, signal
from analyzer.schema.logs import Message
from analyzer.signals.hosts import hosts

_FIRST_WAIT_SECONDS = 0.2  # TCP_RTO_MIN
_LONGEST_WAIT_SECONDS = 120  # TCP_RTO_MAX
_DOUBLINGS = 10  # Waits that are shorter than the longest.
_DEFAULT_RETRIES = 15

API_PORTS = (443, 6443, 8443)
ETCD_PORTS = (2379, 2380)

_SETTING = Message(
    "tcp-retries2",
    ("ipv4.tcp_retries2", "ipv4/tcp_retries2"),
    fields={"retries": r"tcp_retries2\s*[=:]\s*(\d{1,3})\b"},
    in_any_file=True,
)


def retransmitting_seconds(retransmissions: int) -> float:
    """Return the time from the first attempt to this many retransmissions. Each wait doubles."""
    doubling = min(retransmissions, _DOUBLINGS)
    capped = retransmissions - doubling
    return float(_FIRST_WAIT_SECONDS * (2**doubling - 1) + capped * _LONGEST_WAIT_SECONDS)


@dataclass(frozen=True)
class RetransmitTimeout:
    """How long a kernel retransmits, given its `tcp_retries2`."""

    retries: int = _DEFAULT_RETRIES
    row: Row | None = None
    """The line that shows the setting."""

    @property
    def seconds(self) -> float:
        return retransmitting_seconds(self.retries + 1)

    def matches(self, seconds: float, limits: Limits, rounding: float = 0) -> bool:
        """Return True if a silence of this length is as long as the kernel retransmits."""
        off = seconds - self.seconds
        return -limits["early_seconds"] - rounding <= off <= limits["late_seconds"] + rounding


@dataclass(frozen=True)
class TcpSettings:
    _by_node: dict[str | None, RetransmitTimeout]

    def of(self, node: str | None) -> RetransmitTimeout:
        """Return the node's own setting, or else the one that all hosts in the input agree on."""
        if node in self._by_node:
            return self._by_node[node]
        if len({each.retries for each in self._by_node.values()}) == 1:
            return next(iter(self._by_node.values()))
        return RetransmitTimeout()


@signal(_SETTING)
def tcp_settings(tables: Tables) -> TcpSettings:
    found: dict[str | None, RetransmitTimeout] = {}
    for row in tables[_SETTING].drop_nulls("retries").iter_rows(named=True):
        node = row["node"] and hosts(tables).name(row["node"])
        found.setdefault(node, RetransmitTimeout(int(row["retries"]), row))
    return TcpSettings(found)
