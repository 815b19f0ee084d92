"""Kubernetes objects, whether they came as YAML, JSON, a pasted table or a log line."""

from analyzer.schema.table import (
    CLOCK,
    FLAG,
    INTEGER,
    NUMBER,
    QUOTED,
    TEXT,
    TEXTS,
    TIME,
    Columns,
    Table,
)

SEEN: Columns = {
    **QUOTED,
    "listing": (TEXT, "Rows that were listed together, and so show one moment, share this"),
    "seen_at": (TIME, "That moment, if known"),
}
NAMED: Columns = {"namespace": (TEXT, "Namespace"), "name": (TEXT, "Name")}
CREATED: Columns = {
    "created": (TIME, "Creation time"),
    "age_seconds": (NUMBER, "Age as a table printed it, rounded down"),
    "age_step_seconds": (NUMBER, "That rounding: the true age is less than this much greater"),
}

EVENTS = Table(
    "events",
    "Events of both API styles, from objects, tables and operators' logs; each counts once.",
    {
        **SEEN,
        "form": (TEXT, "`object`, `table` or `log`"),
        "event": (INTEGER, "Shared by the rows of one event: a log may time a repeat of it"),
        "uid": (TEXT, "The event's own uid"),
        "event_name": (TEXT, "The event's own name"),
        "namespace": (TEXT, "Namespace"),
        "kind": (TEXT, "Kind of the object that it is about, such as `Node`"),
        "name": (TEXT, "Name of that object"),
        "type": (TEXT, "`Normal` or `Warning`"),
        "reason": (TEXT, "Reason"),
        "message": (TEXT, "Message"),
        "component": (TEXT, "Who reported it, such as `kubelet` or `node-controller`"),
        "host": (TEXT, "The reporter's host"),
        "count": (INTEGER, "Occurrences; only the first and the last keep their time"),
        "first_time": (TIME, "First occurrence; null if a table gives only an age"),
        "time": (TIME, "Last occurrence; null if a table gives only an age"),
        "first_age_seconds": (NUMBER, "Age of the first occurrence, as a table printed it"),
        "age_seconds": (NUMBER, "Age of the last occurrence, as a table printed it"),
        "age_step_seconds": CREATED["age_step_seconds"],
        **CLOCK,
    },
)

NODES = Table(
    "nodes",
    "Nodes: one row for each state in which a node was seen.",
    {
        **SEEN,
        "name": NAMED["name"],
        "roles": (TEXTS, "Roles, such as `master` and `worker`"),
        "addresses": (TEXTS, "IP addresses and host names"),
        "ready": (TEXT, "`True`, `False` or `Unknown`; `NotReady` if a table does not say which"),
        "unschedulable": (FLAG, "Whether it is cordoned"),
        "kubelet_version": (TEXT, "Kubelet version"),
        "boot_id": (TEXT, "Changes with each boot"),
        "provider_id": (TEXT, "The cloud's id for it"),
        "config_state": (TEXT, "The machine config daemon's state"),
        "config_reason": (TEXT, "The daemon's reason for that state"),
        **CREATED,
    },
)

CONDITIONS = Table(
    "conditions",
    "Conditions of nodes, machines, operators, pools and the cluster version.",
    {
        **SEEN,
        "kind": (TEXT, "Kind of the object, such as `Node` or `ClusterOperator`"),
        "namespace": NAMED["namespace"],
        "name": (TEXT, "Name of the object; null for a row pasted without it"),
        "type": (TEXT, "Such as `Ready` or `Degraded`"),
        "status": (TEXT, "`True`, `False` or `Unknown`"),
        "reason": (TEXT, "Reason"),
        "message": (TEXT, "Message"),
        "time": (TIME, "Last transition"),
        "heartbeat": (TIME, "Last heartbeat, for a node"),
        "age_seconds": (NUMBER, "Time since the transition, as a table printed it"),
    },
)

MACHINES = Table(
    "machines",
    "Machines: one row for each listing in which a machine was seen.",
    {
        **SEEN,
        **NAMED,
        "api": (TEXT, "`machine.openshift.io` or `cluster.x-k8s.io`"),
        "phase": (TEXT, "Phase; null when the controller has not yet set one"),
        "machine_set": (TEXT, "Its MachineSet"),
        "node": (TEXT, "Its node"),
        "provider_id": (TEXT, "The cloud's id for it"),
        "deleted": (TIME, "When deletion was requested"),
        **CREATED,
    },
)

PODS = Table(
    "pods",
    "Pods: one row for each state in which a pod was seen.",
    {
        **SEEN,
        **NAMED,
        "node": (TEXT, "Its node"),
        "address": (TEXT, "Its IP address"),
        "phase": (TEXT, "Phase, or the STATUS cell of a table"),
        "restarts": (INTEGER, "Restarts of all its containers"),
        **CREATED,
    },
)

CONTAINERS = Table(
    "containers",
    "The current and the previous run of each container.",
    {
        **SEEN,
        "namespace": NAMED["namespace"],
        "pod": (TEXT, "Its pod"),
        "name": NAMED["name"],
        "node": (TEXT, "Its node"),
        "restarts": (INTEGER, "Restart count"),
        "previous": (FLAG, "True for `lastState`, false for `state`"),
        "state": (TEXT, "`running`, `waiting` or `terminated`"),
        "reason": (TEXT, "Such as `CrashLoopBackOff` or `OOMKilled`"),
        "exit_code": (INTEGER, "Exit code"),
        "started": (TIME, "Start of the run"),
        "finished": (TIME, "End of the run"),
    },
)

VERSIONS = Table(
    "versions",
    "Versions that the cluster ran. A ClusterVersion gives a row per entry of its history.",
    {
        **QUOTED,
        "product": (TEXT, "`OpenShift` or `Kubernetes`"),
        "version": (TEXT, "Version, as written"),
        "started": (TIME, "When the install or upgrade to it began"),
        "completed": (TIME, "When that ended"),
        "state": (TEXT, "`Completed` or `Partial`"),
    },
)

CLUSTERS = Table(
    "clusters",
    "Statements of which cluster the input comes from.",
    {
        **QUOTED,
        "id": (TEXT, "Cluster id"),
        "infrastructure": (TEXT, "Infrastructure name"),
        "platform": (TEXT, "Platform in lower case, such as `aws`"),
    },
)

ALERTS = Table(
    "alerts",
    "Alerts that were firing when the bundle was collected.",
    {
        **QUOTED,
        "name": (TEXT, "Alert name"),
        "namespace": NAMED["namespace"],
        "severity": (TEXT, "Its severity label"),
        "time": (TIME, "Since when"),
    },
)
