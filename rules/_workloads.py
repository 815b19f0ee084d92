"""What the rules about containers share."""

import polars as pl

from analyzer.rulekit import Tables
from analyzer.schema.objects import EVENTS

CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")

# Kubernetes draws generated suffixes from these characters, which cannot spell a word.
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"


def workload(pod: pl.Expr, node: pl.Expr) -> pl.Expr:
    """The name that a pod shares with its replicas. A static pod's name ends in its node's."""
    unplaced = pod.str.strip_suffix("-" + node)
    static = pod.str.extract(f"^(?:openshift-)?({'|'.join(CONTROL_PLANE)})-")
    helper = pod.str.contains("-(?:operator|guard|quorum-guard|backup)-")
    stem = pod.str.replace(rf"(?:-{_RANDOM}{{6,10}}|-\d{{8,}})?-{_RANDOM}{{5}}$|-\d+$", "")
    return pl.coalesce(pl.when(~helper).then(static), pl.when(unplaced != pod).then(unplaced), stem)


def kubelet_events(tables: Tables) -> pl.DataFrame:
    """Events from kubelets. A table names no reporter, so their usual reasons count too."""
    usual = ["Pulled", "Started", "Killing", "BackOff", "Unhealthy", "Evicted", "NodeReady"]
    return tables[EVENTS].filter((pl.col("component") == "kubelet") | pl.col("reason").is_in(usual))
