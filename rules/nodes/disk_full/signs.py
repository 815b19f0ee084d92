"""Find the signs of a full disk: failed writes, evictions, the node's condition and `df`."""

import polars as pl

from analyzer.rulekit import CONDITIONS, EVENTS, PODS, Message, Tables
from analyzer.schema.hosts import FILESYSTEMS
from analyzer.signals.mentions import OPERATOR_STATUS, mentions
from analyzer.signals.nodes.host_logs import with_hosts
from analyzer.signals.objects import current

_DISK = "(?:ephemeral-storage|nodefs|imagefs|inodes)"
# The kernel gives the same error when inotify watches, cgroups, mounts and the like run out.
_NOT_A_DISK = (
    r"(?i:inotify|watch|cgroup|keyring|semget|shmget|semaphore|shared memory|/dev/(?:shm|ptmx|full)"
    r"|bpf|veth|netns|unshare|mount(?:ing)? \S+ to rootfs)"
)
SHORT_OF_SPACE = Message(
    "disk-short-of-space",
    (
        *("no space left on device", "No space left on device", "The node was low on resource: "),
        *("had condition: [DiskPressure", "NodeHasDiskPressure", "ttempting to reclaim"),
    ),
    where=rf"o space left on|DiskPressure"
    rf"|(?:low on resource: |ttempting to reclaim\W+(?:\w+=.)?){_DISK}",
    unless=f"{OPERATOR_STATUS}|{_NOT_A_DISK}",
    fields={"write_failed": "(o space left on)"},
)
# Read-only images are always full.
_IMAGE = r"^(?:/dev/(?:loop|sr)\d|composefs|overlay|none|efivarfs|squashfs|snapfuse|udev|devtmpfs)"
_OF_THE_CLUSTER = r"^/(?:sysroot|run|tmp|var(?:/.*)?)?$|etcd|kubelet|container|docker|rancher"


def shortages(tables: Tables) -> pl.DataFrame:
    """Return the records with their `words`. `own_pod` is set for the errors that a pod logs."""
    records = mentions(tables, SHORT_OF_SPACE)
    if records.is_empty():
        return records
    pods = current(tables, PODS).drop_nulls(["name", "node"]).unique("name")
    pod = pl.coalesce("pod", pl.col("stream").str.extract("^Pod/(.*)"))
    node_of_pod = pod.replace_strict(pods["name"], pods["node"], default=None)
    is_own = pl.col("write_failed").is_not_null() & (pl.col("found_in") == "log")
    # etcd keeps its data on the node's disk.
    own_pod = pl.when(is_own & pl.col("component").ne_missing("etcd")).then("pod")
    records = _with_reporters(records, tables[EVENTS])
    node = pl.coalesce("node", "host", node_of_pod)
    words = pl.coalesce("message", "text", pl.lit("no space left on device"))
    return with_hosts(tables, records.with_columns(node=node, own_pod=own_pod, words=words))


def _with_reporters(records: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Add each event's `host` and `message`. One line of JSON may hold many events."""
    key = ["path", "line", "about"]
    name = pl.concat_str("kind", "name", separator="/", ignore_nulls=True)
    reporters = (
        events.filter(pl.col("message").str.contains_any(list(SHORT_OF_SPACE.literals)))
        .select(
            "path", "line", "host", "message", about=pl.when(pl.col("form") != "log").then(name)
        )
        .unique(key, keep="first")
    )
    records = records.with_columns(about=pl.when(pl.col("found_in") != "log").then("stream"))
    return records.join(reporters, on=key, how="left", nulls_equal=True, maintain_order="left")


def disk_pressure(tables: Tables) -> pl.DataFrame:
    """Return each node's present `DiskPressure` condition."""
    conditions = current(tables, CONDITIONS).filter(kind="Node", type="DiskPressure")
    return conditions.with_columns(node="name")


def full_filesystems(tables: Tables, percent: float) -> pl.DataFrame:
    """Return the full filesystems that a node is likely to need."""
    full = tables[FILESYSTEMS].filter(
        pl.col("used_percent") >= percent,
        ~pl.col("source").str.contains(_IMAGE),
        pl.col("mount").str.contains(_OF_THE_CLUSTER),
    )
    shortest_first = full.sort(pl.col("mount").str.len_bytes(), "path", "line")
    return with_hosts(tables, shortest_first).unique(
        ["node", "source", "resource"], keep="first", maintain_order=True
    )
