"""Work out how long Linux retransmits before it gives a connection up."""

from dataclasses import dataclass

from analyzer.rulekit import Limits, Message, Row, Tables, signal, sole
from analyzer.signals.hosts import hosts

_FIRST_WAIT_SECONDS = 0.2  # TCP_RTO_MIN
_LONGEST_WAIT_SECONDS = 120  # TCP_RTO_MAX
_DOUBLINGS = 10  # Waits that are shorter than the longest.
_DEFAULT_RETRIES = 15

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


def tcp_timeout(tables: Tables, node: str | None) -> RetransmitTimeout:
    """Return the node's own setting, or else the one that all hosts agree on, or the default."""
    settings = tcp_settings(tables)
    if node in settings:
        return settings[node]
    if sole(each.retries for each in settings.values()) is not None:
        return next(iter(settings.values()))
    return RetransmitTimeout()


@signal(_SETTING)
def tcp_settings(tables: Tables) -> dict[str | None, RetransmitTimeout]:
    """Return the settings that the input shows, by node."""
    found: dict[str | None, RetransmitTimeout] = {}
    for row in tables[_SETTING].iter_rows(named=True):
        if row["retries"]:
            node = row["node"] and hosts(tables).name(row["node"])
            found.setdefault(node, RetransmitTimeout(int(row["retries"]), row))
    return found
