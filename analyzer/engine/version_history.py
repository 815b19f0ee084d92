"""Which version and platform a cluster ran, and when."""

import re
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import polars as pl

from analyzer.engine.fix_status import Version
from analyzer.kinds import NODES
from analyzer.schema.objects import VERSIONS
from analyzer.signals.hosts import hosts
from analyzer.signals.logged_versions import logged_versions
from analyzer.signals.platform import (
    Platform,
    container_runtime,
    shows_openshift,
    single_units,
    talos_nodes,
)
from analyzer.tables import Tables, sole

# OpenShift adds a commit hash to the version of Kubernetes, as in 1.23.3+759c22b.
_OPENSHIFT_BUILD = re.compile(r"\+[0-9a-f]{7,}")


class _Update(NamedTuple):
    """An entry of the ClusterVersion's history."""

    version: str
    started: datetime
    completed: datetime | None


class History:
    """The versions of one cluster over time. A version that the user gave overrides them."""

    def __init__(self, tables: Tables, given: str | None) -> None:
        self.tables, self._given = tables, given
        logged = logged_versions(tables)
        openshift = tables.where(VERSIONS, pl.col("version").is_not_null(), product="OpenShift")
        self._updates = _updates(openshift)
        self._openshift = _distinct(openshift["version"]) or _distinct(logged.openshift)
        self._kubernetes = (
            _distinct(tables.where(VERSIONS, product="Kubernetes")["version"])
            or _distinct(tables[NODES]["kubelet_version"])
            or _distinct(logged.kubernetes)
        )

    @property
    def openshift(self) -> str | None:
        """The newest version of OpenShift, or None if it is unknown."""
        stated = self._updates[-1].version if self._updates else sole(self._openshift)
        return self._given_for("OpenShift") or stated

    @property
    def kubernetes(self) -> str | None:
        """The version of Kubernetes, or None unless the input shows exactly one."""
        stated = sole(text.partition("+")[0] for text in self._kubernetes)
        return self._given_for("Kubernetes") or stated

    @cached_property
    def platform(self) -> Platform:
        """What the commands in the advice must fit."""
        versions = list(filter(None, [self._given_for("OpenShift"), *self._openshift]))
        builds = [text for text in self._kubernetes if _OPENSHIFT_BUILD.search(text)]
        # OpenShift 3.11 is built on Kubernetes 1.11, and 4.1 on 1.13.
        series = [
            each.kubernetes().series for x in versions or builds if (each := Version.parse(x))
        ]
        return Platform(
            is_openshift=bool(versions or builds) or shows_openshift(self.tables),
            is_openshift_3=bool(series) and max(series) <= (1, 11),
            runtime=container_runtime(self.tables),
            single_units=single_units(self.tables),
            is_talos=talos_nodes(self.tables),
        )

    def running(self, time: datetime | None, node: str | None) -> list[Version]:
        """Return each version that may have run: two during an upgrade, none if unknown."""
        if self._given:
            texts = [self._given]
        elif self._updates:
            texts = self._during(time)
        else:
            own = self.tables.where(NODES, name=hosts(self.tables).name(node or ""))
            texts = self._openshift or _distinct(own["kubelet_version"]) or self._kubernetes
        return [version for text in texts if (version := _trusted(text))]

    def _during(self, time: datetime | None) -> list[str]:
        """Return the last update that was complete at `time`, and each one begun since."""
        begun = [each for each in self._updates if time is None or each.started <= time]
        texts = []
        for update in reversed(begun or self._updates[:1]):
            texts.append(update.version)
            if update.completed and (time is None or update.completed <= time):
                break
        return texts

    def _given_for(self, product: str) -> str | None:
        if self._given and (version := Version.parse(self._given)) and version.product == product:
            return self._given.removeprefix("v")
        return None


def _updates(versions: pl.DataFrame) -> list[_Update]:
    """Return the updates in the order of their start."""
    if versions.is_empty():
        return []
    updates = (
        versions.drop_nulls("started")
        # An update that another one replaced also has a completion time.
        .with_columns(pl.when(pl.col("state").ne_missing("Partial")).then("completed"))
        .sort("started", "completed", "version", nulls_last=True)
        .unique(["started", "version"], keep="first", maintain_order=True)
    )
    return [_Update(*row) for row in updates[_Update._fields].rows()]


def _trusted(text: str) -> Version | None:
    """Parse a version, without a patch level that says nothing about its fixes."""
    version = Version.parse(text)
    # OpenShift 3.7 reports 1.7.6+a08f5eeb62, yet has fixes of 1.7.8.
    if version and version.product == "Kubernetes" and _OPENSHIFT_BUILD.search(text):
        return Version(version.series, None)
    return version


def _distinct(versions: pl.Series) -> list[str]:
    return sorted({text.removeprefix("v") for text in versions if text})
