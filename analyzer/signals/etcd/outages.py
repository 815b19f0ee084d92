"""Group failed API calls into outages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.table import TIME, Row
from analyzer.signals.episodes import bursts, split_at_pauses
from analyzer.signals.etcd.failed_calls import failed_calls
from analyzer.tables import Tables, signal

REQUEST_TIMEOUT = timedelta(seconds=60)
"""The API server gives up on a request after this long, unless the client asks for less."""

# A kubelet's timeouts come 10 to 17 s apart.
_BURST_GAP_SECONDS = 20
# A lone caller fails once per request timeout, so its failures are one outage despite the pauses.
# A failover also gives bursts, but three at most: at the loss, the keepalive and the return.
_PAUSE = REQUEST_TIMEOUT + timedelta(seconds=30)
_BURSTS_OF_ONE_CALLER = 4
# Fewer bursts are one outage if they fill more than this share of it.
_FILLED_SHARE = 0.75
# A log from which lines were removed has longer pauses, so it needs more bursts to be one outage.
_SAMPLED_PAUSE = timedelta(seconds=150)
_BURSTS_WHEN_SAMPLED = 6
_CLEAREST_FIRST = {"server": 0, "answer": 1, "audit": 2, "client": 3}


@dataclass(frozen=True)
class Outage:
    """A period in which API calls waited and failed."""

    start: datetime
    """When the first call was sent, if that is known, or else when it failed."""
    end: datetime
    row: Row
    """Its clearest failure, for citing."""
    count: int
    """Records of failed calls. One call can leave several."""
    sources: frozenset[str]
    """Who logged them; see `failed_calls`."""
    from_etcd: bool
    """Whether a live etcd member answered that it had timed out."""

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()

    @property
    def is_seen_by_server(self) -> bool:
        return not self.sources.isdisjoint({"server", "audit"})

    @property
    def is_seen_only_by_clients(self) -> bool:
        return self.sources == {"client"}


@signal(failed_calls)
def api_outages(tables: Tables) -> list[Outage]:
    """Return the outages of the case, in time order."""
    return outages_among(failed_calls(tables))


def outages_among(calls: pl.DataFrame) -> list[Outage]:
    """Group rows of `failed_calls` into outages."""
    if calls.is_empty():
        return []
    # A call of known length counts once for each second, so that it is never split in two.
    count = pl.when("timed").then(pl.max_horizontal("count", "most")).otherwise("count")
    found = bursts(calls.with_columns(count=count.cast(pl.Int64)), gap_seconds=_BURST_GAP_SECONDS)
    periods = pl.DataFrame(
        [(each[0]["time"], each[-1]["last_time"]) for each in _joined(found)],
        schema={"start": TIME, "end": TIME},
        orient="row",
    )
    clearest = pl.col("source").replace_strict(_CLEAREST_FIRST).arg_min()
    rows = (
        calls.join_asof(periods, left_on="time", right_on="start", check_sortedness=False)
        .group_by("start", "end", maintain_order=True)
        .agg(
            pl.col("path", "line", "text", "context", "stream").get(clearest),
            pl.sum("count"),
            time=pl.first("start"),
            sources=pl.col("source").unique(),
            hosts=pl.col("node").drop_nulls().n_unique(),
            from_etcd=pl.col("from_etcd").is_not_null().any(),
        )
    )
    return [
        Outage(x["start"], x["end"], x, x["count"], frozenset(x["sources"]), x["from_etcd"])
        for x in rows.iter_rows(named=True)
        # One client that hears nothing may just have a dead connection.
        if x["sources"] != ["client"] or x["hosts"] > 1
    ]


def _joined(found: pl.DataFrame) -> Iterator[Sequence[Row]]:
    """Yield the bursts of each outage."""
    rows = found["time", "last_time", "seconds", "source"].to_dicts()
    for sparse in split_at_pauses(rows, _SAMPLED_PAUSE, _period):
        if _server_bursts(sparse) >= _BURSTS_WHEN_SAMPLED:
            yield sparse
            continue
        for close in split_at_pauses(sparse, _PAUSE, _period):
            yield from [close] if _is_one_outage(close) else ([burst] for burst in close)


def _is_one_outage(close: Sequence[Row]) -> bool:
    length = (close[-1]["last_time"] - close[0]["time"]).total_seconds()
    is_filled = sum(burst["seconds"] for burst in close) > length * _FILLED_SHARE
    return is_filled or _server_bursts(close) >= _BURSTS_OF_ONE_CALLER


def _server_bursts(found: Sequence[Row]) -> int:
    # Somewhere in a large cluster, a client times out every minute or so.
    return sum(burst["source"] != "client" for burst in found)


def _period(burst: Row) -> tuple[datetime, datetime]:
    return burst["time"], burst["last_time"]
