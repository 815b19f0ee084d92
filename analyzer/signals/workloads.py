"""Name the workload that a pod belongs to, and find the events that kubelets reported."""

import polars as pl

from analyzer.schema.names import RANDOM_CHARACTER
from analyzer.schema.objects import EVENTS
from analyzer.tables import Tables

CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
GENERATED_SUFFIX = rf"(?:-{RANDOM_CHARACTER}{{6,10}}|-\d{{8,}})?-{RANDOM_CHARACTER}{{5}}$|-\d+$"


def workload(pod: pl.Expr, node: pl.Expr) -> pl.Expr:
    """Return the name that a pod shares with its replicas."""
    # A static pod's name ends in its node's.
    without_node = pod.str.strip_suffix("-" + node)
    static = pod.str.extract(f"^(?:openshift-)?({'|'.join(CONTROL_PLANE)})-")
    helper = pod.str.contains("-(?:operator|guard|quorum-guard|backup)-")
    stem = pod.str.replace(GENERATED_SUFFIX, "")
    return pl.coalesce(
        pl.when(~helper).then(static), pl.when(without_node != pod).then(without_node), stem
    )


def kubelet_events(tables: Tables) -> pl.DataFrame:
    """Return the kubelets' events. A pasted table names no reporter, so the reason counts too."""
    usual = ["Pulled", "Started", "Killing", "BackOff", "Unhealthy", "Evicted", "NodeReady"]
    return tables[EVENTS].filter((pl.col("component") == "kubelet") | pl.col("reason").is_in(usual))
