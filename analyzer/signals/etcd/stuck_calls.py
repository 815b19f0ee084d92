"""Find calls to etcd that goroutine dumps show waiting for an answer."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analyzer.schema.detection import Evidence, cite
from analyzer.schema.goroutines import DUMPS, GOROUTINES, STACK_FRAMES
from analyzer.tables import Tables, signal
from analyzer.wording import counted, span

# Watches and keepalives are old by design, so only calls that expect one answer count.
_V3_CALL = r"etcdserverpb\.\(\*(kVClient\)\.(Range|Txn|Put|DeleteRange)|leaseClient\)\.LeaseGrant)$"
_V2_CALL = r"etcd/client\.\(\*httpKeysAPI\)\.(Get|Set|Create|Update|Delete)$"
_NO_CONNECTION = r"\(\*pickerWrapper\)\.pick$|\(\*simpleBalancer\)\.Get$"
_CLIENT = r"etcd/client(v3|/v3)?\."
# After a failover a stray call or two, such as the compactor's, stays on the dead socket.
_FEWEST_CALLS = 5
# The runtime can show one minute for a wait that is much younger.
_OLD_MINUTES = 2


@dataclass(frozen=True)
class StuckCalls:
    """Many calls to etcd that one dump shows waiting."""

    seconds: float
    start: datetime | None
    end: datetime | None
    evidence: Evidence
    v2: bool
    """Whether etcd's v2 client made them."""
    connected: bool
    """Whether they were sent. If not, the client knows that its endpoints are dead."""


@signal()
def stuck_calls(tables: Tables) -> StuckCalls | None:
    """Return the longest wait of many calls, by their age or by the time between two dumps."""
    calls = _calls(tables)
    if calls is None:
        return None
    old = _per_dump(calls.filter(pl.col("minutes") >= _OLD_MINUTES)).with_columns(
        seconds=pl.col("minutes") * 60.0
    )
    age = pl.col("time") - pl.col("time").min().over("node", "component")
    unsent = _per_dump(calls.filter("unsent")).with_columns(
        seconds=age.dt.total_seconds().cast(pl.Float64).fill_null(0)
    )
    groups = pl.concat([old, unsent]).sort("seconds", "path", descending=[True, False])
    if groups.is_empty():
        return None
    worst = groups.row(0, named=True)
    waiting = "for a connection to etcd" if worst["unsent"] else "on etcd"
    length = f", over {span(worst['seconds'])}" if worst["seconds"] else ""
    note = f"{counted(worst['count'], 'call')} waiting {waiting}{length}"
    return StuckCalls(
        seconds=worst["seconds"],
        start=worst["time"] and worst["time"] - timedelta(seconds=worst["seconds"]),
        end=worst["time"],
        evidence=cite(worst, "Dump", note),
        v2=worst["v2"],
        connected=not worst["unsent"],
    )


def _calls(tables: Tables) -> pl.DataFrame | None:
    """Return the goroutines that are in a call to etcd, or None if no stack has one."""
    function = pl.col("function").str
    calling = tables.where(STACK_FRAMES, function.contains(f"{_V3_CALL}|{_V2_CALL}"))
    if calling.is_empty():
        return None
    stacks = (
        tables[STACK_FRAMES]
        .join(calling, on="stack", how="semi")
        .group_by("stack")
        .agg(v2=function.contains(_V2_CALL).any(), unsent=function.contains(_NO_CONNECTION).any())
    )
    dumps = tables[DUMPS].select("dump", "time", "node", "component")
    return tables[GOROUTINES].join(stacks, on="stack").join(dumps, on="dump")


def _per_dump(calls: pl.DataFrame) -> pl.DataFrame:
    """Return the oldest call of each dump that has many, with their `count`."""
    oldest_first = calls.sort(
        "minutes", "path", "line", descending=[True, False, False], nulls_last=True
    )
    groups = oldest_first.group_by("dump", maintain_order=True).agg(
        pl.exclude("count").first(), pl.col("count").sum()
    )
    return groups.filter(pl.col("count") >= _FEWEST_CALLS)


def dumps_of_clients(tables: Tables) -> pl.DataFrame:
    """Return the dumps of programs that use etcd. Their watches always show in a dump."""
    if tables.are_empty(STACK_FRAMES):
        return tables[DUMPS]
    using = tables[STACK_FRAMES].filter(pl.col("function").str.contains(_CLIENT))
    if using.is_empty():
        return DUMPS.frame()
    goroutines = tables[GOROUTINES].join(using, on="stack", how="semi")
    return tables[DUMPS].join(goroutines, on="dump", how="semi", maintain_order="left")
