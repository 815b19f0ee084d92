"""Find the versions that programs log as they start, for cases whose objects state none."""

from typing import NamedTuple

import polars as pl

from analyzer.schema.logs import Message
from analyzer.tables import Tables, signal

_ANNOUNCED = Message(
    "version-announced",
    (
        "] Version: v1.",
        '"Kubelet version"',
        '] "Version" version="v1.',
        "Starting node ",
        "Starting master on ",
    ),
    fields={
        "kubernetes": r'(?:\] Version: |ersion=")v(1\.\d+\.\d+[\w.+-]*)',
        "openshift": r"Starting (?:node|master on) \S+ \(v(3\.\d+\.\d+[\d.]*)[^)]*\)",
    },
)
# Add-ons announce versions of their own in the same words.
_KUBERNETES_ITSELF = ("kubelet", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


class LoggedVersions(NamedTuple):
    kubernetes: pl.Series
    openshift: pl.Series


@signal(_ANNOUNCED)
def logged_versions(tables: Tables) -> LoggedVersions:
    """Return the versions of Kubernetes and of OpenShift 3 that logs announce."""
    of_kubernetes = tables.where(_ANNOUNCED, pl.col("component").is_in(_KUBERNETES_ITSELF))
    return LoggedVersions(of_kubernetes["kubernetes"], tables[_ANNOUNCED]["openshift"])
