"""Which version and platform a cluster ran, and when."""

import re
from datetime import datetime
from functools import cached_property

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


class History:
    """The versions of one cluster over time."""

    def __init__(self, tables: Tables, given: str | None) -> None:
        self.tables, self._given = tables, given
        stated = tables[VERSIONS].drop_nulls("version")
        openshift = stated.filter(product="OpenShift")
        self._steps = (
            openshift.drop_nulls("started")
            # An update that another one replaced also has a completion time.
            .with_columns(pl.when(pl.col("state").ne_missing("Partial")).then("completed"))
            .sort("started", "completed", "version", nulls_last=True)
            .unique(["started", "version"], keep="first", maintain_order=True)
            .select("version", "started", "completed")
            .rows()
        )
        logged = logged_versions(tables)
        self._openshift = _distinct(openshift["version"]) or _distinct(
            logged.filter(product="OpenShift")["version"]
        )
        self._hosts = hosts(tables)
        self._kubelets = tables[NODES].select("name", version="kubelet_version").drop_nulls()
        self._kubernetes = (
            _distinct(stated.filter(product="Kubernetes")["version"])
            or _distinct(self._kubelets["version"])
            or _distinct(logged.filter(product="Kubernetes")["version"])
        )

    @property
    def openshift(self) -> str | None:
        return self._given_for("OpenShift") or (
            self._steps[-1][0] if self._steps else sole(self._openshift)
        )

    @property
    def kubernetes(self) -> str | None:
        return self._given_for("Kubernetes") or sole(
            [text.partition("+")[0] for text in self._kubernetes]
        )

    @cached_property
    def platform(self) -> Platform:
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
        elif self._steps:
            texts = self._during(time)
        else:
            kubelet = self._kubelets.filter(name=self._hosts.name(node or ""))["version"]
            texts = self._openshift or _distinct(kubelet) or self._kubernetes
        return [version for text in texts if (version := _trusted(text))]

    def _during(self, time: datetime | None) -> list[str]:
        begun = [step for step in self._steps if time is None or step[1] <= time] or self._steps[:1]
        texts = []
        for version, _, completed in reversed(begun):
            texts.append(version)
            if completed and (time is None or completed <= time):
                break
        return texts

    def _given_for(self, product: str) -> str | None:
        version = Version.parse(self._given or "")
        return (
            (self._given or "").removeprefix("v")
            if version and version.product == product
            else None
        )


def _trusted(text: str) -> Version | None:
    version = Version.parse(text)
    # OpenShift 3.7 reports 1.7.6+a08f5eeb62, yet has fixes of 1.7.8.
    is_openshift_build = (
        version and version.product == "Kubernetes" and _OPENSHIFT_BUILD.search(text)
    )
    return Version(version.series, None) if version and is_openshift_build else version


def _distinct(versions: pl.Series) -> list[str]:
    return sorted({text.removeprefix("v") for text in versions})
