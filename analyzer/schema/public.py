"""The tables that users can query. Their columns are a promise: add, but never change or remove."""

from analyzer.schema.findings import FINDINGS, TIMELINE
from analyzer.schema.goroutines import DUMPS, GOROUTINES, LOCK_WAITS, STACK_FRAMES, STACKS
from analyzer.schema.inputs import FILES
from analyzer.schema.logs import LOGS
from analyzer.schema.objects import CONDITIONS, CONTAINERS, EVENTS, MACHINES, NODES, PODS
from analyzer.schema.outages import NODE_OUTAGES
from analyzer.schema.probes import ETCD_MEMBERS, SOCKETS

PUBLIC_TABLES = (
    LOGS,
    EVENTS,
    NODES,
    CONDITIONS,
    MACHINES,
    PODS,
    CONTAINERS,
    ETCD_MEMBERS,
    SOCKETS,
    DUMPS,
    GOROUTINES,
    STACKS,
    STACK_FRAMES,
    LOCK_WAITS,
    NODE_OUTAGES,
    TIMELINE,
    FINDINGS,
    FILES,
)
