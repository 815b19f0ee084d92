"""Synthetic inputs about nodes, in the formats that kubelets and `oc` write."""

import json

from support import iso, journal, klog

API = "https://api.example.test:6443"
SOCKET = "192.0.2.21:40100->192.0.2.10:6443"
TIMEOUT = "net/http: request canceled (Client.Timeout exceeded while awaiting headers)"
GAVE_UP = f"read tcp {SOCKET}: read: connection timed out"
REFUSED = "dial tcp 192.0.2.10:6443: connect: connection refused"
NO_ROUTE = "dial tcp 192.0.2.10:6443: i/o timeout"


def kubelet(seconds, message, node="worker-1", pid=900):
    return journal(seconds, klog(seconds, message, pid=pid), host=node, pid=pid)


def heartbeat_error(seconds, error, node="worker-1", query="?timeout=10s", pid=900):
    failure = f'error getting node "{node}": Get {API}/api/v1/nodes/{node}{query}: {error}'
    return kubelet(seconds, f"Error updating node status, will retry: {failure}", node, pid)


def failing(start, end, error=TIMEOUT, node="worker-1", every=10):
    return [heartbeat_error(at, error, node) for at in range(start, end + 1, every)]


def chatter(start, end, node="worker-1", pid=900):
    return [kubelet(at, "GET /stats/summary/: 200", node, pid) for at in range(start, end + 1, 50)]


def event(reason, seconds, node="worker-1", *, first=None, count=1, by=None, message=None):
    by = by or ("node-controller" if reason in ("NodeNotReady", "RemovingNode") else "kubelet")
    said = {"Starting": "Starting kubelet."}.get(reason, f"Node {node} status is now: {reason}")
    first = seconds if first is None else first
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"{node}.{reason}.{first}", "namespace": "default"},
        "involvedObject": {"kind": "Node", "name": node},
        "reason": reason,
        "message": message or said,
        "source": {"component": by},
        "firstTimestamp": iso(first),
        "lastTimestamp": iso(seconds),
        "count": count,
        "type": "Normal",
    }


def outage(start, end, node="worker-1"):
    return [event("NodeNotReady", start, node), event("NodeReady", end, node)]


def node(status, since, name="worker-1", *, heartbeat=None, message="", **info):
    reasons = {"True": "KubeletReady", "False": "KubeletNotReady", "Unknown": "NodeStatusUnknown"}
    ready = {
        "type": "Ready",
        "status": status,
        "reason": reasons[status],
        "message": message,
        "lastTransitionTime": iso(since),
        "lastHeartbeatTime": iso(since if heartbeat is None else heartbeat),
    }
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "creationTimestamp": iso(-864000)},
        "status": {"conditions": [ready], "nodeInfo": info},
    }


def audit(seconds, uri, verb="update", user="system:node:worker-1", code=200, message=None):
    record = {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "Metadata",
        "auditID": f"id-{seconds}",
        "stage": "ResponseComplete",
        "requestURI": uri,
        "verb": verb,
        "user": {"username": user},
        "sourceIPs": ["192.0.2.21"],
        "responseStatus": {"message": message, "code": code},
        "requestReceivedTimestamp": iso(seconds).replace("Z", ".000000Z"),
        "stageTimestamp": iso(seconds).replace("Z", ".010000Z"),
    }
    return json.dumps(record, separators=(",", ":"))


def renewals(start, end, code=200):
    lease = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/worker-1?timeout=10s"
    return [audit(at, lease, code=code) for at in range(start, end + 1, 10)]


def goroutine(number, minutes, *functions):
    waited = f", {minutes} minutes" if minutes else ""
    frames = "".join(f"{name}(0xc000100000)\n\t/src/file.go:10 +0x1d\n" for name in functions)
    return f"goroutine {number} [select{waited}]:\n{frames}\n"


ETCD_ONLY = {
    "status.txt": "https://192.0.2.10:2379 is healthy: successfully committed proposal: took = 9ms\n"
}
"""An input that is recognised, and says nothing about nodes or API clients."""
