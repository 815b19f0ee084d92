"""The messages about the NOSPACE alarm, and whether it is still set."""

from datetime import datetime, timedelta

import polars as pl

from analyzer.rulekit import Evidence, Limits, Message, Need, Tables, cite_first
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.etcd.coverage import logs
from analyzer.signals.etcd.peer_messages import ID

EXCEEDED = "mvcc: database space exceeded"

ALARM = Message(
    "etcd-nospace-alarm",
    ("NOSPACE",),
    where="alarm",
    fields={
        "id": rf'raised by peer {ID}|"from":"{ID}"',
        "disarmed": "alarm (disarmed)",
    },
)
REFUSED = Message("etcd-write-refused", (EXCEEDED, "etcdserver: no space"))
# etcd 3.6 does not log its alarms. These two lines show that one may have been dealt with.
_WRITTEN = Message(
    "etcd-write-accepted",
    ('"response type":"/etcdserverpb.KV/Put"', '"response type":"/etcdserverpb.KV/Txn"'),
    where=r'"response size":[1-9].*value_size:',
)
_DEFRAGMENTED = Message("etcd-defragmented", ("finished defragment",))


READS: tuple[Need, ...] = (ALARM, REFUSED, _WRITTEN, _DEFRAGMENTED, logs)


def listed_alarms(tables: Tables) -> pl.DataFrame:
    """Return the rows in which etcdctl shows the alarm."""
    return tables[ETCD_MEMBERS].filter(pl.col("alarm").str.contains("NOSPACE"))


def alarm_state(
    last: datetime | None, tables: Tables, limits: Limits
) -> tuple[bool | None, list[Evidence]]:
    """Return whether the alarm is still set after the refusal at `last`, and the evidence."""
    echo = timedelta(seconds=limits["echo"])
    disarmed = tables[ALARM].drop_nulls(["disarmed", "time"]).tail(1)
    if not disarmed.is_empty() and (last is None or disarmed["time"][0] >= last - echo):
        return False, cite_first(disarmed, "Disarmed", "the alarm was cleared")
    if last is None or not listed_alarms(tables).is_empty():
        return True, []
    later = pl.col("last_time") > last
    if written := cite_first(tables[_WRITTEN].filter(later), "Recovered", "a write succeeded"):
        return False, written
    refusing = [logs(tables)[x] for x in tables[REFUSED]["stream"].unique() if x in logs(tables)]
    recovered = [log for log in refusing if log.end - last > echo]
    # An API server renews its lease every 10 s, and logs each failure.
    if any(log.component == "kube-apiserver" for log in recovered):
        return False, []
    defragmented = cite_first(tables[_DEFRAGMENTED].filter(later), "Defrag", "space was freed")
    # A version that logs the alarm would also have logged its end.
    if tables[ALARM].is_empty() and (recovered or defragmented):
        return None, defragmented
    return True, []
