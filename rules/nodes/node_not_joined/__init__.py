"""A node cannot join the cluster: it cannot register, or it never gets a network plugin.

To join, a host must reach the API, trust its certificate, be let in by its token, get a client
certificate approved, register, and get a network plugin. The cause is the first of these steps that
still fails. A node whose certificate has expired must take the same steps again.

Evidence: the kubelet's errors as it registers; the output of `kubeadm join`; the logs of k3s and
RKE2 agents; a Ready condition that has lacked a network plugin since the node was created; the
console of a CoreOS host, which must first fetch its Ignition config from the cluster.

Look-alikes: every new kubelet is refused as `system:anonymous` until its certificate is issued, and
has no network for a minute or two. The first nodes of an install wait for the API. These are not
reported if the node then joins, unless that took very long.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables, rows_or_logs
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.nodes.kubelet_faults import fault_episodes

from .attempts import JOINED, join_errors, joins
from .ignition import FETCH, without_config
from .network import without_network
from .registration import failed_registrations


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    yield from without_config(tables, limits)
    failed = failed_registrations(tables, limits)
    yield from failed
    unregistered = {node for each in failed if each.ongoing is not False for node in each.hosts}
    yield from without_network(tables, limits, unregistered)


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    """Return the hosts' own logs. A host that never joined is in no list of nodes."""
    return rows_or_logs(tables, [join_errors(tables), tables[JOINED]], "^(?:kubelet|k3s|rke2)$")


RULE = Rule(
    "node-not-joined",
    detect,
    looks_at,
    reads=(FETCH, join_errors, joins, fault_episodes, blocker_graph),
)
