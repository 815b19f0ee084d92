"""Find each loss of a leader lease, with the renewal error before it and what followed."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import Limits, Message, Need, Row, Tables, bursts, kinds
from analyzer.signals.episodes import episodes
from analyzer.signals.hosts import hosts
from analyzer.signals.mentions import OPERATOR_STATUS, mentions
from analyzer.signals.objects import current
from analyzer.signals.rollouts import rollouts
from analyzer.signals.streams import by_stream, last_record, last_until, logs, program

LOST = Message(
    "lease-lost",
    ("ailed to renew lease", "leaderelection lost", "leader election lost"),
    where=r'renew lease(?: \S+/\S+: |".*lock\W|\W+err\W)|election lost',
    unless=rf"{OPERATOR_STATUS}|Event\(v1\.ObjectReference",
    fields={
        "lease": r"renew lease (\S+/[^\s:]+):|lock\W{1,4}([\w.-]+/[\w.-]+)",
        "cancelled": "(context canceled)",
        # Some versions say `timed out waiting for the condition` even when they are told to stop.
        "timed_out": "renew lease.*(deadline exceeded)",
    },
)
RENEWAL_FAILED = Message(
    "lease-renewal-failed",
    (
        "error retrieving resource lock",
        "Error retrieving lease lock",
        "Failed to update lock",
        '"Failed to update lease',
    ),
    # A kubelet's heartbeat is also a lease, but has no lock.
    where=r"\block\b|optimistically",
    unless=rf"{OPERATOR_STATUS}|context canceled",
    fields={
        "error": r"(connection refused|etcdserver: [a-z :]*[a-z]|too many requests|x509"
        r"|Unauthorized|forbidden|client connection lost|i/o timeout|no route to host"
        r"|deadline exceeded|Client\.Timeout|time allotted)",
        "refused_by": r"dial tcp \[?([\w.:]+?)\]?:\d+: \w+: connection refused",
    },
)
_ACQUIRED = Message(
    "lease-acquired",
    ("uccessfully acquired lease",),
    fields={"lease": r"acquired lease ([\w.-]+/[\w.-]+)|lock\W{1,4}([\w.-]+/[\w.-]+)"},
)
_STOPPING = Message(
    "told-to-stop", ("Received SIGTERM or SIGINT", "Requested to terminate", "Received signal to")
)
READS: tuple[Need, ...] = (LOST, RENEWAL_FAILED, _ACQUIRED, _STOPPING, rollouts)

# The renewal that is cut off by the deadline logs its error just after the loss.
_LATE_ERROR = timedelta(seconds=1)
_API_SERVER = ["kube-apiserver"]


@dataclass(frozen=True, kw_only=True)
class LeaseLoss:
    """One exit of a controller that had lost its lease."""

    row: Row
    """Its first record of `LOST`."""
    time: datetime | None
    failure: Row | None
    """The first of the failed renewals that led to it."""
    is_local: bool
    """Whether the API server of its own node refused those renewals."""
    restart: str | None
    """The rollout that had stopped that server, in words."""
    lacks_context: bool
    """Whether the log begins too late to show a failed renewal or a signal to stop."""
    is_new_leader: bool
    """Whether it had only just acquired the lease, and does not keep losing it."""
    lease: Row | None
    """The Lease object, if it is listed."""
    is_recovered: bool
    """Whether the lease has had a leader for a while since."""

    @property
    def controller(self) -> str:
        lease = self.row["lease"] and self.row["lease"].partition("/")[2]
        return str(self.row["container"] or lease or program(self.row, "A controller"))

    @property
    def error(self) -> str | None:
        error: str | None = (self.failure and self.failure["error"]) or self.row["timed_out"]
        return error

    @property
    def has_cause(self) -> bool:
        return bool(self.failure or self.error)


def find_losses(tables: Tables, limits: Limits) -> list[LeaseLoss]:
    """Return each exit that was not asked for, in time order. Those with no time come last."""
    records = mentions(tables, LOST)
    if records.is_empty():
        return []
    # A program can log its exit in a second format, which has no process id.
    records = records.with_columns(pl.col("pid").forward_fill().backward_fill().over("stream"))
    exits = episodes(tables, records, gap_seconds=limits["exit_seconds"], by=["stream", "pid"])
    history = _History(tables, limits)
    unasked = [row for row in exits.iter_rows(named=True) if not history.was_told_to_stop(row)]
    in_log = Counter(row["stream"] for row in unasked)
    return [history.loss(row, in_log[row["stream"]]) for row in unasked]


class _History:
    """What the controllers logged before and after their exits."""

    def __init__(self, tables: Tables, limits: Limits) -> None:
        self._tables, self._limits = tables, limits
        self._exit_takes = timedelta(seconds=limits["exit_seconds"])
        self._stops = by_stream(tables[_STOPPING])
        self._failures = by_stream(
            bursts(tables[RENEWAL_FAILED], gap_seconds=limits["retry_seconds"], by=["stream"])
        )
        self._acquisitions = by_stream(tables[_ACQUIRED])
        acquired = tables[_ACQUIRED]["lease", "last_time"].iter_rows()
        self._last_acquired = dict(sorted((name, time) for name, time in acquired if name and time))
        leases = current(tables, kinds.LEASES).iter_rows(named=True)
        self._leases = {f"{lease['namespace']}/{lease['name']}": lease for lease in leases}

    def was_told_to_stop(self, row: Row) -> bool:
        """Return True if the program gave its lease up, which it logs in the same words."""
        stop = row["time"] and last_until(self._stops[row["stream"]], row["last_time"])
        return bool(row["cancelled"] or (stop and stop["time"] >= row["time"] - self._exit_takes))

    def loss(self, row: Row, losses_in_log: int) -> LeaseLoss:
        """Return an exit with what came before and after it."""
        time, failure, lease = row["time"], self._failure(row), self._leases.get(row["lease"])
        is_local = failure is not None and self._is_own_server(failure["refused_by"], row["node"])
        since = failure["time"] if failure and is_local else None
        log = logs(self._tables).get(row["stream"])
        has_earlier_lines = time and log and time - log.start > self._exit_takes
        acquired = time and last_until(self._acquisitions[row["stream"]], time)
        held = (time - acquired["time"]).total_seconds() if acquired else math.inf
        # A controller that keeps losing its lease is also a new leader each time.
        keeps_losing = losses_in_log >= self._limits["many_losses"]
        return LeaseLoss(
            row=row,
            time=time,
            failure=failure,
            is_local=is_local,
            restart=rollouts(self._tables).explains(
                since, since, row["node"], operands=_API_SERVER
            ),
            lacks_context=row["found_in"] == "log" and not has_earlier_lines,
            is_new_leader=held < self._limits["new_leader_seconds"] and not keeps_losing,
            lease=lease,
            is_recovered=self._led_since(row, lease) >= self._limits["together_seconds"],
        )

    def _failure(self, row: Row) -> Row | None:
        if row["time"] is None:
            return None
        failure = last_until(self._failures[row["stream"]], row["last_time"] + _LATE_ERROR)
        since = row["time"] - timedelta(seconds=self._limits["retry_seconds"])
        return failure if failure and failure["last_time"] >= since else None

    def _is_own_server(self, address: str | None, node: str | None) -> bool:
        if address in ("127.0.0.1", "::1"):
            return True
        name = hosts(self._tables).name
        return bool(address and node and name(address) == name(node))

    def _led_since(self, row: Row, lease: Row | None) -> float:
        """Return for how many seconds the lease is known to have had a leader after this loss."""
        time, acquired = row["time"], self._last_acquired.get(row["lease"])
        periods = []
        if time and acquired and acquired > time:
            periods.append((acquired, last_record(self._tables)))
        if lease and lease["holder"]:
            held_since = max(filter(None, (lease["acquired"], time)), default=None)
            periods.append((held_since, lease["renewed"]))
        return max(((b - a).total_seconds() for a, b in periods if a and b), default=-math.inf)
