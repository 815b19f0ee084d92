"""What commands run during an incident printed: `etcdctl`, `ss` and `netstat`."""

from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, Table

ETCD_MEMBERS = Table(
    "etcd_members",
    "One row per line or entry of `etcdctl` member lists, status, health and alarms.",
    {
        **QUOTED,
        "id": (TEXT, "Member id in hexadecimal, as the logs write it"),
        "name": (TEXT, "Member name"),
        "address": (TEXT, "Host of its client or peer URL, without the port"),
        "healthy": (FLAG, "Whether it answered; null in a member list"),
        "leader": (FLAG, "Whether it is the leader"),
        "learner": (FLAG, "Whether it is a learner, which has no vote"),
        "term": (INTEGER, "Raft term"),
        "version": (TEXT, "etcd version"),
        "db_bytes": (INTEGER, "Size of its database"),
        "alarm": (TEXT, "An alarm raised on it, such as `NOSPACE`"),
        "error": (TEXT, "Why it did not answer"),
    },
)

SOCKETS = Table(
    "sockets",
    "TCP sockets from `ss` and `netstat`.",
    {
        **QUOTED,
        "state": (TEXT, "State in netstat's spelling, such as `ESTABLISHED` or `SYN_SENT`"),
        "receive_queue": (INTEGER, "Bytes not yet read"),
        "send_queue": (INTEGER, "Bytes not yet acknowledged"),
        "local_address": (TEXT, "Local address"),
        "local_port": (INTEGER, "Local port"),
        "peer_address": (TEXT, "Remote address"),
        "peer_port": (INTEGER, "Remote port"),
        "process": (TEXT, "The owning program"),
        "timer": (TEXT, "The running timer: `on` (retransmission), `keepalive`, `persist`, ..."),
        "retransmits": (INTEGER, "Retransmissions of the oldest unacknowledged segment"),
        "backoff": (INTEGER, "How often the retransmission timeout has doubled"),
        "silent_seconds": (NUMBER, "Time since the peer last acknowledged anything"),
    },
)
