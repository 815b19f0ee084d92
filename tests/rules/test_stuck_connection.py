"""All inputs are synthetic."""

import pytest
from manifests import listing
from node_inputs import API, ETCD_ONLY, SOCKET, chatter, failing, heartbeat_error, kubelet, outage
from support import alarms, check, found, klog, load

RULE = "stuck-connection"
CLOSED = f"write tcp {SOCKET}: use of closed network connection"


def run(folder, lines, **options):
    return load(folder, {"journal": lines}, rules=[RULE], **options)


def test_hit_kubelet(tmp_path):
    [finding] = alarms(run(tmp_path, failing(0, 2400, CLOSED), cluster_version="1.17.2"), RULE)
    assert (finding.subject.node, finding.ongoing) == ("worker-1", True)
    assert (finding.facts["duration_seconds"], finding.facts["socket"]) == (2400, SOCKET)
    assert finding.advice.fix_status == "missing"


@pytest.mark.parametrize(("later", "restart"), [([], True), (chatter(700, 3000), False)])
def test_a_restart_is_advised_only_while_the_errors_last(tmp_path, later, restart):
    [finding] = found(run(tmp_path, [*failing(0, 600, CLOSED), *later]), RULE)
    assert any("restart kubelet" in (step.command or "") for step in finding.advice.now) == restart


def test_a_log_that_stops_long_before_the_case_does_not_show_an_end(tmp_path):
    files = {
        "journal": failing(0, 600, CLOSED),
        "other.log": [klog(at, "tick") for at in (0, 9000)],
    }
    [finding] = found(load(tmp_path, files, rules=[RULE]), RULE)
    assert finding.ongoing is None
    assert any("restart kubelet" in (step.command or "") for step in finding.advice.now)


def test_hit_any_api_client(tmp_path):
    lines = [
        klog(at, f'list failed: Get "{API}/api/v1/pods": {CLOSED}') for at in range(0, 301, 30)
    ]
    [finding] = alarms(run(tmp_path, lines, cluster_version="1.29.0"), RULE)
    assert (finding.subject.kind, finding.advice.fix_status) == ("Process", "unknown")


def test_it_explains_the_outage_and_is_no_stall(tmp_path):
    files = {"journal": failing(10, 940, CLOSED), "events.json": listing(*outage(50, 950))}
    cause, symptom = load(tmp_path, files, rules=[RULE, "http-stall", "node-not-ready"]).findings
    assert (cause.rule, list(symptom.caused_by)) == (RULE, [cause.id])


def test_near_miss_one_burst(tmp_path):
    assert not found(run(tmp_path, failing(0, 20, CLOSED, every=1) + chatter(30, 300)), RULE)


def test_an_excerpt_is_a_lead(tmp_path):
    [lead] = found(run(tmp_path, failing(0, 10, CLOSED)), RULE)
    assert lead.confidence == "possible"


def test_the_socket_command_works_with_ipv6(tmp_path):
    closed = CLOSED.replace(SOCKET, "[2001:db8::21]:40100->[2001:db8::10]:6443")
    [finding] = alarms(run(tmp_path, failing(0, 300, closed)), RULE)
    assert finding.advice.confirm[0].command == "ssh worker-1 sudo ss -tn sport = :40100"


def test_a_new_port_each_time(tmp_path):
    lines = [heartbeat_error(n * 20, CLOSED.replace("40100", f"{41000 + n}")) for n in range(30)]
    assert not found(run(tmp_path, lines), RULE)


def test_a_listener_that_is_closed(tmp_path):
    error = "accept tcp [::]:9000: use of closed network connection"
    assert not found(run(tmp_path, [kubelet(at, error) for at in range(0, 600, 10)]), RULE)


def test_healthy_kubelet(tmp_path):
    assert check(run(tmp_path, chatter(0, 900)), RULE).status == "clear"


def test_fixed_version(tmp_path):
    [finding] = alarms(run(tmp_path, failing(0, 300, CLOSED), cluster_version="1.19.5"), RULE)
    assert finding.advice.fix_status == "present"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, ETCD_ONLY, rules=[RULE]), RULE).status == "not_checked"
