"""A node's disk, or a volume of a pod, is out of space or inodes.

When less than 10% of its disk is free (15% for images), a kubelet reports `DiskPressure`, refuses
new pods and evicts running ones. When nothing is free, writes fail, and the runtime, etcd or the
kubelet exits. All signs on one node are one finding. A pod whose own writes fail on a node with no
such sign is reported by itself, because its volume may be what is full.

Evidence: `no space left on device` in logs, events and conditions; the `DiskPressure` condition;
evictions for ephemeral storage or inodes; `df` and `df -i`.

Look-alikes: the same error when inotify watches, cgroups or shared memory run out; a pod that was
evicted for exceeding its own limit; read-only images, which are always full; etcd's quota
(`etcd-no-space`). A shortage that ended after a few errors is `low`.
"""

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables, importance, rows_or_logs
from analyzer.schema.hosts import FILESYSTEMS

from .report import describe
from .shortages import SHORT_OF_SPACE, disk_pressure, find_shortages


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    found = (describe(each, limits) for each in find_shortages(tables, limits))
    return sorted(found, key=importance, reverse=True)


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    rows = [disk_pressure(tables), tables[FILESYSTEMS], tables[SHORT_OF_SPACE]]
    return rows_or_logs(tables, rows, "^(?:kubelet|k3s)$")


RULE = Rule("disk-full", detect, looks_at, reads=(SHORT_OF_SPACE,))
