"""`etcdctl`, `ss`, `netstat` and one-line statements. All input here is synthetic."""

import pytest
from parsing import parse

from analyzer.schema.objects import ALERTS, VERSIONS
from analyzer.schema.probes import ETCD_MEMBERS, SOCKETS

ID, URL, HOST = "1a2b3c4d5e6f7001", "https://192.0.2.11:2379", "192.0.2.11"
STATUS = {
    "id": ID,
    "address": HOST,
    "healthy": True,
    "leader": True,
    "term": 7,
    "db_bytes": 1_500_000,
}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (f"{URL} is healthy: successfully committed proposal: took = 9ms", {"address": HOST, "healthy": True}),
        (f"{URL} is unhealthy: failed to commit proposal: context deadline exceeded", {"healthy": False, "error": "context deadline exceeded"}),
        (f"{URL} is unhealthy: failed to commit proposal: Active Alarm(s): NOSPACE ", {"healthy": True, "alarm": "NOSPACE"}),
        (f"Failed to get the status of endpoint {URL} (context deadline exceeded)", {"address": HOST, "healthy": False}),
        (f"{URL}, {ID}, 3.2.22, 1.5 MB, true, 7, 900", {**STATUS, "version": "3.2.22"}),
        (f"{URL}, {ID}, 3.5.9, 1.5 MB, true, false, 7, 900, 900, etcdserver: no leader", {**STATUS, "error": "etcdserver: no leader"}),
        (f"{URL}, {ID}, 3.6.4, 3.6.0, 1.5 MB, 1.0 MB, 34%, 0 B, true, false, 7, 900, 900, , , false", {**STATUS, "error": None}),
        (f"{ID}, started, m0, https://192.0.2.11:2380, {URL},unixs://192.0.2.11:0, true", {"name": "m0", "address": HOST, "learner": True, "healthy": None}),
        (f"{ID}, unstarted, , https://192.0.2.11:2380, , false", {"name": None, "address": HOST}),
        (f"memberID:{int(ID, 16)} alarm:NOSPACE ", {"id": ID, "alarm": "NOSPACE", "error": None}),
        (f"member {ID} is healthy: got healthy result from {URL}", {"id": ID, "healthy": True}),
        (f"member {ID} is unreachable: [{URL}] are all unreachable", {"address": HOST, "healthy": False}),
        (f"{ID}: name=m0 peerURLs=https://192.0.2.11:2380 clientURLs={URL} isLeader=true", {"name": "m0", "leader": True}),
        (f"+--+\n| ENDPOINT | ID | VERSION | DB SIZE | IS LEADER | RAFT TERM |\n+--+\n| {URL} | {ID} | 3.4.9 | 1.5 MB | true | 7 |\n+--+", STATUS),
        (f"| ENDPOINT | HEALTH | TOOK | ERROR |\n| {URL} | false | 5s | timeout |\n| unixs://{HOST}:0 | false | 5s | timeout |", {"healthy": False, "error": "timeout"}),
        (f"| ID | STATUS | NAME | PEER ADDRS | CLIENT ADDRS |\n| {ID} | started | m0 | https://{HOST}:2380 | {URL} |", {"id": ID, "name": "m0", "healthy": None}),
        (f'Error: x\n   [{{"endpoint":"{URL}","health":false,"error":"timeout"}}]', {"address": HOST, "healthy": False}),
    ],
)  # fmt: skip
def test_etcdctl(text, wanted):
    assert parse(text)[ETCD_MEMBERS].select(list(wanted)).to_dicts() == [wanted]


def test_cut_etcdctl_row_is_a_problem():
    parsed = parse(f"| ENDPOINT | HEALTH | TOOK | ERROR |\n| {URL} | fal")
    assert parsed[ETCD_MEMBERS].is_empty()
    assert "cut off" in parsed.problems[0][1]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            'ESTAB 0 1728 192.0.2.7:35832 192.0.2.10:6443 users:(("kubelet",pid=9,fd=3)) timer:(on,1min2sec,9)\n\t cubic rto:120000 backoff:9 lastack:300500',
            {"state": "ESTABLISHED", "send_queue": 1728, "peer_port": 6443, "process": "kubelet", "timer": "on", "retransmits": 9, "backoff": 9, "silent_seconds": 300.5},
        ),
        ("tcp  SYN-SENT 0 1 [::ffff:192.0.2.7]:5 [2001:db8::1]%eth0:https", {"state": "SYN_SENT", "local_address": "192.0.2.7", "peer_address": "2001:db8::1", "peer_port": 443}),
        ("$ ss -tno state established\n0 9 192.0.2.7:5 192.0.2.10:2379 timer:(keepalive,9sec,2)", {"state": "ESTABLISHED", "timer": "keepalive", "retransmits": None}),
        ("$ ss -tno state fin-wait-1\n0 9 192.0.2.7:5 192.0.2.10:2379", {"state": "FIN_WAIT1"}),
        ("tcp 0 912 192.0.2.7:5 192.0.2.13:4001 ESTABLISHED 17/kube-apiserver on (51.20/8/0)", {"send_queue": 912, "process": "kube-apiserver", "timer": "on", "retransmits": 8}),
        ("tcp6 3 0 ::1:5 ::1:2379 CLOSE_WAIT -", {"state": "CLOSE_WAIT", "peer_address": "::1", "receive_queue": 3, "process": None}),
    ],
)  # fmt: skip
def test_sockets(text, wanted):
    assert parse(text)[SOCKETS].select(list(wanted)).to_dicts() == [wanted]


@pytest.mark.parametrize("text", ["udp 0 0 192.0.2.7:5 192.0.2.1:53 ESTABLISHED", "1 2 10:00:00 10:00:05", "0 0 a:b c:d"])  # fmt: skip
def test_not_a_tcp_socket(text):
    assert parse(text).frames == {}


@pytest.mark.parametrize(
    ("text", "versions"),
    [
        ("Client Version: 4.14.1\nServer Version: 4.10.3\nKubernetes Version: v1.23.3+e419edf", [("OpenShift", "4.10.3"), ("Kubernetes", "v1.23.3+e419edf")]),
        ('Server Version: version.Info{Major:"1", Minor:"8", GitVersion:"v1.8.4"}', [("Kubernetes", "v1.8.4")]),
        ("oc v3.9.0\nkubernetes v1.9.1\nfeatures: Basic-Auth\n\nServer https://api.example:8443\nopenshift v3.6.173\nkubernetes v1.6.1", [("OpenShift", "v3.6.173"), ("Kubernetes", "v1.6.1")]),
        ("Containers: 3\nServer Version: 1.13.1\nStorage Driver: overlay2", []),
        ("Server Version: 20.10.7", []),
    ],
)  # fmt: skip
def test_only_the_clusters_version_counts(text, versions):
    assert parse(text).rows(VERSIONS, "product version") == versions


def test_alerts_metric():
    sample = (
        'ALERTS{{alertname="etcdNoLeader",alertstate="{}",severity="critical"}} 1 1709632800000\n'
    )
    parsed = parse(sample.format("firing") + sample.format("pending"))
    assert parsed.rows(ALERTS, "line name severity") == [(1, "etcdNoLeader", "critical")]


def test_ss_with_no_sockets_is_recognised():
    assert parse("State Recv-Q Send-Q Local Address:Port Peer Address:PortProcess").kinds == {
        "paste"
    }


def test_etcdctl_table_in_box_characters():
    table = """\
┌─────────────────────────┬────────┬──────┬─────────┐
│        ENDPOINT         │ HEALTH │ TOOK │  ERROR  │
├─────────────────────────┼────────┼──────┼─────────┤
│ https://192.0.2.11:2379 │   true │  9ms │         │
│ https://192.0.2.12:2379 │  false │   5s │ timeout │
└─────────────────────────┴────────┴──────┴─────────┘
"""
    assert parse(table).rows(ETCD_MEMBERS, "address healthy error") == [
        ("192.0.2.11", True, None),
        ("192.0.2.12", False, "timeout"),
    ]
