"""Decide whether a version of OpenShift or Kubernetes has a fix."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from analyzer.errors import UsageError
from analyzer.rulekit.sheet import Release
from analyzer.schema.detection import FixStatus

_VERSION = re.compile(r"v?([1345])\.(\d+)(?:\.(?:z|(\d+)))?(?:\.\d+)*(-[\w.-]+)?(?:\+[\w.-]+)?")
_PRERELEASE = re.compile(r"-(?:alpha|beta|rc|ec|fc|0\.(?:nightly|ci|okd|\d))")
_EARLY_OPENSHIFT_4 = {1: 13, 2: 14}  # From 4.3 on, Kubernetes is 13 minors ahead.
_KUBERNETES_MINOR_OF_5_0 = 36


@dataclass(frozen=True)
class Version:
    """A version of OpenShift or Kubernetes. `patch` is None where only the series is known."""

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
        """Return the Kubernetes series that it is built on. Backports hide the patch level."""
        major, minor = self.series
        if major == 4:
            minor = _EARLY_OPENSHIFT_4.get(minor, minor + 13)
        elif major == 5:
            minor += _KUBERNETES_MINOR_OF_5_0
        return self if major == 1 else Version((1, minor), None)


def check_version(text: str) -> None:
    """Raise `UsageError` if `text` is not a version."""
    if Version.parse(text) is None:
        raise UsageError(
            f"{text!r} is not an OpenShift or Kubernetes version, such as 4.10.3 or 1.23.5"
        )


def status_of(fixed_in: Sequence[Release], running: Iterable[Version]) -> FixStatus:
    """Return `unknown` unless every version that may have run gives the same answer."""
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
