"""An OpenShift update, or the rollout of a machine config, has stopped.

The cluster version operator first accepts a release, and then waits for each cluster operator in
turn to be available, not degraded and at the new version. The machine config operator comes last.
It waits for the `master` pool and for any degraded pool. A pool updates no node while it is paused,
or while `maxUnavailable` of its nodes are cordoned, not Ready or short of disk space.

Evidence: the conditions of the ClusterVersion, its operators and the pools, as objects or tables;
the nodes' state and their machine config annotations. A chain that goes on to a pod, a drain or a
node that is down is explained by that finding.

Look-alikes: operators that are degraded for some minutes while the control plane reboots; one
rebooting node in each pool; workers that finish after the update; `RetrievedUpdates=False` and
`Upgradeable=False`, which stop no update under way. A paused pool that no update waits for may be
paused on purpose, and is only `possible`. So is an update that is slow with nothing failing.
"""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from analyzer.rulekit import CONDITIONS, Detection, Limits, Missing, Rule, Tables, kinds
from analyzer.signals.blockers import blocker_graph

from .cluster_version import describe_update
from .pools import describe_pool, pools_of


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    graph = blocker_graph(tables)
    pools = {
        pool: found for pool in pools_of(graph) if (found := describe_pool(graph, pool, limits))
    }
    for version in graph.snapshot.listed("ClusterVersion"):
        if version not in graph.waits or graph.waits[version].rule != RULE.id:
            continue
        # Where the update waits for a pool that is stuck, the pool's finding says more.
        is_own = pools.keys().isdisjoint(graph.chain(version))
        if is_own and (found := describe_update(graph, version, limits)):
            yield _completed(found)
    yield from map(_completed, pools.values())


def _completed(found: Detection) -> Detection:
    """Add what all of this rule's detections share."""
    tags = {*found.tags, "openshift", *filter(None, [found.facts["cause"]])}
    return replace(found, tags=tags, ongoing=True)


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    versions = tables.where(CONDITIONS, kind="ClusterVersion", type="Progressing")
    pools = tables[kinds.MACHINE_CONFIG_POOLS]
    # The times of conditions are not the period that the check saw.
    yield from (versions[["path"]], pools)
    if versions.is_empty() != pools.is_empty():
        lacking = "machine config pools are" if pools.is_empty() else "cluster version is"
        yield Missing(f"the {lacking} not listed")


RULE = Rule("update-stuck", detect, looks_at, reads=(blocker_graph,))
