"""The log messages and alerts that a slow disk causes."""

from analyzer.rulekit import Message
from analyzer.signals.etcd.failed_calls import ETCD_TIMED_OUT, QUOTES_AN_OLD_ERROR

ALERTS = ("etcdHighFsyncDurations", "etcdHighCommitDurations")
_DURATION = r"([\d.]+[\w.µ]*)"

SLOW_FSYNC = Message(
    "etcd-slow-fsync",
    ("slow fdatasync", "wal: sync duration of "),
    value=rf'sync duration of {_DURATION}|"took":"{_DURATION}"',
)
SLOW_REQUEST = Message(
    "etcd-slow-write",
    ("apply request took too long", '" took too long (', "apply entries took too long"),
    fields={"read": "(read-only range)"},
    value=rf'took too long [(\[]{_DURATION}|"took":"{_DURATION}"',
)
LATE_HEARTBEAT = Message(
    "etcd-late-heartbeat",
    ("failed to send out heartbeat on time",),
    value=rf'(?:timeout|exceeded) for {_DURATION}|"exceeded-duration":"{_DURATION}"',
)
TIMED_OUT = Message("etcd-request-timed-out", (ETCD_TIMED_OUT,), unless=QUOTES_AN_OLD_ERROR)
