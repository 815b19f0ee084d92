"""Find who is short of space, from failed writes, evictions, the node's condition and `df`."""

from dataclasses import dataclass, field

import polars as pl

from analyzer.rulekit import (
    CONDITIONS,
    EVENTS,
    PODS,
    Episode,
    Limits,
    Message,
    Row,
    Tables,
    find_episodes,
    signal,
)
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
        *("The node had condition: [", "NodeHasDiskPressure", "ttempting to reclaim"),
    ),
    where=rf"o space left on|DiskPressure"
    rf"|(?:low on resource: |ttempting to reclaim\W+(?:\w+=.)?){_DISK}",
    unless=f"{OPERATOR_STATUS}|{_NOT_A_DISK}",
    fields={"write_failed": "(o space left on)"},
)
# Read-only images are always full.
_IMAGE = r"^(?:/dev/(?:loop|sr)\d|composefs|overlay|none|efivarfs|squashfs|snapfuse|udev|devtmpfs)"
_OF_THE_CLUSTER = r"^/(?:sysroot|run|tmp|var(?:/.*)?)?$|etcd|kubelet|container|docker|rancher"


@dataclass
class Shortage:
    """All that shows one node, or one pod, to be short of space."""

    node: str | None
    pod: str | None
    """As `namespace/name`, if only this pod's own writes fail."""
    condition: Row | None
    """The node's `DiskPressure` condition, whatever its status."""
    episode: Episode | None = None
    """The failed writes and evictions: those that go on, or else the longest."""
    filesystems: list[Row] = field(default_factory=list)

    @property
    def pressure(self) -> Row | None:
        """The condition, if it is true."""
        return self.condition if self.condition and self.condition["status"] == "True" else None

    @property
    def is_listed(self) -> bool:
        """Whether the node's condition or `df` shows it, and not only errors."""
        return bool(self.pressure or self.filesystems)

    @property
    def is_full(self) -> bool:
        return bool(self.filesystems or (self.episode and self.episode["write_failed"]))

    @property
    def ongoing(self) -> bool | None:
        if self.is_listed or not self.episode:
            return True
        # The condition ends the evictions, but says nothing of writes to other disks.
        is_relieved = self.condition and self.condition["status"] == "False"
        return False if is_relieved and not self.is_full else self.episode.ongoing


def find_shortages(tables: Tables, limits: Limits) -> list[Shortage]:
    """Return one for each node with a sign, and for each pod whose node has none."""
    conditions = {row["name"]: row for row in disk_pressure(tables).iter_rows(named=True)}
    found: dict[tuple[str | None, str | None], Shortage] = {}

    def of(node: str | None, pod: str | None = None) -> Shortage:
        key = node, None if (node, None) in found else pod
        return found.setdefault(key, Shortage(node, pod, conditions.get(node)))

    for node, condition in conditions.items():
        if condition["status"] == "True":
            of(node)
    for row in _full_filesystems(tables, limits["full_percent"]).iter_rows(named=True):
        of(row["node"]).filesystems.append(row)
    by = ("node", "own_pod")
    episodes = find_episodes(tables, _records(tables), gap_seconds=limits["gap_seconds"], by=by)
    for episode in sorted(episodes, key=lambda x: (bool(x["own_pod"]), x.ongoing is False)):
        shortage = of(episode["node"], episode["own_pod"])
        shortage.episode = shortage.episode or episode
    return [*found.values()]


def _records(tables: Tables) -> pl.DataFrame:
    """Return the records with their `words`. `own_pod` names a pod that logs its own error."""
    records = mentions(tables, SHORT_OF_SPACE)
    if records.is_empty():
        return records
    is_own = pl.col("write_failed").is_not_null() & (pl.col("found_in") == "log")
    # etcd keeps its data on the node's disk.
    is_own &= pl.col("component").ne_missing("etcd")
    own_pod = pl.when(is_own).then(pl.format("{}/{}", pl.col("namespace").fill_null(""), "pod"))
    records = _with_reporters(records, tables[EVENTS])
    node = pl.coalesce("node", "host", _node_of_pod(tables))
    words = pl.coalesce("message", "text", pl.lit("no space left on device"))
    return with_hosts(tables, records.with_columns(node=node, own_pod=own_pod, words=words))


def _node_of_pod(tables: Tables) -> pl.Expr:
    """Return the node of a record's pod. With no namespace, the pod's name must be unique."""
    pods = current(tables, PODS).drop_nulls(["name", "node"])
    nodes = {f"{ns}/{pod}": node for ns, pod, node in pods["namespace", "name", "node"].rows()}
    nodes.update(pods.unique("name", keep="none")["name", "node"].rows())
    name = pl.coalesce("pod", pl.col("stream").str.extract("^Pod/(.*)"))
    keys = pl.concat_str("namespace", name, separator="/"), name
    return pl.coalesce(x.replace_strict(nodes, default=None, return_dtype=pl.String) for x in keys)


def _with_reporters(records: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Add each event's `host` and `message`. One line of JSON may hold many events."""
    key = ["path", "line", "about"]
    name = pl.concat_str("kind", "name", separator="/", ignore_nulls=True)
    events = events.filter(pl.col("message").str.contains_any(list(SHORT_OF_SPACE.literals)))
    events = events.with_columns(about=pl.when(pl.col("form") != "log").then(name))
    reporters = events[*key, "host", "message"].unique(key, keep="first")
    records = records.with_columns(about=pl.when(pl.col("found_in") != "log").then("stream"))
    return records.join(reporters, on=key, how="left", nulls_equal=True, maintain_order="left")


@signal()
def disk_pressure(tables: Tables) -> pl.DataFrame:
    """Return each node's present `DiskPressure` condition."""
    conditions = current(tables, CONDITIONS)
    return conditions.filter(kind="Node", type="DiskPressure") if len(conditions) else conditions


def _full_filesystems(tables: Tables, percent: float) -> pl.DataFrame:
    """Return the full filesystems that a node is likely to need."""
    full = tables.where(
        FILESYSTEMS,
        pl.col("used_percent") >= percent,
        ~pl.col("source").str.contains(_IMAGE),
        pl.col("mount").str.contains(_OF_THE_CLUSTER),
    )
    if full.is_empty():
        return full
    # One disk is mounted in many places, and its shortest mount point is its own.
    shortest_first = full.sort(pl.col("mount").str.len_bytes(), "path", "line")
    named = with_hosts(tables, shortest_first)
    return named.unique(["node", "source", "resource"], keep="first", maintain_order=True)
