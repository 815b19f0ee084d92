"""Find the versions that programs log as they start, for cases whose objects state none."""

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


@signal(_ANNOUNCED)
def logged_versions(tables: Tables) -> pl.DataFrame:
    """Return the columns `product` and `version`."""
    lines = tables[_ANNOUNCED]
    kubernetes = lines.filter(pl.col("component").is_in(_KUBERNETES_ITSELF))["kubernetes"]
    rows = [("Kubernetes", version) for version in kubernetes.drop_nulls()]
    rows += [("OpenShift", version) for version in lines["openshift"].drop_nulls()]
    return pl.DataFrame(rows, {"product": pl.String, "version": pl.String}, orient="row")
