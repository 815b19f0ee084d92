"""All inputs are synthetic, except those from `SAMPLES`."""

import pytest
from manifests import gather, machine, node, resource, table
from support import SAMPLES, alarms, check, found, journal, klog, load

import analyzer

RULE = "csr-pending"
SERVING = ("kubernetes.io/kubelet-serving", "system:node:worker-3")
CLIENT = (
    "kubernetes.io/kube-apiserver-client-kubelet",
    "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper",
)


def analyse(folder, files, **options):
    return load(folder, files, rules=[RULE], **options)


def requests(*rows):
    cells = [(f"csr-{i}", age, *who, state) for i, (age, who, state) in enumerate(rows)]
    return {"csr.txt": table(("NAME", "AGE", "SIGNERNAME", "REQUESTOR", "CONDITION"), *cells)}


def test_hit(tmp_path):
    files = requests(("47m", SERVING, "Pending"), ("32m", SERVING, "Pending"))
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert (finding.facts["pending"], finding.facts["duration_seconds"]) == (2, 47 * 60)
    assert (finding.severity, finding.subject.node) == ("medium", "worker-3")
    assert finding.advice.now[0].command == "kubectl certificate approve csr-1"


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param([("40s", CLIENT, "Pending")], id="young"),
        pytest.param(
            [("3h", ("example.com/mesh", "system:node:worker-3"), "Pending")], id="signer"
        ),
        pytest.param(
            [("40m", SERVING, "Pending"), ("25m", SERVING, "Approved,Issued")], id="stale"
        ),
    ],
)
def test_near_miss(tmp_path, rows):
    assert check(analyse(tmp_path, requests(*rows)), RULE).status == "clear"


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy", rules=[RULE]), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(analyse(tmp_path, gather(0, node("w1"))), RULE).status == "not_checked"


def test_a_client_request_keeps_a_machine_from_joining(tmp_path):
    request = resource(
        *("certificates.k8s.io/v1", "CertificateSigningRequest", "csr-a", None, 0),
        spec={"signerName": CLIENT[0], "username": CLIENT[1]},
        status={},
    )
    files = gather(1200, request, machine("pool-a", "Provisioned", -200))
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert finding.severity == "high"
    assert [item.label for item in finding.citations] == ["Pending", "Effect"]
    assert finding.advice.now[0].command == "oc adm certificate approve csr-a"


@pytest.mark.parametrize(
    ("last", "count"), [("csr-a: CSR not authorized", 1), ("CSR csr-a approved", 0)]
)
def test_the_approvers_log(tmp_path, last, count):
    lines = [*(klog(t, "csr-a: CSR not authorized") for t in range(0, 900, 100)), klog(900, last)]
    assert len(alarms(analyse(tmp_path, {"approver.log": lines}), RULE)) == count


@pytest.mark.parametrize(("end", "severity"), [(910, "medium"), (9000, "low")])
def test_a_kubelet_with_no_serving_certificate(tmp_path, end, severity):
    error = "http: TLS handshake error: no serving certificate available for the kubelet"
    lines = [*(journal(t, error) for t in range(0, 901, 30)), journal(end, "SyncLoop")]
    [finding] = found(analyse(tmp_path, {"kubelet.log": lines}), RULE)
    assert (finding.severity, finding.facts["nodes"]) == (severity, ["worker-1"])


def test_an_episode_that_goes_on_is_cited_before_one_whose_log_stops(tmp_path):
    error = "http: TLS handshake error: no serving certificate available for the kubelet"
    files = {
        f"{host}.log": [journal(start + t, error, host) for t in range(0, 901, 30)]
        for host, start in (("w1", 0), ("w2", 9000))
    }
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert finding.citations[0].path.endswith("w2.log")


def unserved(seconds):
    error = "http: TLS handshake error: no serving certificate available for the kubelet"
    return {"kubelet.log": [journal(t, error) for t in range(0, seconds + 1, 30)]}


def test_a_log_that_stops_early_does_not_show_an_end(tmp_path):
    files = unserved(900) | {"other.log": [klog(0, "started"), klog(9000, "synced")]}
    [finding] = found(analyse(tmp_path, files), RULE)
    assert (finding.ongoing, finding.severity, finding.confidence) == (None, "medium", "possible")
    files |= requests(("2h", SERVING, "Approved,Issued"))
    assert [each.ongoing for each in found(analyse(tmp_path, files), RULE)] == [False]


def test_an_excerpt_is_a_lead(tmp_path):
    [finding] = found(analyse(tmp_path, unserved(60)), RULE)
    assert finding.title == "worker-1 had no serving certificate for 60 s"
    assert (finding.severity, finding.confidence) == ("medium", "possible")
