"""What a pod's name says about it."""

import polars as pl

CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")

# Kubernetes draws generated suffixes from these characters, which cannot spell a word.
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"


def workload(pod: pl.Expr) -> pl.Expr:
    """The name that a pod shares with the other replicas of its workload."""
    static = pod.str.extract(f"^(?:openshift-)?({'|'.join(CONTROL_PLANE)})-")
    helper = pod.str.contains("-(?:operator|guard|quorum-guard|backup)-")
    stem = pod.str.replace(rf"(?:-{_RANDOM}{{6,10}}|-\d{{8,}})?-{_RANDOM}{{5}}$|-\d+$", "")
    return pl.coalesce(pl.when(~helper).then(static), stem)
