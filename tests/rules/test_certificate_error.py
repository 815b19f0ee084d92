"""All inputs are synthetic."""

import pytest
from manifests import condition, listing, operator, upgrade
from node_inputs import API, event
from support import alarms, check, found, klog, load

RULE = "certificate-error"
DATES = "x509: certificate has expired or is not yet valid: current time 2024-03-05T10:00:00Z"
EXPIRED = f"{DATES} is after 2024-03-01T00:00:00Z"
UNKNOWN = "x509: certificate signed by unknown authority"
WRONG_MEMBER = (
    "grpc: addrConn.createTransport failed to connect to {etcd-b:2379 0  <nil>}. Err: transport: "
    "authentication handshake failed: x509: certificate is valid for etcd-b, not etcd-a"
)


def run(folder, error, seconds=600, until=None, others=None, **options):
    lines = [klog(at, error, "E") for at in range(0, seconds + 1, 10)]
    files = {
        "kube-controller-manager.log": [*lines, klog(until or seconds, "synced")],
        **(others or {}),
    }
    return load(folder, files, rules=[RULE], **options)


@pytest.mark.parametrize(
    ("problem", "error"),
    [
        ("expired", EXPIRED),
        ("expired", "x509: certificate has expired or is not yet valid"),
        ("not-yet-valid", f"{DATES} is before 2024-03-06T00:00:00Z"),
        ("unknown-authority", UNKNOWN),
        ("wrong-name", "x509: certificate is valid for a.test, b.test, not api.example.test"),
        ("wrong-name", "x509: cannot validate certificate for 192.0.2.10 because it has no IP SANs"),
    ],
)  # fmt: skip
def test_hit(tmp_path, problem, error):
    [finding] = alarms(run(tmp_path, f'Get "{API}/api": {error}'), RULE)
    assert (finding.facts["problem"], finding.facts["failures"]) == (problem, 61)
    assert (finding.facts["server"], finding.ongoing) == ("api.example.test:6443", True)
    assert not finding.advice.fixes


def test_hit_kubelet_that_cannot_start(tmp_path):
    said = "part of the existing bootstrap client certificate in /k is expired: 2024-03-01 00:00:00"
    [finding] = alarms(run(tmp_path, said, 0), RULE)
    assert finding.facts["valid_until"] == "2024-03-01"


def test_hit_in_an_event(tmp_path):
    events = listing(event("FailedCreate", 900, first=0, count=30, message=EXPIRED))
    [finding] = alarms(load(tmp_path, {"events.json": events}, rules=[RULE]), RULE)
    assert finding.facts["valid_until"] == "2024-03-01T00:00:00Z"


def test_hit_in_a_condition_alone(tmp_path):
    files = {"co.json": listing(operator("dns", condition("Degraded", "True", 0, EXPIRED)))}
    assert [each.severity for each in found(load(tmp_path, files, rules=[RULE]), RULE)] == [
        "medium"
    ]


def test_hit_that_lasted_and_ended(tmp_path):
    [finding] = alarms(run(tmp_path, UNKNOWN, until=5000), RULE)
    assert (finding.ongoing, finding.facts["duration_seconds"]) == (False, 600)


def test_near_miss_a_rotation(tmp_path):
    assert [each.severity for each in found(run(tmp_path, UNKNOWN, 60, 5000), RULE)] == ["low"]


def test_errors_within_an_upgrade_are_low(tmp_path):
    others = {"version.json": listing(upgrade(-600, 3600))}
    case = run(tmp_path, UNKNOWN, until=5000, others=others, year=2024)
    assert [each.severity for each in found(case, RULE)] == ["low"]


def test_an_operator_quoting_an_old_error(tmp_path):
    assert not found(run(tmp_path, f"Status for clusteroperator/console changed: {UNKNOWN}"), RULE)


def test_healthy_server_with_a_stray_client(tmp_path):
    said = "http: TLS handshake error from 192.0.2.7:4000: remote error: tls: bad certificate"
    assert check(run(tmp_path, said), RULE).status == "clear"


@pytest.mark.parametrize(
    ("version", "status"), [("1.15.3", "missing"), ("1.16.2", "missing"), ("1.16.3", "present")]
)
def test_fixed_version_of_the_etcd_client(tmp_path, version, status):
    [finding] = alarms(run(tmp_path, WRONG_MEMBER, cluster_version=version), RULE)
    assert (finding.facts["expected_name"], finding.advice.fix_status) == ("etcd-a", status)


def test_missing_input(tmp_path):
    files = {"shop.log": [klog(0, "started"), klog(600, "sold")]}
    assert check(load(tmp_path, files, rules=[RULE]), RULE).status == "not_checked"


@pytest.mark.parametrize(
    ("said", "address"),
    [
        ('Get "https://registry.example.test/v2/"', "registry.example.test:443"),
        ("Get https://registry.example.test:", "registry.example.test:443"),
        ('Get "https://[2001:db8::5]/v2/"', "'[2001:db8::5]:443'"),
        ('Get "https://[2001:db8::5]:6443/api"', "'[2001:db8::5]:6443'"),
        ("failed to connect to {https://192.0.2.5:2379  <nil> 0 <nil>}.", "192.0.2.5:2379"),
        ('failed to connect to {Addr: "[2001:db8::5]:2379", }.', "'[2001:db8::5]:2379'"),
    ],
)
def test_the_openssl_command_names_a_port(tmp_path, said, address):
    [finding] = alarms(run(tmp_path, f"{said} {UNKNOWN}"), RULE)
    assert f"-connect {address} " in finding.advice.confirm[0].command


def test_an_expiry_that_a_condition_states_is_not_hidden_by_later_logs(tmp_path):
    others = {"co.json": listing(operator("dns", condition("Degraded", "True", 0, EXPIRED)))}
    [finding] = alarms(run(tmp_path, "synced", 3000, others=others, year=2024), RULE)
    assert finding.ongoing


def test_errors_that_have_stopped_need_no_repair(tmp_path):
    [finding] = alarms(run(tmp_path, UNKNOWN, until=5000), RULE)
    assert [step.text.partition(".")[0] for step in finding.advice.now] == [
        "The errors have stopped"
    ]


@pytest.mark.parametrize(
    ("error", "confidence"),
    [("x509: certificate has expired or is not yet valid", "possible"), (EXPIRED, "confirmed")],
)
def test_one_pasted_line_is_a_lead_unless_it_states_the_expiry(tmp_path, error, confidence):
    [finding] = found(load(tmp_path, {"note.txt": [error]}, rules=[RULE]), RULE)
    assert finding.confidence == confidence
