"""The tables that users can query, besides those of `kinds`. Never change or remove a column."""

from analyzer.schema.collection import COLLECT_CALLS
from analyzer.schema.error_digest import ERRORS
from analyzer.schema.findings import FINDINGS, TIMELINE
from analyzer.schema.goroutines import DUMPS, GOROUTINES, LOCK_WAITS, STACK_FRAMES, STACKS
from analyzer.schema.hosts import BOOTSTRAP_STEPS, FILESYSTEMS, UNITS
from analyzer.schema.inputs import FILES
from analyzer.schema.logs import LOGS
from analyzer.schema.objects import CONDITIONS, CONTAINERS, EVENTS, OBJECT_LISTS, OBJECT_REFS
from analyzer.schema.outages import NODE_OUTAGES
from analyzer.schema.probes import ETCD_MEMBERS, SOCKETS
from analyzer.schema.server_state import API_REQUESTS, ETCD_KEYS, PRIORITY_LEVELS

FIXED_TABLES = (
    LOGS,
    EVENTS,
    CONDITIONS,
    CONTAINERS,
    OBJECT_REFS,
    OBJECT_LISTS,
    ETCD_MEMBERS,
    SOCKETS,
    PRIORITY_LEVELS,
    API_REQUESTS,
    ETCD_KEYS,
    UNITS,
    FILESYSTEMS,
    BOOTSTRAP_STEPS,
    DUMPS,
    GOROUTINES,
    STACKS,
    STACK_FRAMES,
    LOCK_WAITS,
    NODE_OUTAGES,
    TIMELINE,
    FINDINGS,
    ERRORS,
    FILES,
    COLLECT_CALLS,
)
