"""What else went on during a suspected stall: the facts that tell it from its look-alikes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import EVENTS, Tables, signal
from analyzer.schema.logs import HITS
from analyzer.schema.table import Row
from analyzer.signals.bursts import bursts
from analyzer.signals.etcd.outages import failed_calls
from analyzer.signals.etcd.raft import leaderless
from analyzer.signals.nodes.agents import agent_activity
from analyzer.signals.nodes.heartbeats import heartbeats
from analyzer.signals.nodes.requests import failed_requests

# What happens as a stall begins or ends says nothing about its middle.
_EDGE = timedelta(seconds=30)
# Clients retry, and servers end a request, at least this often.
_RETRY = timedelta(minutes=1)


class Background:
    """Plain rows by node, since hundreds of stalls each ask a few small questions."""

    def __init__(self, tables: Tables) -> None:
        beats = failed_requests(tables).filter("heartbeat")
        telling = beats.filter(
            ~pl.col("error").is_in(["timeout", "throttled", "summary", "gave-up"])
        )
        gap = _RETRY.total_seconds()
        self._errors = _by_node(bursts(telling, gap_seconds=gap, by=["node", "error"]))
        self._arrivals = _by_node(heartbeats(tables))
        process = ["stream", "pid"]
        self._activity = _by_node(
            agent_activity(tables)
            .drop_nulls(["pid", "time"])
            .with_columns(
                born=pl.col("time").min().over(process),
                gone=pl.col("last_time").max().over(process),
            )
        )
        self._trouble = bursts(pl.concat(_server_trouble(tables)), gap_seconds=2 * gap).to_dicts()
        self._writes = tables[EVENTS].filter(pl.col("form") != "log")["time"].drop_nulls()
        self._no_leader = [{"time": s.start, "last_time": s.end} for s in leaderless(tables)]

    def had_other_errors(self, node: str | None, start: datetime, end: datetime) -> bool:
        """Heartbeats failed in a way that a silently dead connection cannot cause."""
        return bool(_midway(self._errors[node], start, end))

    def lost_the_route(self, node: str | None, start: datetime, end: datetime) -> bool:
        """New connections failed too, meanwhile or for more than a minute straight after."""
        dials = [run for run in self._errors[node] if run["error"] == "unreachable"]
        after = any(run["time"] <= end + _RETRY < run["last_time"] for run in dials)
        return after or bool(_midway(dials, start, end))

    def was_heard(self, node: str | None, start: datetime, end: datetime) -> bool:
        """Its heartbeats reached the API server for most of the time."""
        return _covered(self._arrivals[node], start, end) > (end - start) / 2

    def server_was_failing(self, start: datetime, end: datetime) -> bool:
        """A hung server's errors come in waves, so a third of the time is enough."""
        covered = (_covered(each, start, end) for each in (self._trouble, self._no_leader))
        return max(covered) > (end - start) / 3

    def server_was_working(self, start: datetime, end: datetime) -> bool:
        """Return True if the API stored events, or heard other nodes, in the middle third."""
        third = (end - start) / 3
        heard = any(self.was_heard(node, start, end) for node in list(self._arrivals))
        return heard or self._writes.is_between(start + third, end - third).any()

    def server_ever_failed_for(self, seconds: float) -> bool:
        return any(run["seconds"] > seconds / 3 for run in self._trouble)

    def sign_of_life(self, node: str | None, start: datetime, end: datetime) -> Row | None:
        """Lines from the middle of the period, by a process that was there before and after."""
        for stretch in _midway(self._activity[node], start + _EDGE, end - _EDGE):
            if stretch["born"] <= start + _EDGE and stretch["gone"] >= end - 2 * _RETRY:
                return stretch
        return None


@signal(failed_requests, heartbeats, agent_activity, failed_calls, leaderless)
def background(tables: Tables) -> Background:
    return Background(tables)


def _server_trouble(tables: Tables) -> Iterator[pl.DataFrame]:
    """Failures of the API server by its own account, or in answers and refusals to any client."""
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
