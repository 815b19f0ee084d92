"""Tell a stall from its look-alikes, by what else happened in the cluster meanwhile."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import TypeAlias

import polars as pl

from analyzer.rulekit import EVENTS, Row, Tables, bursts, signal
from analyzer.schema.logs import HITS
from analyzer.signals.etcd.failed_calls import failed_calls
from analyzer.signals.etcd.raft import leaderless
from analyzer.signals.hosts import hosts
from analyzer.signals.nodes.agents import agent_activity
from analyzer.signals.nodes.groups import by_node
from analyzer.signals.nodes.heartbeats import heartbeats
from analyzer.signals.nodes.requests import failed_heartbeats, failed_requests

from .sign import Weight
from .stall import Stall

# What happens as a stall begins or ends says nothing about its middle.
_EDGE = timedelta(seconds=30)
# Clients retry, and servers end a request, at least this often.
_RETRY = timedelta(minutes=1)
# A hung server does not log evenly, so errors in this share of a period show that it was failing.
_FAILING_SHARE = 1 / 3
_ERRORS_OF_A_STALL = ("timeout", "throttled", "summary", "gave-up")

_ByNode: TypeAlias = defaultdict[str | None, Sequence[Row]]


@dataclass(frozen=True)
class ClusterActivity:
    """Answers questions about a period. It keeps plain rows, as hundreds of stalls may ask."""

    tables: Tables

    def has_other_cause(self, stall: Stall, start: datetime, end: datetime) -> bool:
        """Return True if a lost route or a failing server explains what the signs show."""
        kinds = stall.kinds(Weight.SUPPORT)
        if stall.is_heartbeat and self._lost_the_route(stall.node, start, end):
            return True
        # The kernel of a failing server still acknowledges, so its client's kernel sees no fault.
        if "socket" in kinds:
            return False
        if stall.is_heartbeat and (
            _midway(self._other_errors[stall.node], start, end)
            or _were_heard(self._arrivals[stall.node], start, end)
        ):
            return True
        return "gave-up" not in kinds and self._server_was_failing(start, end)

    def server_was_working(self, node: str | None, start: datetime, end: datetime) -> bool:
        """Return True if the API heard other nodes, or stored others' events midway."""
        if any(_were_heard(each, start, end) for each in self._arrivals.values()):
            return True
        third, host = (end - start) / 3, hosts(self.tables).column(pl.col("host"))
        stored = self.tables.where(
            EVENTS,
            pl.col("form") != "log",
            pl.col("time").is_between(start + third, end - third),
            # A kubelet sends its events once it can, with the times at which they happened.
            host.is_null() | (host != pl.lit(node, pl.String)),
        )
        return not stored.is_empty()

    def server_ever_failed_for(self, seconds: float) -> bool:
        return any(each["seconds"] > seconds * _FAILING_SHARE for each in self._server_failures)

    def lines_of_one_process(self, node: str | None, start: datetime, end: datetime) -> Row | None:
        """Find lines in the middle of the period from a kubelet that ran before and after it."""
        for lines in _midway(self._kubelet_lines[node], start + _EDGE, end - _EDGE):
            if lines["first_seen"] <= start + _EDGE and lines["last_seen"] >= end - 2 * _RETRY:
                return lines
        return None

    def _lost_the_route(self, node: str | None, start: datetime, end: datetime) -> bool:
        """Return True if new connections failed too, meanwhile or for over a minute afterwards."""
        dials = [each for each in self._other_errors[node] if each["error"] == "unreachable"]
        went_on = any(each["time"] <= end + _RETRY < each["last_time"] for each in dials)
        return went_on or bool(_midway(dials, start, end))

    def _server_was_failing(self, start: datetime, end: datetime) -> bool:
        no_leader = ({"time": x.start, "last_time": x.end} for x in leaderless(self.tables))
        failing = max(_covered(each, start, end) for each in (self._server_failures, no_leader))
        return failing > (end - start) * _FAILING_SHARE

    @cached_property
    def _other_errors(self) -> _ByNode:
        """The episodes in which heartbeats failed in a way that a dead connection cannot cause."""
        errors = failed_heartbeats(self.tables).filter(~pl.col("error").is_in(_ERRORS_OF_A_STALL))
        return by_node(bursts(errors, gap_seconds=_RETRY.seconds, by=["node", "error"]))

    @cached_property
    def _arrivals(self) -> _ByNode:
        """The periods in which heartbeats reached the API server."""
        return by_node(heartbeats(self.tables))

    @cached_property
    def _kubelet_lines(self) -> _ByNode:
        """The periods in which kubelets logged, each with the lifetime of its process."""
        periods = agent_activity(self.tables).drop_nulls(["pid", "time"])
        first, last = (
            pl.min("time").over("stream", "pid"),
            pl.max("last_time").over("stream", "pid"),
        )
        return by_node(periods.with_columns(first_seen=first, last_seen=last))

    @cached_property
    def _server_failures(self) -> list[Row]:
        """The episodes in which the API server failed, by its own log or any client's errors."""
        of_clients = failed_requests(self.tables).filter(
            pl.col("api").is_not_null() | pl.col("heartbeat"),
            pl.col("error").is_in(["answered", "refused"]),
        )
        errors = [of_clients.select(*HITS)]
        if not (calls := failed_calls(self.tables)).is_empty():
            errors.append(calls.filter(pl.col("source") != "client").select(*HITS))
        return [*bursts(pl.concat(errors), gap_seconds=2 * _RETRY.seconds).to_dicts()]


@signal(failed_heartbeats, heartbeats, agent_activity, failed_calls, leaderless)
def cluster_activity(tables: Tables) -> ClusterActivity:
    return ClusterActivity(tables)


def _were_heard(arrivals: Iterable[Row], start: datetime, end: datetime) -> bool:
    """Return True if a node's heartbeats reached the API server for most of the time."""
    return _covered(arrivals, start, end) > (end - start) / 2


def _midway(periods: Iterable[Row], start: datetime, end: datetime) -> list[Row]:
    """Return the periods that overlap more than the edges of this one."""
    return [x for x in periods if x["last_time"] > start + _EDGE and x["time"] < end - _EDGE]


def _covered(periods: Iterable[Row], start: datetime, end: datetime) -> timedelta:
    """Return how much of the time from `start` to `end` the periods cover."""
    overlaps = (min(each["last_time"], end) - max(each["time"], start) for each in periods)
    return sum((each for each in overlaps if each > timedelta()), timedelta())
