"""Find, in bulk, the pods in which no check would find a wait. Most pods of a cluster are such."""

import polars as pl

from analyzer.kinds import PODS
from analyzer.schema.objects import CONTAINERS
from analyzer.signals.blockers.drains import failing_drains
from analyzer.signals.object_state import is_down
from analyzer.signals.objects import current
from analyzer.signals.snapshot import KubeObject, Snapshot


def healthy_pods(snapshot: Snapshot) -> set[KubeObject]:
    """Return the pods that have completed, or that are ready and have never restarted."""
    tables = snapshot.tables
    pods = current(tables, PODS)
    if pods.is_empty():
        return set()
    # The counts of a pod leave out its init containers, and so its sidecars.
    unready = current(tables, CONTAINERS).filter(
        pl.col("reason").ne_missing("Completed"),
        pl.col("state").ne_missing("running") | pl.col("ready").ne_missing(True),
    )
    down_nodes = [x.name for x in snapshot.objects if x.kind == "Node" and is_down(x)]
    runs_well = pl.all_horizontal(
        pl.col("phase") == "Running",
        pl.col("status").fill_null("Running") == "Running",
        pl.col("ready_count") == pl.col("container_count"),
        pl.col("restarts") == 0,
        pl.col("readiness_gates").list.len().fill_null(0) == 0,
        ~pl.col("name").is_in(unready["pod"].implode()),
        ~pl.col("node").is_in(down_nodes).fill_null(False),
    )
    healthy = pods.filter(
        runs_well | pl.col("phase").is_in(("Succeeded", "Completed")),
        pl.col("terminating").ne_missing(True),
        ~pl.col("name").is_in([name for kind, name in failing_drains(tables) if kind == "Pod"]),
    )
    return {snapshot.get("Pod", *key) for key in healthy["namespace", "name"].iter_rows()}
