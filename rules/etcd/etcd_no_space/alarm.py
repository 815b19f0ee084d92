"""Find the NOSPACE alarm, and whether it is still set."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import (
    CONDITIONS,
    EVENTS,
    Evidence,
    Limits,
    Message,
    Need,
    Tables,
    cite_first,
    earliest,
    latest,
)
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.etcd.peer_messages import ID
from analyzer.signals.streams import logs

_EXCEEDED = "mvcc: database space exceeded"

_ALARM = Message(
    "etcd-nospace-alarm",
    ("NOSPACE",),
    where="alarm",
    fields={
        "id": rf'raised by peer {ID}|"from":"{ID}"',
        "disarmed": "alarm (disarmed)",
    },
)
_REFUSED = Message("etcd-write-refused", (_EXCEEDED, "etcdserver: no space"))
# etcd 3.6 does not log its alarms. These two lines show that one may have been dealt with.
_WRITTEN = Message(
    "etcd-write-accepted",
    ('"response type":"/etcdserverpb.KV/Put"', '"response type":"/etcdserverpb.KV/Txn"'),
    where=r'"response size":[1-9].*value_size:',
)
_DEFRAGMENTED = Message("etcd-defragmented", ("finished defragment",))
READS: tuple[Need, ...] = (_ALARM, _REFUSED, _WRITTEN, _DEFRAGMENTED)


@dataclass(frozen=True)
class Alarm:
    """The rows that show the alarm, by their source."""

    raised: pl.DataFrame
    """In etcd's log."""
    listed: pl.DataFrame
    """By etcdctl."""
    refused: pl.DataFrame
    """The errors of writes, in any log."""
    quoted: tuple[pl.DataFrame, ...]
    """The same errors in events and conditions."""

    @property
    def start(self) -> datetime | None:
        return earliest(pl.concat(x["time"] for x in (self.raised, self.refused, *self.quoted)))

    @property
    def last_seen(self) -> datetime | None:
        logged = [self.raised["last_time"], self.refused["last_time"]]
        return latest(pl.concat([*logged, *(rows["time"] for rows in self.quoted)]))


def find_alarm(tables: Tables) -> Alarm | None:
    """Return what shows that the alarm was raised, if anything does."""
    raised = tables.where(_ALARM, pl.col("disarmed").is_null())
    listed = tables.where(ETCD_MEMBERS, pl.col("alarm").str.contains("NOSPACE", literal=True))
    quotes = pl.col("message").str.contains(_EXCEEDED, literal=True)
    quoted = tables.where(EVENTS, quotes), tables.where(CONDITIONS, quotes)
    rows = raised, listed, tables[_REFUSED]
    return Alarm(*rows, quoted) if any(map(len, (*rows, *quoted))) else None


def alarm_state(alarm: Alarm, tables: Tables, limits: Limits) -> tuple[bool | None, list[Evidence]]:
    """Return whether the alarm is still set, and the evidence for that."""
    last = alarm.last_seen
    echo = timedelta(seconds=limits["echo"])
    disarmed = tables[_ALARM].drop_nulls(["disarmed", "time"]).tail(1)
    if not disarmed.is_empty() and (last is None or disarmed["time"][0] >= last - echo):
        return False, cite_first(disarmed, "Disarmed", "the alarm was cleared")
    if last is None or len(alarm.listed):
        return True, []
    later = pl.col("last_time") > last
    if written := cite_first(tables[_WRITTEN].filter(later), "Recovered", "a write succeeded"):
        return False, written
    refusing = [logs(tables)[x] for x in set(alarm.refused["stream"]) if x in logs(tables)]
    recovered = [log for log in refusing if log.end - last > echo]
    # An API server renews its lease every 10 s, and logs each failure.
    if any(log.component == "kube-apiserver" for log in recovered):
        return False, []
    defragmented = cite_first(tables[_DEFRAGMENTED].filter(later), "Defrag", "space was freed")
    # A version that logs the alarm would also have logged its end.
    if tables.are_empty(_ALARM) and (recovered or defragmented):
        return None, defragmented
    return True, []
