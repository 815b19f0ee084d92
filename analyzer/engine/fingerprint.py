"""Give a fault a fingerprint that is the same each time that it happens.

Users' baselines store these. A change that alters a fingerprint needs a new prefix.
"""

import hashlib
import re

from analyzer.schema.detection import Detection
from analyzer.schema.names import RANDOM_CHARACTER

_ANY = "*"
_HOST_KINDS = ("Node", "Machine", "EtcdMember")
_ROLE = r"(?:master|control-?plane|worker|infra|bootstrap)"
_NO_WORD = r"(?!(?:dhcpd|httpd|https|mssql|pgsql|smtpd|sshfs)\b)"

# In this order: the longer forms hold the shorter.
_VARYING = (
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.]*(?:Z|[+-]\d\d:?\d\d)?|\b\d\d:\d\d:\d\d[\d.]*",
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    r"\[[0-9a-f:]+\](?::\d+)?|(?<![\w:])(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}\b",  # IPv6
    r"\b\d{1,3}(?:[.-]\d{1,3}){3}\b(?::\d+)?(?:\.[a-z][\w.-]*)?",  # Also as in ip-10-0-1-2.
    rf"\bci-(?:op|ln)(?:-(?!{_ROLE}\b)[a-z0-9]+){{1,3}}",  # OpenShift CI's clusters
    r"\b0x[0-9a-f]+|\b(?=[a-f]*\d)[0-9a-f]{7,}\b",  # Pointers, ids and hashes
    r"(?<=goroutine )\d+|(?<=\.go:)\d+|(?<=vmss)[0-9a-z]{6}",
    r"(?<=-)(?:us|eu|ap|ca|sa|me|af)-(?:north|south|east|west|central)+-\d",  # CI rotates them.
    rf"(?<=-){_NO_WORD}{RANDOM_CHARACTER}{{5,10}}\b",
    r"(?<=-)(?=(?:[a-z]*\d+[a-z]){2})[a-z0-9]{4,10}\b",  # Other tools' suffixes, as a1b2c.
    r"\d{5,}",  # Process ids, ports and Unix times
    r"(?<=-\*-)[a-z0-9]{5}$",  # What follows a ReplicaSet's hash, whatever it spells.
)
_TEST_NAMESPACE = r"\b(e2e-[a-z0-9-]+-)\d+\b"
_GENERATED_CLUSTER = rf"^.*\*-(?={_ROLE})"
_GENERATED_MACHINE = rf"({_ROLE})-.*\*$"


def fingerprint(rule: str, detection: Detection) -> str:
    """Return the name under which a baseline knows a fault."""
    words = f"{rule}\n{detection.subject.kind}\n{stable_name(detection)}"
    return "v1:" + hashlib.sha256(words.encode(errors="replace")).hexdigest()[:16]


def stable_name(detection: Detection) -> str:
    """Return what a detection is about, without the parts that differ between runs."""
    if detection.identity:
        return _masked(detection.identity)
    subject = detection.subject
    name, node = subject.name or "", subject.node or ""
    if subject.kind in _HOST_KINDS:
        return _host(name or node)
    if subject.kind == "MachineSet":
        name = _host(name)
    elif node:
        name = name.replace(node, _host(node))  # A static pod is named after its node.
    # The scheduler may put the same pod on another node in the next run.
    return f"{_masked(subject.namespace) if subject.namespace else _host(node)}/{_masked(name)}"


def _host(name: str) -> str:
    """Remove a cluster's name and a machine's zone. `master-0` still differs from `master-1`."""
    short = _masked(name).partition(".")[0]
    return re.sub(_GENERATED_MACHINE, rf"\1-{_ANY}", re.sub(_GENERATED_CLUSTER, "", short))


def _masked(text: str) -> str:
    for pattern in _VARYING:
        text = re.sub(pattern, _ANY, text)
    return re.sub(_TEST_NAMESPACE, rf"\1{_ANY}", text)
