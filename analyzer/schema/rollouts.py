"""Objects that steer or block a rollout, from YAML, JSON or a pasted table.

The conditions of pools, cluster operators and static pod operators are in `objects.CONDITIONS`.
"""

from analyzer.schema.objects import CREATED, NAMED, SEEN
from analyzer.schema.table import FLAG, INTEGER, QUOTED, TEXT, Table

REVISIONS = Table(
    "revisions",
    "Static pod revisions, from the `revision-status-N` config maps, which outlive events.",
    {
        **SEEN,
        "namespace": (TEXT, "The operand's namespace, such as `openshift-etcd`"),
        "revision": (INTEGER, "The number in the config map's name"),
        "reason": (TEXT, "What triggered it: `data.reason`"),
        **CREATED,
    },
)

NODE_REVISIONS = Table(
    "node_revisions",
    "Each node's revision of a static pod, from `status.nodeStatuses` of the operator's resource.",
    {
        **SEEN,
        "kind": (TEXT, "`Etcd`, `KubeAPIServer`, `KubeControllerManager` or `KubeScheduler`"),
        "node": (TEXT, "The node"),
        "current": (INTEGER, "The revision that it runs: `currentRevision`"),
        "target": (INTEGER, "The revision being installed: `targetRevision`"),
        "latest": (INTEGER, "The newest revision: `status.latestAvailableRevision`"),
    },
)

BUDGETS = Table(
    "budgets",
    "Pod disruption budgets.",
    {
        **SEEN,
        **NAMED,
        "allowed": (INTEGER, "Evictions that it allows now: `status.disruptionsAllowed`"),
        "healthy": (INTEGER, "Its healthy pods: `status.currentHealthy`"),
        "needed": (INTEGER, "Healthy pods that it demands: `status.desiredHealthy`"),
        "expected": (INTEGER, "All its pods: `status.expectedPods`"),
    },
)

CSRS = Table(
    "csrs",
    "Certificate signing requests, without the request or the certificate.",
    {
        **SEEN,
        "name": NAMED["name"],
        "signer": (TEXT, "Such as `kubernetes.io/kubelet-serving`"),
        "requester": (TEXT, "`spec.username`, such as `system:node:worker-1`"),
        "state": (TEXT, "`Pending` (no condition), `Approved`, `Denied` or `Failed`"),
        **CREATED,
    },
)

POOLS = Table(
    "pools",
    "Machine config pools.",
    {
        **SEEN,
        "name": NAMED["name"],
        "paused": (FLAG, "Whether its updates are paused"),
        "machines": (INTEGER, "Its nodes: `status.machineCount`"),
        "updated": (INTEGER, "Those on the current config: `status.updatedMachineCount`"),
        "degraded": (INTEGER, "Those that failed to update: `status.degradedMachineCount`"),
    },
)

DELETIONS = Table(
    "deletions",
    'Objects that a pasted `oc delete` reported, as in `machine.machine.openshift.io "a" deleted`.',
    {**QUOTED, "kind": (TEXT, "Such as `Machine`"), "name": NAMED["name"]},
)
