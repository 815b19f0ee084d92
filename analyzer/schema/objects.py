"""Tables about Kubernetes objects that no one kind owns. Each kind's table is in `kinds`."""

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
OBJECT_SEEN: Columns = {
    **SEEN,
    "form": (
        TEXT,
        "`object` (YAML or JSON from the API), `describe`, `table`, or `manifest` (as its author "
        "wrote it, which does not prove that it exists)",
    ),
}
NOT_SHOWN_COLUMN: Columns = {
    "not_shown": (TEXTS, "Columns and tables that this form does not show; other nulls are empty"),
}
OF_OBJECT: Columns = {
    **OBJECT_SEEN,
    "kind": (TEXT, "Kind of the object"),
    "namespace": (TEXT, "Its namespace"),
    "name": (TEXT, "Its name"),
}

OBJECT_REFS = Table(
    "object_refs",
    "References from one object to another, which need not exist.",
    {
        **OF_OBJECT,
        "relation": (
            TEXT,
            "`owner`, `node`, `claim`, `volume`, `storage-class`, `used-by`, `selects`, `service`, "
            "`endpoint`, `backend`, `service-account`, `mounts`, `environment`, `pull-secret`, "
            "`related` or `source`",
        ),
        "to_kind": (TEXT, "Kind of the other object"),
        "to_namespace": (TEXT, "Its namespace"),
        "to_name": (TEXT, "Its name; null if all of that kind are meant"),
    },
)

OBJECT_LISTS = Table(
    "object_lists",
    "What was listed whole, even if there was none of it. An object that fits a row here and is "
    "not in `objects` did not exist.",
    {
        **SEEN,
        "kind": (TEXT, "The kind that was listed"),
        "namespace": (TEXT, "The namespace; null for the whole cluster"),
        "name": (TEXT, "Set if only this object was asked for, and it was not found"),
        "certain": (FLAG, "False if nothing shows that the list was not filtered or trimmed"),
    },
)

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
        "object_uid": (TEXT, "The uid of the object that it is about"),
        "container": (TEXT, "The container that it is about"),
        "lag_seconds": (
            INTEGER,
            "How far `time` and `count` may be behind: 1800 for a series of events.k8s.io",
        ),
        **CLOCK,
    },
)

CONDITIONS = Table(
    "conditions",
    "The conditions of objects of every kind.",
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
        "message": (TEXT, "Why it waits, or its termination message"),
        "init": (FLAG, "Whether it is an init container"),
        "ready": (FLAG, "Whether the container is ready now"),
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
