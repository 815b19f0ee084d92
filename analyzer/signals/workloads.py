"""Name the workload that a pod belongs to."""

import polars as pl

from analyzer.schema.names import RANDOM_CHARACTER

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
