"""Every name here is synthetic."""

import json
import re
import tarfile
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl
import pytest
from findings import finding, result, saturated
from manifests import condition, gather, resource
from support import SAMPLES, iso, journal, klog, load, pod_log, write

import analyzer
from analyzer.engine.result import Cluster, Result
from analyzer.kinds import MACHINES, NODES
from analyzer.redaction import Redactor
from analyzer.rulekit import counting_rule
from analyzer.schema.detection import ObjectState
from analyzer.schema.objects import CLUSTERS
from analyzer.tables import Tables

UUID = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
FORMATS = ("text", "json", "markdown", "junit", "html")

TABLES = Tables(
    {
        NODES: NODES.frame(
            [
                {"name": "zebra.dc1.quagga.de", "addresses": ["10.77.1.2", "zebra-mgmt"]},
                {"name": "okapi-1"},
                {"name": "okapi-10"},
                {"name": "master"},
            ]
        ),
        MACHINES: MACHINES.frame([{"name": "tapir-a-1", "machine_set": "tapir-a"}]),
        CLUSTERS: CLUSTERS.frame([{"id": UUID, "infrastructure": "gnu-east-x7k2p"}]),
    },
    {},
)

REWRITTEN = {
    "10-77-4-4.shop.pod at AA-BB-CC-77-EE-FF": "ip-1.shop.pod at mac-1",
    f"kubepods-pod{UUID.replace('-', '_')}.slice": "kubepods-podid-1.slice",
    f"Machine ID:   {UUID.replace('-', '')}": "Machine ID:   id-1",
    "dial 10.77.1.2:6443->10.77.1.20:2379, then 10.77.1.2.": "dial ip-1:6443->ip-2:2379, then ip-1.",
    "[fd77:1::a]:2379 is FD77:1:0:0:0:0:0:A: down": "[ipv6-1]:2379 is ipv6-1: down",
    "route fd77:2::/64 via fe80::1%eth0": "route ipv6-1/64 via ipv6-2%eth0",
    "link 52:54:00:77:aa:01 up": "link mac-1 up",
    "ZEBRA is zebra.dc1.quagga.de is zebra-mgmt": "host-1 is host-1 is host-1",
    "pod etcd-zebra.dc1.quagga.de, installer-3-okapi-1": "pod etcd-host-1, installer-3-host-2",
    "okapi-1 okapi-10 nodes/okapi-1.yaml": "host-1 host-2 nodes/host-1.yaml",
    "?fieldSelector=name%3Dokapi-1&a=\\nokapi-1_x": "?fieldSelector=name%3Dhost-1&a=\\nhost-1_x",
    "ip-10-77-1-9 kube-proxy-ip-10-77-1-9.ec2.internal": "host-1 kube-proxy-host-1",
    'node "ibex" not found; lease of ibex': 'node "host-1" not found; lease of host-1',
    "user system:node:ibex, node ibex7 too": "user system:node:host-1, node host-2 too",
    "Mar 05 10:00:00 ibex kubelet[1]: up": "Mar 05 10:00:00 host-1 kubelet[1]: up",
    "[root@ibex ~]# oc get nodes": "[root@host-1 ~]# oc get nodes",
    "https://api-int.prod.quagga.com:6443 *.apps.prod.quagga.com": "https://api-int.domain-1:6443 *.apps.domain-1",
    "lookup vault.quagga.weird on 10.77.0.10:53": "lookup domain-1 on ip-1:53",
    "pull registry.quagga.io/team/app:1": "pull domain-1/team/app:1",
    "https://api-int.cut-o https://api-int.cut-off.quagga.com": "https://domain-1 https://api-int.domain-2",
    "by Jo.Doe+x@quagga.org (jo.doe+x%40quagga.org)": "by email-1 (email-1)",
    f"cluster {UUID}, pvc-{UUID}": "cluster id-1, pvc-id-1",
    f"/subscriptions/{UUID}/resourceGroups/Quagga-RG/providers/Microsoft.Compute/disks/d77 quagga-rg": "/subscriptions/id-1/resourceGroups/group-1/providers/Microsoft.Compute/disks/resource-1 group-1",
    "aws:///eu-west-1a/i-0123456789abcdef0 vol-0123456789abcdef0": "aws:///eu-west-1a/instance-1 volume-1",
    "User: arn:aws:sts::777788889999:assumed-role/Ops/jo in 777788889999": "User: arn-1 in account-1",
    "projects/quagga-77/zones/us-east1-b/instances/vm77 of quagga-77": "projects/project-1/zones/us-east1-b/instances/resource-1 of project-1",
    "gnu-east-x7k2p-lb of gnu-east": "cluster-1-lb of cluster-1",
    'tapir-a-1 of tapir-a, machine "yak-b-2"': 'machine-1 of machineset-1, machine "machine-2"',
    "/home/jdoe/case.tar": "/home/user-1/case.tar",
    'User "jdoe" cannot get pods; ask jdoe': 'User "user-1" cannot get pods; ask user-1',
    'User \\"oidc:Jo Doe\\" cannot; Jo Doe left': 'User \\"user-1\\" cannot; user-2 left',
    '{"user":{"username":"QUAGGA\\\\jdoe"}}': '{"user":{"username":"user-1"}}',
    "user=jdoe verb=get username: asmith": "user=user-1 verb=get username: user-2",
    "Accepted publickey for jdoe from 10.77.1.2": "Accepted publickey for user-1 from ip-1",
    "session opened for user root by jdoe(uid=7)": "session opened for user root by user-1(uid=7)",
    "sudo[7]:   jdoe : TTY=pts/0": "sudo[7]:   user-1 : TTY=pts/0",
    "[jdoe@ibex ~]$ oc login -u asmith": "[user-1@host-1 ~]$ oc login -u user-2",
    "git clone https://jdoe:***@github.com/a": "git clone https://user-1:***@github.com/a",
    "bind CN=Jo Doe,OU=Platform Team,DC=quagga,DC=weird failed for Jo Doe": "bind ldap-1 failed for user-1",
    'dn="uid=jdoe, ou=people, dc=quagga, dc=weird" of quagga.weird': 'dn="ldap-1" of domain-1',
    "filter (&(sAMAccountName=jdoe)(uid=asmith))": "filter (&(sAMAccountName=user-1)(uid=user-2))",
    "okapi-100 okapi-7 etcd-OKAPI-8_x": "host-1 host-2 etcd-host-3_x",
    'node "ibex-db01" cannot reach ibex-lb2': 'node "host-1" cannot reach host-2',
    'node "pool-a-x7k2p", then pool-a-9zzbq': 'node "host-1", then host-2',
    "cannot reach https://oauth.prod.quag...": "cannot reach https://...",
}

UNCHANGED = [
    "OpenShift 3.5.5.31, 3.6.173.0.96, v3.3.1.20, 4.18.0-0.ci.test-2024-10-24, go1.21.3",
    "k8s.io/client-go/util/flowcontrol.(*Backoff).Next sync.(*Mutex).Lock net/http.(*Client).do",
    "go.etcd.io/etcd/server/v3/etcdserver.(*EtcdServer).run s.mu kubelet.go:2379 etcd.log",
    "machine.openshift.io /apis/cert-manager.io/v1 monitoring.coreos.com/v1 ebs.csi.aws.com",
    "https://github.com/kubernetes/kubernetes/pull/1 https://access.redhat.com/errata/RHSA-1",
    "https://kubernetes.default.svc:443 https://localhost:6443 127.0.0.1 0.0.0.0 [::1] std::a::b",
    "10:00:00.123 2024-03-05T10:00:00Z 0xc000123456 member 8e9e05c52164694d",
    "user@1000.service grpc@v1.58.3 spec.host data.ca-bundle.crt net.ipv4.tcp_retries2",
    "the master node is not ready; node-role.kubernetes.io/master; okapi-ish",
    'User "system:serviceaccount:shop:web" cannot; user=system:admin; unknown user: not found',
    "CN=system:kube-proxy,O=system:nodes CN=root-ca,OU=openshift; for user namespaces to work",
    "user@1000.service: Succeeded; the user can retry; user root",
    "oc get --raw '/api/v1/nodes/NODE/proxy/debug/pprof/goroutine?debug=2'; Starting...",
]


def redacted(shown):
    return Redactor(TABLES, shown).result(shown)


def rewritten(text):
    return redacted(result(context=(text,), coverage=())).context[0]


@pytest.mark.parametrize(("text", "expected"), REWRITTEN.items())
def test_names_become_aliases(text, expected):
    assert rewritten(text) == expected


@pytest.mark.parametrize("text", UNCHANGED)
def test_what_identifies_nobody_is_unchanged(text):
    assert rewritten(text) == text


def test_every_field_that_the_input_reaches_is_rewritten_and_no_other():
    assert redacted(saturated("zebra")) == replace(saturated("host-1"), redacted=True)


def test_a_new_field_of_any_shape_is_redacted():
    class Pair(NamedTuple):
        node: str
        lines: frozenset[str]

    @dataclass(frozen=True)
    class Digest:
        fingerprint: str
        pairs: dict[str, Pair]
        note: str = field(init=False, default="at 10.77.1.2")

    @dataclass(frozen=True, kw_only=True)
    class Larger(Result):
        digest: Digest

    digest = Digest("v1:zebra", {"zebra": Pair("ibex", frozenset({"ibex is down"}))})
    hidden = redacted(Larger(**vars(result(coverage=())), digest=digest)).digest
    assert hidden.pairs == {"host-1": Pair("host-2", frozenset({"host-2 is down"}))}
    assert (hidden.fingerprint, hidden.note) == ("v1:zebra", "at ip-1")


def test_the_clusters_own_names_are_hidden():
    cluster = Cluster(UUID, None, None, None, None, infrastructure="gnu-east-x7k2p")
    hidden = redacted(result(cluster=cluster)).cluster
    assert (hidden.id, hidden.infrastructure) == ("id-1", "cluster-1")


def test_a_chain_names_hosts_too():
    chain = (ObjectState("Node", None, "ibex", "ibex is cordoned"),)
    [hidden] = redacted(result(finding(chain=chain))).findings
    assert hidden.chain == (ObjectState("Node", None, "host-2", "host-2 is cordoned"),)


@pytest.mark.parametrize(
    ("given", "cited"),
    [
        ("quagga", "path-1/logs/app.log"),
        ("./quagga/", "path-1/logs/app.log"),
        ("{}/quagga", "path-1/logs/app.log"),
        ("{}/quagga/logs/app.log", "path-1/app.log"),
        ("quagga bank.tar.gz", "path-1.tar.gz!/path-1/logs/app.log"),
    ],
)
def test_local_paths_are_hidden(tmp_path, monkeypatch, given, cited):
    monkeypatch.chdir(tmp_path)
    lines = [pod_log(n, klog(n, "refused")) for n in range(3)]
    write(tmp_path / "quagga", {"logs/app.log": lines, "logs/copy.log": lines, "a.bin": b"\0\xff"})
    write(tmp_path / "quagga-ci", {"gate.toml": "version = 1"})
    with tarfile.open("quagga bank.tar.gz", "w:gz") as archive:
        archive.add("quagga", "quagga bank")
    rule = counting_rule("no", "refused", at_least=2, within_seconds=9, title="No", now="Look.")
    options = {"rules": ["no"], "rule_packs": [rule], "config": "quagga-ci/gate.toml"}
    case = analyzer.load(given.format(tmp_path), **options)

    assert case.to_dict(redact=True)["findings"][0]["evidence"][0]["path"] == cited
    for each in FORMATS:
        shown = case.render(each, redact=True, all=True)
        assert re.findall(f"quagga|{tmp_path.name}", shown) == [], each


def test_a_frame_loses_names_that_hold_spaces():
    rows = pl.DataFrame({"summary": ['User "Jo Doe" on zebra', "zebra", None]})
    shown = Redactor(TABLES, result(coverage=())).frame(rows)["summary"].to_list()
    assert shown == ['User "user-1" on host-1', "host-1", None]


def test_a_version_that_looks_like_an_address_is_kept():
    cluster = Cluster(None, "3.3.1.20", None, None, None)
    shown = result(finding(why="3.3.1.20 is affected, as 3.3.1.21 saw"), cluster=cluster)
    assert redacted(shown).findings[0].why == "3.3.1.20 is affected, as ip-1 saw"


def test_an_alias_is_never_another_hosts_real_name():
    assert rewritten('okapi-1 and node "host-1"') == 'host-2 and node "host-3"'


def test_a_frame_shares_the_results_aliases_whichever_comes_first():
    shown = result(context=("okapi-10, okapi-1",), coverage=())
    rows = pl.DataFrame({"node": ["okapi-1", None], "lines": [["on  okapi-10"], None], "n": [1, 2]})
    redactor = Redactor(TABLES, shown)
    assert redactor.frame(rows).rows() == [("host-2", ["on  host-1"], 1), (None, None, 2)]
    assert redactor.result(shown).context == ("host-1, host-2",)


def test_no_format_holds_a_planted_value(tmp_path):
    planted = "quagga|zebra|okapi|ibex|gnu-east|10.77|fd77|777788889999|0123456789abcdef0|7c9e6679"
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "zebra.dc1.quagga.de"}}
    event = {"apiVersion": "v1", "kind": "Event", "type": "Warning", "reason": "Failed"}
    event |= {"metadata": {"name": "a.1"}, "involvedObject": {"kind": "Pod", "name": "etcd-zebra"}}
    event |= {"message": "no route to fd77::9 from okapi-1", "lastTimestamp": iso(5)}
    details = [
        "10.77.1.2 [fd77:1::a]:2379 jo@quagga.org https://api.prod.quagga.com ip-10-77-1-9",
        f"arn:aws:iam::777788889999:role/x i-0123456789abcdef0 {UUID} gnu-east-x7k2p-lb",
        'ibex is gone: node "ibex" not found, nor node "gnu-east-x7k2p-master-0"',
        *(
            "x" * pad + " https://oauth.prod.quagga.com/healthz 10.77.1.200"
            for pad in range(110, 150, 3)
        ),
    ]
    lines = [
        journal(n, klog(n, f"refused: {each}"), host="okapi-1") for n, each in enumerate(details)
    ]
    files = {
        "zebra/node.json": json.dumps(node),
        "zebra/event.json": json.dumps(event),
        "zebra/cut.json": json.dumps(node)[:-9],
        "okapi-1/kubelet.log": [
            *lines[:3],
            journal(3, klog(3, "refused: again"), host="okapi-1"),
            *lines[3:],
        ],
        "okapi-1/unknown.bin": b"\x00\x01\x02\xff" * 9,
    }
    rule = counting_rule(
        "refusals",
        "refused: ",
        at_least=2,
        within_seconds=60,
        title="Refused",
        now="oc debug {node}",
    )
    case = load(tmp_path / "case-prod.quagga.com", files, rules=["refusals"], rule_packs=[rule])

    assert set(re.findall(planted.replace(".", "[.]"), case.render("html"))) == set(
        planted.split("|")
    )
    for each in FORMATS:
        shown = case.render(each, redact=True, all=True)
        assert re.findall(planted.replace(".", "[.]") + "|10-77|prod.q", shown) == [], each
        assert "oc debug host-1" in shown, each


@pytest.mark.parametrize("sample", ["http-stall", "serialized-drain"])
def test_a_sample_keeps_its_findings_and_loses_its_names_even_in_pictures(sample):
    case = analyzer.load(SAMPLES / sample, rules=[sample])
    (plain,), (hidden,) = (case.to_dict(redact=each)["findings"] for each in (False, True))
    same = ("id", "fingerprint", "rule", "severity", "confidence", "start", "end", "caused_by")
    assert [hidden[key] for key in same] == [plain[key] for key in same]
    assert hidden["advice"]["fixes"] == plain["advice"]["fixes"]
    page = case.render("html", redact=True)
    assert re.search(r"<text[^>]*>(host|machine)-\d+</text>", page)
    assert [span.lane for span in case.findings[0].picture.spans if span.lane in page] == []


def test_the_command_that_collects_more_does_not_name_the_node(tmp_path):
    host = "zebra.dc1.quagga.de"
    lost = condition("Ready", "Unknown", 0, "Kubelet stopped posting node status.")
    dead = resource("v1", "Node", host, None, -9000, status={"conditions": [lost]})
    case = load(tmp_path, gather(3600, dead))
    assert any(host in (each.collect or "") for each in case.checks)
    for each in FORMATS:
        assert "zebra" not in case.render(each, redact=True, all=True), each
