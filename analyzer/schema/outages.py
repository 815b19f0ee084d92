"""What happened to nodes, put together from events, conditions and logs."""

from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, TIME, Table

NODE_OUTAGES = Table(
    "node_outages",
    "One row per period in which a node was not Ready. It cites the period's start.",
    {
        "node": (TEXT, "The node; null for condition rows that were pasted without its name"),
        "start": (TIME, "When it stopped being Ready; null if the input has no date for it"),
        "end": (TIME, "When it was Ready again, or was deleted"),
        "duration_seconds": (NUMBER, "Its length, or its length so far; null if that is not known"),
        "rounding_seconds": (NUMBER, "How far the rounded ages of a table may put that off"),
        "ongoing": (FLAG, "Whether it was last seen not Ready; null if the input does not say"),
        "status": (
            TEXT,
            "`Unknown` if heartbeats stopped, `False` if the kubelet reported a fault",
        ),
        "message": (TEXT, "The fault that the kubelet reported"),
        "ended_by": (TEXT, "`recovery` or `deletion`"),
        **QUOTED,
        "end_path": (TEXT, "The file that shows its end"),
        "end_line": (INTEGER, "Line in that file"),
        "end_text": (TEXT, "That line or a part of it"),
        "restart": (TEXT, "`reboot` or `kubelet`, if either is seen during it"),
        "restart_path": (TEXT, "The file that shows the restart"),
        "restart_line": (INTEGER, "Line in that file"),
        "restart_text": (TEXT, "That line or a part of it"),
        "age_seconds": (NUMBER, "Age of its start, where it comes from a table of ages"),
        "node_age_seconds": (NUMBER, "The node's own age, where `get nodes` shows the outage"),
        "repeats": (INTEGER, "How often its `NodeNotReady` event has occurred, if more than once"),
        "repeats_seconds": (NUMBER, "The time from the first of those to this one"),
        "listed": (FLAG, "Whether the Node object or `get nodes` shows it"),
        "end_inferred": (FLAG, "Whether its end is inferred from the kubelet's last error"),
    },
)

RESTARTS = Table(
    "restarts",
    "Kubelet restarts and reboots.",
    {
        **QUOTED,
        "time": (TIME, "When the kubelet or the host came up"),
        "node": (TEXT, "The node"),
        "kind": (TEXT, "`reboot` or `kubelet`"),
    },
)
