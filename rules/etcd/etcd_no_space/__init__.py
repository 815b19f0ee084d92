"""etcd reached its space quota and refuses writes.

When any member's database outgrows the quota (2 GiB by default, 8 GiB in OpenShift 4), etcd raises
the NOSPACE alarm for the whole cluster. Reads still work and writes fail at once, so controllers
lose their leases and nothing can be created. The alarm stays until someone disarms it, even after
space has been freed.

Evidence: the alarm in etcd's log or in `etcdctl`; `database space exceeded` in any log, event or
condition. The alert `etcdDatabaseQuotaLowSpace` alone gives a warning that it is close. etcd 3.6
logs no alarms, so there the end shows as a write that succeeds or an API server that recovers.
A must-gather's count of keys shows what fills it.

Look-alikes: `no space left on device`, which is a full disk and not the quota. Writes that hang
instead of failing (`etcd-member-hang`, `etcd-quorum-lost`). A CORRUPT alarm.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables, logs_of
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.signals.etcd.coverage import complete_activity
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.metrics import firing

from .alarm import READS, find_alarm
from .describe import describe_full, describe_nearly_full


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    alerts = firing(tables, "etcdDatabaseQuotaLowSpace")
    if alarm := find_alarm(tables):
        return [describe_full(alarm, alerts, tables, limits)]
    return [describe_nearly_full(alert, tables) for alert in alerts]


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    # The alarm stays until it is disarmed, so logs that begin late still show it.
    yield complete_activity(tables)
    if isinstance(servers := logs_of(tables, "^kube-apiserver$"), pl.DataFrame):
        yield servers
    yield tables.where(ETCD_MEMBERS, pl.col("term").is_not_null() | pl.col("alarm").is_not_null())


RULE = Rule("etcd-no-space", detect, looks_at, reads=(*READS, complete_activity, member_list))
