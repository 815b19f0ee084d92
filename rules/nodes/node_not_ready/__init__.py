"""A node was not Ready, or is not Ready still.

A node turns `Unknown` when its heartbeats stop, and `False` when its kubelet reports a fault. New
pods avoid it at once, and after five minutes its pods are evicted. The finding says what the input
shows of the cause: a reboot, a kubelet restart, the kubelet's own message, or the errors that its
heartbeats met. Nodes that failed or came back together are one finding, which names what they
share: a zone, a node pool or machine set, a network, a role or a version.

Evidence: the Ready condition, even as stray pasted rows; `NodeNotReady` and `NodeReady` events,
with times or only ages; the logs of the controller manager and the kubelet; `oc get nodes`. Where
none of these records an outage, it is possible if heartbeats failed or never arrived for minutes,
if the kubelet repeated a fault for as long, or if a log ends during such errors.

Look-alikes: an outage that ended within an install, an upgrade or a machine config reboot, and a
restart from which the node returned before its pods were evicted, are `low`. A node that was
deleted soon after it went silent was scaled down, and is not reported.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import NODES, Detection, Limits, Missing, Rule, Tables
from analyzer.signals.nodes import node_outages
from analyzer.signals.nodes.agents import agent_logs, short_log_reason
from analyzer.signals.nodes.heartbeats import heartbeat_gaps, heartbeats
from analyzer.signals.nodes.kubelet_faults import fault_episodes
from analyzer.signals.nodes.node_objects import node_events, ready_conditions
from analyzer.signals.nodes.requests import failed_heartbeats
from analyzer.signals.rollouts import rollouts

from .recorded import recorded_outages
from .unrecorded import unrecorded_outages


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    yield from recorded_outages(tables, limits)
    yield from unrecorded_outages(tables, limits)


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    yield tables.where(NODES, pl.col("ready").is_not_null())
    yield from (ready_conditions(tables), node_events(tables), node_outages(tables))
    yield from (agent_logs(tables), heartbeats(tables))
    if tables.are_empty(NODES) and (reason := short_log_reason(tables)):
        yield Missing(reason)


RULE = Rule(
    "node-not-ready",
    detect,
    looks_at,
    reads=(node_outages, failed_heartbeats, fault_episodes, heartbeat_gaps, rollouts),
)
