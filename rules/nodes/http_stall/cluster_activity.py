"""What else happened during a suspected stall. It tells a stall from its look-alikes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import EVENTS, Row, Tables, signal
from analyzer.schema.logs import HITS
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.outages import failed_calls
from analyzer.signals.etcd.raft import leaderless
from analyzer.signals.hosts import hosts
from analyzer.signals.nodes.agents import agent_activity
from analyzer.signals.nodes.heartbeats import heartbeats
from analyzer.signals.nodes.requests import failed_requests

# What happens as a stall begins or ends says nothing about its middle.
_EDGE = timedelta(seconds=30)
# Clients retry, and servers end a request, at least this often.
_RETRY = timedelta(minutes=1)
_ERRORS_OF_A_STALL = ("timeout", "throttled", "summary", "gave-up")


class ClusterActivity:
    """Answers questions about a period. It keeps plain rows, as hundreds of stalls may ask."""

    def __init__(self, tables: Tables) -> None:
        failures = failed_requests(tables).filter("heartbeat")
        other_errors = failures.filter(~pl.col("error").is_in(_ERRORS_OF_A_STALL))
        gap = _RETRY.total_seconds()
        self._errors = _by_node(bursts(other_errors, gap_seconds=gap, by=["node", "error"]))
        self._arrivals = _by_node(heartbeats(tables))
        process = ["stream", "pid"]
        self._activity = _by_node(
            agent_activity(tables)
            .drop_nulls(["pid", "time"])
            .with_columns(
                first_seen=pl.col("time").min().over(process),
                last_seen=pl.col("last_time").max().over(process),
            )
        )
        of_server = pl.concat(_server_failures(tables))
        self._server_failures = bursts(of_server, gap_seconds=2 * gap).to_dicts()
        stored = tables[EVENTS].filter(pl.col("form") != "log")
        self._events = stored.select("time", host=hosts(tables).column(pl.col("host")))
        self._no_leader = [{"time": s.start, "last_time": s.end} for s in leaderless(tables)]

    def had_other_errors(self, node: str | None, start: datetime, end: datetime) -> bool:
        """Return True if heartbeats failed in a way that a dead connection cannot cause."""
        return bool(_midway(self._errors[node], start, end))

    def lost_the_route(self, node: str | None, start: datetime, end: datetime) -> bool:
        """Return True if new connections failed too, meanwhile or for over a minute afterwards."""
        dials = [episode for episode in self._errors[node] if episode["error"] == "unreachable"]
        after = any(episode["time"] <= end + _RETRY < episode["last_time"] for episode in dials)
        return after or bool(_midway(dials, start, end))

    def heartbeats_arrived(self, node: str | None, start: datetime, end: datetime) -> bool:
        """Return True if the node's heartbeats reached the API server for most of the time."""
        return _covered(self._arrivals[node], start, end) > (end - start) / 2

    def server_was_failing(self, start: datetime, end: datetime) -> bool:
        """Return True if it failed for a third of the time. A hung server does not log evenly."""
        covered = (_covered(each, start, end) for each in (self._server_failures, self._no_leader))
        return max(covered) > (end - start) / 3

    def server_was_working(self, node: str | None, start: datetime, end: datetime) -> bool:
        """Return True if the API heard other nodes, or stored others' events midway."""
        third = (end - start) / 3
        midway = pl.col("time").is_between(start + third, end - third)
        # A kubelet sends its events once it can, with the times at which they happened.
        of_others = pl.col("host").is_null() | (pl.col("host") != pl.lit(node, pl.String))
        heard = any(self.heartbeats_arrived(other, start, end) for other in list(self._arrivals))
        return heard or not self._events.filter(midway, of_others).is_empty()

    def server_ever_failed_for(self, seconds: float) -> bool:
        return any(episode["seconds"] > seconds / 3 for episode in self._server_failures)

    def lines_of_one_process(self, node: str | None, start: datetime, end: datetime) -> Row | None:
        """Find lines in the middle of the period from a process that ran before and after it."""
        for period in _midway(self._activity[node], start + _EDGE, end - _EDGE):
            if period["first_seen"] <= start + _EDGE and period["last_seen"] >= end - 2 * _RETRY:
                return period
        return None


@signal(failed_requests, heartbeats, agent_activity, failed_calls, leaderless)
def cluster_activity(tables: Tables) -> ClusterActivity:
    return ClusterActivity(tables)


def _server_failures(tables: Tables) -> Iterator[pl.DataFrame]:
    """Return the API server's failures, from its own log and from any client's errors."""
    to_api = failed_requests(tables).filter(pl.col("api").is_not_null() | pl.col("heartbeat"))
    yield to_api.filter(pl.col("error").is_in(["answered", "refused"])).select(*HITS)
    if not failed_calls(tables).is_empty():
        yield failed_calls(tables).filter(pl.col("source") != "client").select(*HITS)


def _by_node(periods: pl.DataFrame) -> defaultdict[str | None, list[Row]]:
    rows: defaultdict[str | None, list[Row]] = defaultdict(list)
    for row in periods.iter_rows(named=True):
        rows[row["node"]].append(row)
    return rows


def _midway(periods: Iterable[Row], start: datetime, end: datetime) -> list[Row]:
    return [
        row for row in periods if row["last_time"] > start + _EDGE and row["time"] < end - _EDGE
    ]


def _covered(periods: Iterable[Row], start: datetime, end: datetime) -> timedelta:
    overlaps = (min(row["last_time"], end) - max(row["time"], start) for row in periods)
    return sum((each for each in overlaps if each > timedelta()), timedelta())
