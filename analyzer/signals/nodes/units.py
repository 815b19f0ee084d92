"""Put together what `systemctl` and the journal say about each systemd unit on each host."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from statistics import median_low

import polars as pl

from analyzer.schema.hosts import UNITS
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.run_ends import RUN_ENDS
from analyzer.schema.table import Row
from analyzer.signals.exit_reasons import ExitReason
from analyzer.signals.nodes.host_logs import (
    Host,
    by_host,
    host_activity,
    host_log_end,
    host_of,
    is_after,
    with_hosts,
)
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
# These log about a unit in its own journal.
_NOT_ITS_PROGRAM = [*_SYSTEMD, "podman"]
# With back-off, or a program that gives up after a timeout, the failures of one loop are far apart.
_LONGEST_PAUSE = timedelta(minutes=25)
# A program logs why it fails within this time before it exits.
_LAST_WORDS = timedelta(minutes=1)
# A process's last lines can reach the journal just after the news of its exit.
_JOURNAL_DELAY = timedelta(seconds=2)
_RECENT_RUNS = 5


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
            if series and row["time"] and (previous := series[-1])["last_time"]:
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

    @property
    def neighbours(self) -> list["Unit"]:
        """The other units of its host."""
        return [each for each in units(self.tables) if each.node == self.node and each is not self]

    def last(self, kind: str) -> Row | None:
        """Return its last change of this kind."""
        return next((row for row in reversed(self.changes) if row["kind"] == kind), None)

    @cached_property
    def log_end(self) -> datetime | None:
        """When the logs of its host end."""
        return host_log_end(self.tables, self.changes[-1]) if self.changes else None

    @cached_property
    def activity(self) -> list[Row]:
        """The periods in which its program logged."""
        return self._own(host_activity(self.tables))

    def has_logged_after(self, change: Row) -> bool:
        """Return True if its program logged after one of its `changes`."""
        end = change["last_time"]
        return any(
            (each["path"] == change["path"] and is_after(each, change))
            or (end and each["last_time"] and each["last_time"] > end + _JOURNAL_DELAY)
            for each in self.activity
        )

    @cached_property
    def exit_reason(self) -> ExitReason | None:
        """The line with which its program last failed."""
        ends = self._own(_run_ends(self.tables))
        if self.failures and (failed_at := self.failures[-1]["last_time"]):
            earliest = (self.failures[0]["time"] or failed_at) - _LAST_WORDS
            ends = [each for each in ends if each["time"] and each["time"] >= earliest]
            if not self.status:  # A status shows the newest lines, which can be of the next try.
                ends = [each for each in ends if each["time"] <= failed_at + _JOURNAL_DELAY]
        newest_first = map(ExitReason, reversed(ends[-_RECENT_RUNS:]))
        return max(newest_first, key=lambda each: each.is_exit, default=None)

    def _own(self, rows: Mapping[Host, list[Row]]) -> list[Row]:
        """Return the rows that its program wrote, known by the tag or by the file."""
        sources = [*filter(None, [self.status]), *self.changes]
        paths = _single_unit_files(self.tables) & {row["path"] for row in sources}
        tags = self.tags
        return [
            row
            for row in rows[host_of(sources[0])]
            if row["component"] in tags
            or (row["path"] in paths and row["component"] not in (None, *_NOT_ITS_PROGRAM))
        ]


@signal(_LOGGED)
def unit_changes(tables: Tables) -> pl.DataFrame:
    """Return what systemd logged about units, with the `kind` of each record."""
    by_systemd = pl.col("component").is_in(_SYSTEMD).fill_null(True)
    if (rows := tables.where(_LOGGED, by_systemd, pl.col("unit").is_not_null())).is_empty():
        return rows
    rows = rows.with_columns(kind=pl.col("words").replace(_KIND_OF))
    return with_hosts(tables, rows).sort("last_time", "path", "line")


@signal(unit_changes)
def units(tables: Tables) -> list[Unit]:
    """Return the units that have a status or a change."""
    changes: defaultdict[tuple[str, Host], list[Row]] = defaultdict(list)
    for row in unit_changes(tables).iter_rows(named=True):
        changes[row["unit"], host_of(row)].append(row)
    listed = with_hosts(tables, tables[UNITS]).to_dicts()
    # A status says more than a row of a list.
    listed.sort(key=lambda row: (row["form"] == "status", row["path"], row["line"]))
    statuses = {(row["unit"], host_of(row)): row for row in listed}
    return [
        Unit(name, host[0], statuses.get((name, host)), changes.get((name, host), []), tables)
        for name, host in dict.fromkeys([*statuses, *changes])
    ]


@signal()
def _run_ends(tables: Tables) -> Mapping[Host, list[Row]]:
    return by_host(with_hosts(tables, tables[RUN_ENDS].filter("in_journal")).sort("time", "line"))


@signal(unit_changes)
def _single_unit_files(tables: Tables) -> set[str]:
    """Return the files of `journalctl -u` and `systemctl status`: one unit, and one program."""
    named = pl.concat(rows["path", "unit"] for rows in (unit_changes(tables), tables[UNITS]))
    single = named.filter(pl.col("unit").n_unique().over("path") == 1)
    programs = tables[ACTIVITY].filter(
        pl.col("pod").is_null(), ~pl.col("component").is_in(_NOT_ITS_PROGRAM)
    )
    mixed = programs.filter(pl.col("component").n_unique().over("path") > 1)
    return set(single["path"]) - set(mixed["path"])
