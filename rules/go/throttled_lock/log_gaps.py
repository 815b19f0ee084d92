"""Find calls in a kubelet's log that began and then logged nothing for a long time.

The Azure SDK does not log its 429s, so such a gap is the only trace that the lock leaves in a log.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import Tables
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.table import Row

ATTACH = Message(
    "wait-for-attach",
    (
        "MountVolume.WaitForAttach entering for volume",
        "MountVolume.WaitForAttach succeeded for volume",
        "MountVolume.WaitForAttach failed for volume",
    ),
    where=r"kubernetes\.io/azure-disk|Cannot find Lun",
    fields={
        "step": r"WaitForAttach (entering|succeeded|failed)",
        "volume": r'WaitForAttach \w+ for volume \\*"([^"\\]+)',
        "no_lun": r"(Cannot find Lun)",
    },
)
ADDRESSES = Message(
    "node-addresses",
    (
        "Requesting node addresses from cloud provider",
        "Node addresses from cloud provider for node",
    ),
    fields={"step": r"(Requesting) node addresses"},
)
ASKS_AZURE_FOR_LUN = Message("begin-get-disk-lun", ("WaitForAttach: begin to GetDiskLun",))
MOUNT_TIMEOUTS = Message(
    "mount-timeout",
    ("timeout expired waiting for volumes to attach", "Unable to attach or mount volumes"),
)

_PROCESS = ("stream", "node", "pid")


@dataclass(frozen=True)
class Gap:
    """A call that was logged as begun, and not as finished for a long time."""

    begun: Row
    finished: Row | None
    end: datetime

    @property
    def start(self) -> datetime:
        start: datetime = self.begun["last_time"]
        return start

    @property
    def node(self) -> str | None:
        node: str | None = self.begun["node"]
        return node

    @property
    def is_open(self) -> bool:
        """Return True if the log never shows the call's end."""
        return self.finished is None

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()

    def overlaps(self, start: datetime, end: datetime) -> bool:
        return self.start <= end and start <= self.end


def attach_gaps(tables: Tables, least_seconds: float) -> list[Gap]:
    """Return the silent WaitForAttach calls for Azure disks, the longest first."""
    begins = pl.col("step") == "entering"
    return _gaps(tables, tables[ATTACH], begins, ("volume",), least_seconds)


def address_gaps(tables: Tables, least_seconds: float) -> list[Gap]:
    """Return the silent requests for a node's addresses, the longest first."""
    return _gaps(tables, tables[ADDRESSES], pl.col("step").is_not_null(), (), least_seconds)


def _gaps(
    tables: Tables, hits: pl.DataFrame, begins: pl.Expr, by: tuple[str, ...], least_seconds: float
) -> list[Gap]:
    """Return gaps, longest first. An unfinished call lasts until its process stops logging."""
    if hits.is_empty():
        return []
    keys = (*_PROCESS, *by)
    alive = tables[ACTIVITY].group_by(_PROCESS).agg(alive=pl.col("last_time").max())
    rows = (
        hits.drop_nulls("time")
        .with_columns(begins=begins)
        .sort("last_time", "last_line", "path")
        .with_columns(following=pl.struct(pl.all()).shift(-1).over(keys))
        .join(alive, on=_PROCESS, how="left", nulls_equal=True, maintain_order="left")
        .with_columns(end=pl.coalesce(pl.col("following").struct["time"], "alive"))
        .filter("begins", pl.col("end") - pl.col("last_time") >= timedelta(seconds=least_seconds))
        # It began again with no result in between, so the result was lost or is not logged.
        .filter(~pl.col("following").struct["begins"].fill_null(False))
    )
    gaps = [Gap(row, row["following"], row["end"]) for row in rows.iter_rows(named=True)]
    return sorted(gaps, key=lambda gap: -gap.seconds)
