"""Synthetic lines of etcd and its clients, in the formats of the real ones."""

import json

from support import DATA, at, iso, journal, klog

import analyzer

IDS = {"a": "aaaa000000000001", "b": "bbbb000000000002", "c": "cccc000000000003"}
IDS |= {"d": "dddd000000000004", "e": "eeee000000000005"}
ADDRESSES = {name: f"198.51.100.{11 + index}" for index, name in enumerate(IDS)}
SILENT, REFUSED = "i/o timeout", "connect: connection refused"


def fact(name):
    return {"name": f"cp-{name}", "address": ADDRESSES[name], "id": IDS[name]}


def captured(name, *parts, rules):
    folder = DATA / "captured" / name / "input"
    return analyzer.load(*([folder / part for part in parts] or [folder]), rules=rules)


def text(seconds, message, package="rafthttp", level="W"):
    return f"{at(seconds):%Y-%m-%d %H:%M:%S.%f} {level} | {package}: {message}"


def zap(seconds, message, **fields):
    named = {name.replace("_", "-"): value for name, value in fields.items()}
    record = {
        "level": "warn",
        "ts": iso(seconds),
        "caller": "etcdserver/server.go:1",
        "msg": message,
    }
    return json.dumps(record | named, separators=(",", ":"))


def started(name, members="abc", leader="a", seconds=-600):
    peers = ",".join(f"cp-{each}=http://{ADDRESSES[each]}:2380" for each in members)
    return [
        text(seconds, f"initial cluster = {peers}", "etcdserver"),
        text(seconds, f"starting member {IDS[name]} in cluster 1234567890abcdef", "etcdserver"),
        *(
            text(seconds, f"added member {IDS[each]} [http://{ADDRESSES[each]}:2380] to cluster 1234567890abcdef", "etcdserver/membership")
            for each in members
        ),
        elected(seconds + 1, name, leader, 2),
    ]  # fmt: skip


def elected(seconds, voter, leader, term):
    message = f"raft.node: {IDS[voter]} elected leader {IDS[leader]} at term {term}"
    return text(seconds, message, "raft")


def campaigns(name, start, end):
    return [
        text(second, f"{IDS[name]} is starting a new election at term {second + 1000}", "raft")
        for second in range(start, end, 2)
    ]


def misses(peer, start, end, cause=SILENT, *, back=False, probe="dial tcp "):
    """What a member logs, in the text format, while `peer` is away."""
    member, address = IDS[peer], f"{ADDRESSES[peer]}:2380"
    broken = f"read tcp 198.51.100.1:4000->{address}: {SILENT}" if cause == SILENT else "EOF"
    return [
        text(start, f"failed to read {member} on stream MsgApp v2 ({broken})"),
        text(start, f"peer {member} became inactive"),
        *(
            text(second, f"health check for peer {member} could not connect: {probe}{address}: {cause}")
            for second in range(start + 5, end, 5)
        ),
        *([text(end, f"peer {member} became active")] if back else []),
    ]  # fmt: skip


def cannot_resolve(peer, start, end):
    error = f"dial tcp: lookup cp-{peer} on 198.51.100.53:53: read udp 198.51.100.11:4000->198.51.100.53:53: i/o timeout"
    message = f"health check for peer {IDS[peer]} could not connect: {error}"
    return [text(second, message) for second in range(start, end, 5)]


def survivor(*lines, name="a", members="abc", until=None):
    later = [compacted(until)] if until else []
    return [*started(name, members), *sorted(lines), *later]


def compacted(seconds):
    return text(seconds, "finished scheduled compaction at 9", "mvcc")


def serving(start, end):
    """An API server's log with nothing wrong in it."""
    return [klog(s, "OpenAPI AggregationController: Processing item") for s in range(start, end, 2)]


def etcd_servers(*hosts):
    urls = ",".join(f"https://{ADDRESSES.get(host, host)}:2379" for host in hosts)
    return klog(-500, f'FLAG: --etcd-servers="[{urls}]"')


def timeouts(start, end, every=5):
    error = "apiserver received an error that is not an metav1.Status: http: Handler timeout"
    return [klog(second, error, "E", "status.go:71") for second in range(start, end + 1, every)]


def dials(peer, start, end, cause=SILENT):
    target = f"{ADDRESSES.get(peer, peer)}:2379"
    error = f'grpc: addrConn.createTransport failed to connect to {{{target}}}. Err :connection error: desc = "transport: Error while dialing dial tcp {target}: {cause}"'
    return [klog(second, error, "W", "clientconn.go:1208") for second in range(start, end + 1, 10)]


def audit(sent, took, code=500, verb="get", uri="/api/v1/namespaces/shop"):
    record = {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "Metadata",
        "auditID": f"id-{sent}",
        "stage": "ResponseComplete",
        "requestURI": uri,
        "verb": verb,
        "responseStatus": {"metadata": {}, "code": code},
        "requestReceivedTimestamp": f"{at(sent):%Y-%m-%dT%H:%M:%S.%f}Z",
        "stageTimestamp": f"{at(sent + took):%Y-%m-%dT%H:%M:%S.%f}Z",
    }
    return json.dumps(record, separators=(",", ":"))


def heartbeats_time_out(host, start, end):
    error = f'"Failed to update lease" err="Put \\"https://api.example:6443/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{host}?timeout=10s\\": net/http: request canceled (Client.Timeout exceeded while awaiting headers)"'
    return [journal(s, klog(s, error, "E"), host) for s in range(start, end + 1, 10)]


def health(healthy, failing, error="context deadline exceeded"):
    return [
        *(f"http://{ADDRESSES[each]}:2379 is healthy: successfully committed proposal: took = 9ms" for each in healthy),
        *(f"http://{ADDRESSES[each]}:2379 is unhealthy: failed to commit proposal: {error}" for each in failing),
    ]  # fmt: skip


def event(reason, message, first, last=None):
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": f"etcd-operator.{first}", "namespace": "openshift-etcd-operator"},
            "involvedObject": {"kind": "Deployment", "name": "etcd-operator"},
            "type": "Warning",
            "reason": reason,
            "message": message,
            "count": 1 if last is None else 2,
            "firstTimestamp": iso(first),
            "lastTimestamp": iso(first if last is None else last),
        },
        indent=1,
    )


def etcd_condition(kind, status, reason, message):
    condition = {"type": kind, "status": status, "reason": reason, "message": message}
    return json.dumps(
        {
            "apiVersion": "operator.openshift.io/v1",
            "kind": "Etcd",
            "metadata": {"name": "cluster"},
            "status": {"conditions": [condition | {"lastTransitionTime": iso(0)}]},
        },
        indent=1,
    )


def alert(name):
    firing = {
        "labels": {"alertname": name, "severity": "warning"},
        "state": "firing",
        "activeAt": iso(0),
    }
    return json.dumps({"status": "success", "data": {"alerts": [firing]}}, indent=1)


UNRELATED = {
    "kubelet.log": [journal(0, klog(0, "Started kubelet")), journal(1, klog(1, "SyncLoop"))]
}
