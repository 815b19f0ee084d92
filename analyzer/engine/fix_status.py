"""Which version ran when, and whether that version has a fix."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from analyzer.errors import UsageError
from analyzer.rulekit.detection import FixStatus
from analyzer.rulekit.sheet import Release
from analyzer.schema.objects import NODES, VERSIONS
from analyzer.signals.hosts import hosts
from analyzer.signals.logged_versions import logged_versions
from analyzer.tables import Tables, sole

_VERSION = re.compile(r"v?([134])\.(\d+)(?:\.(?:z|(\d+)))?(?:\.\d+)*(-[\w.-]+)?(?:\+[\w.-]+)?")
_PRERELEASE = re.compile(r"-(?:alpha|beta|rc|ec|fc|0\.(?:nightly|ci|okd|\d))")
_EARLY_OPENSHIFT_4 = {1: 13, 2: 14}  # From 4.3 on, Kubernetes is 13 minors ahead.


@dataclass(frozen=True)
class Version:
    series: tuple[int, int]
    patch: int | None
    is_prerelease: bool = False

    @staticmethod
    def parse(text: str) -> "Version | None":
        if not (match := _VERSION.fullmatch(text.strip())):
            return None
        patch = None if match[3] is None else int(match[3])
        return Version(
            (int(match[1]), int(match[2])), patch, bool(_PRERELEASE.match(match[4] or ""))
        )

    @property
    def product(self) -> str:
        return "Kubernetes" if self.series[0] == 1 else "OpenShift"

    def kubernetes(self) -> "Version":
        """The series that it is built on; backports make the patch level meaningless."""
        major, minor = self.series
        if major == 4:
            minor = _EARLY_OPENSHIFT_4.get(minor, minor + 13)
        return self if major == 1 else Version((1, minor), None)


def check_version(text: str) -> None:
    if Version.parse(text) is None:
        raise UsageError(
            f"{text!r} is not an OpenShift or Kubernetes version, such as 4.10.3 or 1.23.5"
        )


def status_of(fixed_in: Sequence[Release], running: Iterable[Version]) -> FixStatus:
    """`unknown` unless every version that may have been running gives the same answer."""
    statuses = {_status(fixed_in, version) for version in running}
    return statuses.pop() if len(statuses) == 1 else "unknown"


def _status(fixed_in: Sequence[Release], running: Version) -> FixStatus:
    if not any(release.product == running.product for release in fixed_in):
        running = running.kubernetes()
    releases = {
        version.series: (version, release.verified)
        for release in fixed_in
        if release.product == running.product and (version := Version.parse(release.version))
    }
    if not releases:
        return "unknown"
    if running.series not in releases:
        return "present" if running.series > max(releases) else "missing"
    first, verified = releases[running.series]
    if not verified or first.patch is None:
        return "unknown"
    if running.patch is None:
        return "present" if first.patch == 0 else "unknown"
    if running.patch == first.patch and running.is_prerelease:
        return "unknown"
    return "present" if running.patch >= first.patch else "missing"


class History:
    """The versions of one cluster over time."""

    def __init__(self, tables: Tables, given: str | None) -> None:
        self._given = given
        stated = tables[VERSIONS].drop_nulls("version")
        openshift = stated.filter(product="OpenShift")
        self._steps = (
            openshift.drop_nulls("started")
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

    def running(self, time: datetime | None, node: str | None) -> list[Version]:
        """Every version that may have been running: two during an upgrade, none if unknown."""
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
        version and version.product == "Kubernetes" and re.search(r"\+[0-9a-f]{7,}", text)
    )
    return Version(version.series, None) if version and is_openshift_build else version


def _distinct(versions: pl.Series) -> list[str]:
    return sorted({text.removeprefix("v") for text in versions})
