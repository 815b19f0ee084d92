"""All inputs are synthetic, in the words of the kubelet, kubeadm, k3s and RKE2."""

import pytest
from host_inputs import ANONYMOUS, POST, REFUSED, registering
from manifests import listing
from node_inputs import chatter, kubelet, node
from support import alarms, check, found, iso, journal, klog, load

RULE = "node-not-joined"
NO_PLUGIN = "NetworkReady=false reason:NetworkPluginNotReady message:Network plugin returns error: cni plugin not initialized"
REGISTERED = '"Successfully registered node" node="worker-1"'


def run(folder, files):
    return load(folder, files, rules=[RULE, "node-not-ready", "install-failed"])


def causes(case):
    return [each.facts["cause"] for each in alarms(case, RULE)]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (ANONYMOUS, "certificate-request"),
        ("Unauthorized", "unauthorized"),
        ('nodes \\"a\\" is forbidden: node \\"b\\" is not allowed to modify node \\"a\\"', "unauthorized"),
        (REFUSED, "api-unreachable"),
        (POST + "dial tcp: lookup api.example.test: no such host", "api-unreachable"),
        (POST + "EOF", "api-unreachable"),
        (POST + "x509: certificate signed by unknown authority", "untrusted-api"),
        ("admission webhook denied the request", None),
    ],
)  # fmt: skip
def test_each_cause(tmp_path, error, cause):
    case = run(tmp_path, {"kubelet.log": registering(error)})
    assert causes(case) == [cause]
    assert found(case, RULE)[0].title.startswith("worker-1 cannot join: ")


def test_a_refused_token_comes_before_the_missing_certificate(tmp_path):
    request = "Failed while requesting a signed certificate from the control plane: cannot create certificate signing request: Unauthorized"
    lines = sorted([*registering(ANONYMOUS), *(kubelet(at, request) for at in range(0, 580, 32))])
    assert causes(run(tmp_path, {"kubelet.log": lines})) == ["unauthorized"]


def test_the_step_that_fails_now_decides(tmp_path):
    lines = [*registering(REFUSED, 0, 500), *registering(ANONYMOUS, 500, 900)]
    assert causes(run(tmp_path, {"kubelet.log": lines})) == ["certificate-request"]


def test_a_nodes_first_minutes_are_clear(tmp_path):
    lines = [
        *registering(REFUSED, 0, 400),
        *registering(ANONYMOUS, 400, 440),
        kubelet(441, REGISTERED),
    ]
    assert check(run(tmp_path, {"kubelet.log": lines}), RULE).status == "clear"


def test_a_log_that_ends_early_is_a_lead(tmp_path):
    (lead,) = found(run(tmp_path, {"kubelet.log": registering(ANONYMOUS, 0, 40)}), RULE)
    assert lead.confidence == "possible"


def test_a_failed_renewal_is_not_a_join(tmp_path):
    request = f"cannot create certificate signing request: {REFUSED}"
    lines = [kubelet(seconds, request) for seconds in range(0, 900, 30)]
    assert not found(run(tmp_path, {"kubelet.log": lines}), RULE)


@pytest.mark.parametrize(
    "message",
    [
        '"Failed to ensure lease exists, will retry" err="x509: certificate has expired or is not yet valid"',
        "failed to get CA certs from shop/ingress-tls: secret not found",
    ],
    ids=["the API's certificate expired", "another program"],
)
def test_errors_that_are_not_of_a_join(tmp_path, message):
    lines = [kubelet(seconds, message) for seconds in range(0, 900, 10)]
    assert not found(run(tmp_path, {"kubelet.log": lines}), RULE)


def test_an_earlier_join_does_not_end_it_in_a_log_that_is_newest_first(tmp_path):
    lines = [kubelet(-9000, REGISTERED), *registering(ANONYMOUS)]
    assert causes(run(tmp_path, {"kubelet.log": lines[::-1]})) == ["certificate-request"]


def test_a_later_heartbeat_ends_it(tmp_path):
    files = {
        "kubelet.log": registering(REFUSED),
        "n.json": listing(node("True", 700, heartbeat=900)),
    }
    assert not found(run(tmp_path, files), RULE)


def test_nodes_with_one_cause_are_one_finding(tmp_path):
    files = {f"{name}.log": registering(REFUSED, name=name) for name in ("cp-1", "cp-2", "cp-3")}
    (finding,) = found(run(tmp_path, files), RULE)
    assert finding.title == "cp-1 and 2 other nodes cannot join: the API is unreachable"
    assert "https://api.example.test:6443/readyz" in finding.advice.now[0].command


@pytest.mark.parametrize("names", [["cp-1"], ["cp-1.example.test"], ["cp-1", "cp-2", "cp-3"]])
def test_it_covers_the_other_errors_of_a_kubelet_with_no_node(tmp_path, names):
    def log(name):
        said = (
            f'"Unable to register node with API server" err="{REFUSED}" node="{name}"',
            f'"Eviction manager: failed to get summary stats" err="failed to get node info: node \\"{name}\\" not found"',
            '"Failed to rotate log" err="permission denied"',
        )
        host = name.partition(".")[0]
        return [
            journal(at, klog(at, line, "E", f"file{number}.go:1"), host)
            for at in range(0, 900, 10)
            for number, line in enumerate(said)
        ]

    errors = run(tmp_path, {f"{name}.log": log(name) for name in names}).errors
    assert len(errors) == 3
    assert [x for x, by in errors["message", "covered_by"].rows() if not by] == [
        "Failed to rotate log: permission denied"
    ]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ('could not find a JWS signature in the cluster-info ConfigMap for token ID "abcdef"', "unauthorized"),
        ('Get "https://192.0.2.1:6443/api": dial tcp 192.0.2.1:6443: i/o timeout', "api-unreachable"),
    ],
)  # fmt: skip
def test_kubeadm_join(tmp_path, error, cause):
    text = [
        "[preflight] Running pre-flight checks",
        f"error execution phase preflight: couldn't validate the identity of the API Server: {error}",
    ]
    case = run(tmp_path, {"join.txt": text})
    assert causes(case) == [cause]
    assert not found(case, "install-failed")


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("Waiting to retrieve agent configuration; server is not ready: Node password rejected", "unauthorized"),
        ('failed to get CA certs: Get \\"https://127.0.0.1:6444/cacerts\\": context deadline exceeded', "api-unreachable"),
        ("Failed to validate connection to cluster at https://192.0.2.1:9345: token CA hash does not match the Cluster CA certificate hash", "untrusted-api"),
        ("token CA hash does not match the Cluster CA certificate hash: 1a != 2b", "untrusted-api"),
    ],
)  # fmt: skip
def test_k3s_and_rke2(tmp_path, message, cause):
    lines = [
        journal(at, f'time="{iso(at)}" level=error msg="{message}"', tag="rke2")
        for at in range(0, 600, 10)
    ]
    assert causes(run(tmp_path, {"agent.log": lines})) == [cause]


@pytest.mark.parametrize(
    ("created", "now", "expected"), [(0, 900, ["no-network-plugin"]), (0, 90, []), (-9000, 900, [])]
)
def test_a_node_that_never_had_a_network(tmp_path, created, now, expected):
    waiting = node(
        "False", 0, heartbeat=now, message=f"container runtime network not ready: {NO_PLUGIN}"
    )
    waiting["metadata"]["creationTimestamp"] = iso(created)
    case = run(tmp_path, {"nodes.json": listing(waiting)})
    assert causes(case) == expected
    assert not expected or case.findings[0].rule == RULE


def test_a_kubelet_that_logs_no_network(tmp_path):
    line = f'"Container runtime network not ready" networkReady="{NO_PLUGIN}"'
    lines = [kubelet(seconds, line) for seconds in range(5, 900, 5)]
    alone = kubelet(0, '"No API server defined - no node status update will be sent"')
    assert causes(run(tmp_path / "a", {"k.log": [kubelet(0, REGISTERED), *lines]})) == [
        "no-network-plugin"
    ]
    assert not causes(run(tmp_path / "b", {"k.log": [alone, *lines]}))
    assert not causes(run(tmp_path / "c", {"k.log": [*lines, *chatter(900, 1500)]}))


def fetching(attempt, answer):
    said = (f"GET https://api-int.example.test:22623/config/worker: attempt #{attempt}", answer)
    return [f"[{attempt * 5:5}.000000] ignition[700]: {each}" for each in said]


@pytest.mark.parametrize(("attempt", "confidence"), [(4, "possible"), (500, "probable")])
@pytest.mark.parametrize("answer", ["GET error: no such host", "GET result: Internal Server Error"])
def test_a_host_that_gets_no_ignition_config(tmp_path, attempt, confidence, answer):
    [finding] = found(run(tmp_path, {"console.txt": fetching(attempt, answer)}), RULE)
    assert (finding.facts["cause"], finding.confidence) == ("no-ignition", confidence)
    assert finding.evidence["note"][0] == answer


def test_an_ignition_config_that_came_late(tmp_path):
    lines = [*fetching(500, "GET error: EOF"), *fetching(501, "GET result: OK")]
    assert not found(run(tmp_path, {"console.txt": lines}), RULE)


def test_a_server_that_etcd_does_not_list(tmp_path):
    said = "Failed to test data store connection: this server is a not a member of the etcd cluster. Found [a=https://192.0.2.1:2380], expect: a=192.0.2.9"
    lines = [
        journal(at, f'time="{iso(at)}" level=info msg="{said}"', tag="k3s")
        for at in range(0, 400, 5)
    ]
    [finding] = alarms(run(tmp_path, {"k3s.log": lines}), RULE)
    assert "not a member" in finding.evidence["note"][0]
