"""What a must-gather records of the inner state of the API server and of etcd."""

from analyzer.schema.table import FLAG, INTEGER, QUOTED, TEXT, Table

PRIORITY_LEVELS = Table(
    "priority_levels",
    "The priority levels of an API server, from its `dump_priority_levels`.",
    {
        **QUOTED,
        "level": (TEXT, "Such as `workload-low`"),
        "waiting": (INTEGER, "Requests in its queues"),
        "executing": (INTEGER, "Requests that are being served"),
        "rejected": (INTEGER, "Requests rejected since the server started, if the dump says"),
    },
)

API_REQUESTS = Table(
    "api_requests",
    "The requests that an API server holds, from its `dump_requests`.",
    {
        **QUOTED,
        "level": (TEXT, "Its priority level"),
        "flow_schema": (TEXT, "The FlowSchema that matched it"),
        "flow": (TEXT, "The user or namespace that the FlowSchema tells apart"),
        "queued": (FLAG, "Whether it waits; otherwise it is being served"),
    },
)

ETCD_KEYS = Table(
    "etcd_keys",
    "How many keys etcd holds of each resource, from `etcd_info/object_count.json`.",
    {
        **QUOTED,
        "resource": (TEXT, "A resource, or the API group of custom resources"),
        "keys": (INTEGER, "Its keys"),
    },
)
