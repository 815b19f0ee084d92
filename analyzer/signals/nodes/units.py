"""Put together what `systemctl` and the journal say about each systemd unit on each host."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from statistics import median_low

import polars as pl

from analyzer.schema.hosts import UNITS
from analyzer.schema.logs import Message
from analyzer.schema.run_ends import RUN_ENDS
from analyzer.schema.table import Row
from analyzer.signals.exit_reasons import ExitReason
from analyzer.signals.nodes.host_logs import host_activity, host_log_end, on_host_of, with_hosts
from analyzer.sources.bundle_paths import program
from analyzer.tables import Tables, signal

BOOTSTRAP_UNITS = ("node-image-pull", "release-image", "bootkube")
"""The services of an OpenShift bootstrap host, in the order in which they run."""

# What systemd logs, in the words of old and new releases.
_KINDS = {
    "exited": ("ain process exited, code=", "ontrol process exited, code="),
    "failed": ("Failed with result '", " entered failed state"),
    "restarting": ("Scheduled restart job", ", scheduling restart"),
    "gave-up": ("tart request repeated too quickly",),
    "dependency": ("/start failed with result 'dependency'",),
    "cannot-spawn": (": Failed at step ", ": Failed to load environment files"),
    "stopped": (".service: Deactivated successfully", ".service: Succeeded."),
}
_KIND_OF = {words: kind for kind, wordings in _KINDS.items() for words in wordings}
_LOGGED = Message(
    "unit-changed",
    tuple(_KIND_OF),
    # A user's own systemd has another pid, and the words are quoted by programs that run systemctl.
    where=r"(?:^|\[1\]: )(?:Unit |Job |start request .* for )?[\w:@.\\-]+\.(?:service|mount)\b",
    fields={
        "unit": r"([\w:@.\\-]+)\.service\b|([\w:@.\\-]+\.mount)\b",
        "words": f"({'|'.join(_KIND_OF)})",
        "exit": r"code=\w+,? (status=\S+)",
    },
    value=r"restart counter is at (\d+)",
    unit="number",
    budget_per="words",
)
# The journal's tag, where it is not the unit's name.
_TAGS = {
    "docker": ("dockerd", "dockerd-current"),
    "cri-docker": ("cri-dockerd",),
    "k3s-agent": ("k3s",),
    "rke2-server": ("rke2",),
    "rke2-agent": ("rke2",),
    "k0scontroller": ("k0s",),
    "k0sworker": ("k0s",),
    "ovs-configuration": ("configure-ovs.sh",),
    "machine-config-daemon-firstboot": ("machine-config-daemon",),
    "bootkube": ("bootkube.sh",),
    "release-image": ("release-image-download.sh",),
    "node-image-pull": ("node-image-pull.sh",),
}
_SYSTEMD = ["systemd", "init.scope"]
# With back-off, or a program that gives up after a timeout, the failures of one loop are far apart.
_LONGEST_PAUSE = timedelta(minutes=25)
_LAST_WORDS = timedelta(minutes=1)


@dataclass(frozen=True, eq=False)
class Unit:
    """One unit on one host."""

    name: str
    node: str | None
    status: Row | None
    """Its last row of `UNITS`."""
    changes: list[Row]
    """What systemd logged about it, in order. `kind` is a key of `_KINDS`."""
    tables: Tables = field(repr=False)

    @cached_property
    def program(self) -> str:
        """Its usual name: `kubelet` for `snap.kubelet.daemon`."""
        return self.name if self.name.startswith("kubelet-") else str(program(self.name))

    @property
    def tags(self) -> list[str]:
        """The names under which its program logs."""
        return [self.program, *_TAGS.get(self.program, ())]

    @cached_property
    def failures(self) -> list[Row]:
        """Its last series of failures. One exit is logged twice, and a copy of the log again."""
        failed = [x for x in self.changes if x["kind"] == "failed"]
        exits = (
            x for x in self.changes if x["kind"] == "exited" and "=0/" not in (x["exit"] or "")
        )
        series: list[Row] = []
        for row in failed or exits:
            previous = series[-1] if series else {"last_time": None}
            if row["time"] and previous["last_time"]:
                if row["time"] == previous["time"] and row["path"] != previous["path"]:
                    continue
                if row["time"] - previous["last_time"] > _LONGEST_PAUSE:
                    series = []
            series.append(row)
        return series

    @property
    def failure_count(self) -> int:
        return sum(row["count"] for row in self.failures)

    @property
    def failing_seconds(self) -> float | None:
        """The time from the first of its `failures` to the last."""
        if not self.failures or not (first := self.failures[0]["time"]):
            return None
        return float(((self.failures[-1]["last_time"] or first) - first).total_seconds())

    @property
    def usual_run_seconds(self) -> float:
        """The median time between two of its `failures`."""
        dated = (row for row in self.failures if row["time"])
        gaps = [
            (b["last_time"] - a["last_time"]).total_seconds() / b["count"]
            for a, b in pairwise(dated)
        ]
        return float(median_low(gaps or [0]))

    def last(self, *kinds: str) -> Row | None:
        return next((row for row in reversed(self.changes) if row["kind"] in kinds), None)

    @cached_property
    def log_end(self) -> datetime | None:
        """When the logs of its host end."""
        return host_log_end(self.tables, self.changes[-1]) if self.changes else None

    @cached_property
    def activity(self) -> pl.DataFrame:
        """The periods in which its program logged."""
        return self._own(host_activity(self.tables))

    def has_logged_after(self, change: Row) -> bool:
        """Return True if its program logged after one of its `changes`."""
        is_later = (pl.col("path") == change["path"]) & (pl.col("line") > change["last_line"])
        if change["last_time"]:
            # A process's last lines can reach the journal just after the news of its exit.
            is_later &= pl.col("time") >= change["last_time"]
            is_later |= pl.col("last_time") > change["last_time"] + timedelta(seconds=2)
        return not self.activity.filter(is_later).is_empty()

    @cached_property
    def exit_reason(self) -> ExitReason | None:
        """The line with which its program last failed."""
        ends = self._own(_run_ends(self.tables))
        if self.failures and (failed_at := self.failures[-1]["last_time"]):
            time = pl.col("time")
            is_of_series = time >= (self.failures[0]["time"] or failed_at) - _LAST_WORDS
            # A status shows the newest lines, which can be those of the next try.
            is_before = (time <= failed_at + timedelta(seconds=2)) | bool(self.status)
            ends = ends.filter(is_of_series, is_before)
        reasons = [ExitReason(row) for row in ends.sort("time", "line").tail(5).to_dicts()]
        return max(reversed(reasons), key=lambda each: each.is_exit, default=None)

    def _own(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows that its program wrote, known by the tag or by the file."""
        sources = [*filter(None, [self.status]), *self.changes]
        is_own = pl.col("component").is_in(self.tags)
        paths = _single_unit_files(self.tables) & {row["path"] for row in sources}
        is_own |= pl.col("path").is_in(paths) & ~pl.col("component").is_in([*_SYSTEMD, "podman"])
        return rows.filter(is_own, on_host_of(sources[0]))


@signal(_LOGGED)
def unit_changes(tables: Tables) -> pl.DataFrame:
    """Return what systemd logged about units, with the `kind` of each record."""
    rows = tables[_LOGGED].filter(pl.col("component").is_in(_SYSTEMD).fill_null(True))
    rows = rows.with_columns(kind=pl.col("words").replace(_KIND_OF))
    return with_hosts(tables, rows.drop_nulls("unit")).sort("last_time", "path", "line")


@signal(unit_changes)
def units(tables: Tables) -> list[Unit]:
    """Return the units that have a status or a change."""
    changes: defaultdict[tuple[str, str | None, str | None], list[Row]] = defaultdict(list)
    for row in unit_changes(tables).iter_rows(named=True):
        changes[_key(row)].append(row)
    # A status says more than a row of a list.
    listed = with_hosts(tables, tables[UNITS]).sort(pl.col("form") == "status", "path", "line")
    statuses = {_key(row): row for row in listed.iter_rows(named=True)}
    return [
        Unit(key[0], key[1], statuses.get(key), changes.get(key, []), tables)
        for key in dict.fromkeys([*statuses, *changes])
    ]


def _key(row: Row) -> tuple[str, str | None, str | None]:
    return row["unit"], row["node"], None if row["node"] else row["path"]


@signal()
def _run_ends(tables: Tables) -> pl.DataFrame:
    return with_hosts(tables, tables[RUN_ENDS].filter("in_journal"))


@signal(unit_changes)
def _single_unit_files(tables: Tables) -> set[str]:
    """Return the files of `journalctl -u` and `systemctl status`: one unit, and few programs."""
    named = pl.concat(rows.select("path", "unit") for rows in (unit_changes(tables), tables[UNITS]))
    single = named.filter(pl.col("unit").n_unique().over("path") == 1)
    component = pl.col("component")
    programs = host_activity(tables).filter(~component.is_in([*_SYSTEMD, "podman"]))
    return set(single["path"]) - set(programs.filter(component.n_unique().over("path") > 1)["path"])
