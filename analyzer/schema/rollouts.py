"""Static pod revisions and deletions, from YAML, JSON or pasted output."""

from analyzer.schema.objects import CREATED, NAMED, SEEN
from analyzer.schema.table import INTEGER, QUOTED, TEXT, Table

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

DELETIONS = Table(
    "deletions",
    'Objects that a pasted `oc delete` reported, as in `machine.machine.openshift.io "a" deleted`.',
    {**QUOTED, "kind": (TEXT, "Such as `Machine`"), "name": NAMED["name"]},
)
