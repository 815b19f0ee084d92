"""All inputs are synthetic."""

import pytest
from manifests import cluster_version, gather, installed, listing, resource, upgrade
from node_inputs import API, ETCD_ONLY, REFUSED
from support import alarms, check, found, iso, klog, load

RULE = "lease-lost"
LOCAL = "dial tcp [::1]:6443: connect: connection refused"


def renewal_error(seconds, name, error=REFUSED):
    return klog(seconds, f'error retrieving resource lock kube-system/{name}: Get "{API}": {error}')


def exit_lines(seconds, name, why="timed out waiting for the condition"):
    return [
        klog(seconds, f"failed to renew lease kube-system/{name}: {why}"),
        klog(seconds, "leaderelection lost", "F"),
    ]


def loss(seconds, name="kube-scheduler"):
    return [renewal_error(seconds - 8, name), *exit_lines(seconds, name)]


def run(folder, lines, others=None, **options):
    return load(folder, {"kube-scheduler.log": lines, **(others or {})}, rules=[RULE], **options)


def test_hit(tmp_path):
    [finding] = alarms(run(tmp_path, loss(100)), RULE)
    assert (finding.subject.name, finding.confidence) == ("kube-scheduler", "confirmed")
    assert (finding.facts["losses"], finding.facts["error"]) == (1, "connection refused")


def test_hit_structured_log(tmp_path):
    lines = [
        klog(0, '"Error retrieving lease lock" err="context deadline exceeded" lock="a/b"', "E"),
        klog(0, '"Failed to renew lease" lock="a/b" err="context deadline exceeded"'),
    ]
    assert [each.subject.name for each in alarms(run(tmp_path, lines), RULE)] == ["b"]


def test_several_at_once_are_one_finding(tmp_path):
    others = {f"{name}.log": loss(190, name) for name in ("alpha", "beta")}
    [finding] = alarms(run(tmp_path, loss(100), others), RULE)
    assert finding.severity == "high"
    assert finding.facts["controllers"] == ["alpha", "beta", "kube-scheduler"]


def test_pasted_lines_with_no_time(tmp_path):
    paste = ["failed to renew lease kube-system/kube-scheduler: timed out waiting for it"]
    [finding] = found(run(tmp_path, [klog(0, "started")], {"note.txt": paste}), RULE)
    assert (finding.confidence, finding.start) == ("possible", None)


def test_a_program_that_goes_on_logging_its_loss(tmp_path):
    lines = [line for at in range(0, 600, 20) for line in exit_lines(at, "a")]
    assert [each.facts["losses"] for each in found(run(tmp_path, lines), RULE)] == [1]


def test_near_miss_renewals_that_recover(tmp_path):
    assert not found(run(tmp_path, [renewal_error(0, "kube-scheduler")]), RULE)


def test_an_old_error_is_not_the_cause(tmp_path):
    [finding] = found(run(tmp_path, [renewal_error(0, "a"), *exit_lines(3000, "a")]), RULE)
    assert (finding.severity, finding.facts["error"]) == ("low", None)


def test_a_program_that_was_told_to_stop(tmp_path):
    signal = klog(99, "Received SIGTERM or SIGINT signal, shutting down controller.")
    assert not found(run(tmp_path / "a", [signal, *exit_lines(100, "a")]), RULE)
    assert not found(run(tmp_path / "b", exit_lines(100, "a", "context canceled")), RULE)


def test_a_loss_within_an_upgrade_is_low(tmp_path):
    case = run(tmp_path, loss(100), {"version.json": listing(upgrade(-600, 3600))}, year=2024)
    assert [each.severity for each in found(case, RULE)] == ["low"]


def test_healthy_standby(tmp_path):
    lines = [
        klog(at, "failed to acquire lease kube-system/kube-scheduler") for at in range(0, 600, 4)
    ]
    assert check(run(tmp_path, lines), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, ETCD_ONLY, rules=[RULE]), RULE).status == "not_checked"


def test_an_update_that_fails_in_a_new_client(tmp_path):
    lines = [
        klog(0, '"Failed to update lease" err="etcdserver: request timed out" lock="a/b"', "E"),
        klog(3, '"Failed to renew lease" lock="a/b" err="context deadline exceeded"'),
    ]
    [finding] = alarms(run(tmp_path, lines), RULE)
    assert finding.facts["error"] == "etcdserver: request timed out"


def test_a_kubelets_heartbeat_is_not_a_renewal(tmp_path):
    lines = [klog(0, f'"Failed to update lease" err="{REFUSED}"', "E")]
    case = load(tmp_path, {"kubelet.log": lines}, rules=[RULE])
    assert check(case, RULE).status == "not_checked"


def test_the_error_can_follow_the_loss(tmp_path):
    lines = [*exit_lines(100, "a"), renewal_error(100.001, "a", "Client.Timeout exceeded")]
    assert [each.facts["error"] for each in alarms(run(tmp_path, lines), RULE)] == [
        "Client.Timeout"
    ]


def test_a_renewal_that_hangs_logs_no_error_of_its_own(tmp_path):
    lines = [klog(0, "started"), *exit_lines(900, "a", "context deadline exceeded")]
    assert [each.confidence for each in alarms(run(tmp_path, lines), RULE)] == ["confirmed"]


def test_an_exit_in_a_second_log_format_is_the_same_loss(tmp_path):
    lines = [*loss(100)[:2], "2024/03/05 10:01:40 leader election lost"]
    assert [each.facts["losses"] for each in alarms(run(tmp_path, lines, year=2024), RULE)] == [1]


def local_losses(namespace):
    """Three controllers on each of three nodes, whose API servers stop 200 s apart."""
    return {
        f"namespaces/{namespace}/pods/kube-scheduler-cp-{number}/{name}/{name}/logs/previous.log": [
            renewal_error(200 * number + 60, name, LOCAL),
            *exit_lines(200 * number + 95, name),
        ]
        for number in range(3)
        for name in ("alpha", "beta", "gamma")
    }


@pytest.mark.parametrize(
    ("has_rollout", "expected"), [(True, ("low", "confirmed")), (False, ("medium", "possible"))]
)
def test_api_servers_that_restart_in_turn(tmp_path, has_rollout, expected):
    items = [cluster_version(("4.14.1", -900000, -897000))]
    items += [installed(200 * n, 7, f"cp-{n}", "kube-apiserver") for n in range(3) if has_rollout]
    files = {**local_losses("openshift-kube-scheduler"), "objects.json": listing(*items)}
    [finding] = found(load(tmp_path, files, rules=[RULE], year=2024), RULE)
    assert (finding.severity, finding.confidence, finding.facts["losses"]) == (*expected, 9)


def test_a_local_api_server_that_stops_outside_openshift(tmp_path):
    [finding] = alarms(load(tmp_path, local_losses("kube-system"), rules=[RULE]), RULE)
    assert finding.severity == "medium"
    assert finding.advice.now[0].command.startswith("kubectl -n kube-system")


@pytest.mark.parametrize(
    ("acquired", "has_history", "confidence"),
    [(-400, False, "possible"), (-9000, False, "confirmed"), (-400, True, "confirmed")],
)
def test_a_new_openshift_operator_may_be_installing(tmp_path, acquired, has_history, confidence):
    lines = [klog(acquired, "successfully acquired lease kube-system/a"), *loss(100, "a")]
    lines = [line.replace("kube-system", "openshift-dns") for line in lines]
    others = (
        {"v.json": listing(cluster_version(("4.14.1", -900000, -897000)))} if has_history else {}
    )
    [finding] = found(run(tmp_path, lines, others, year=2024), RULE)
    assert finding.confidence == confidence


@pytest.mark.parametrize(("end", "ongoing"), [(140, None), (900, False)])
def test_it_has_ended_once_the_lease_is_held_again(tmp_path, end, ongoing):
    again = klog(130, "successfully acquired lease kube-system/kube-scheduler")
    [finding] = alarms(run(tmp_path, [*loss(100), again, klog(end, "bound a pod")]), RULE)
    assert finding.ongoing is ongoing
    assert ("has a leader again" in finding.advice.now[0].text) == (ongoing is False)


def test_an_operator_that_keeps_losing_its_lease_is_not_installing(tmp_path):
    lines = [
        line.replace("kube-system", "openshift-dns")
        for start in (0, 600, 1200)
        for line in (
            klog(start, "successfully acquired lease kube-system/a"),
            *loss(start + 500, "a"),
        )
    ]
    assert len(alarms(run(tmp_path, lines), RULE)) == 3


@pytest.mark.parametrize(
    ("renewed", "ongoing", "note"),
    [(90, None, "no other instance had taken over"), (900, False, "last held by cp-2")],
)
def test_the_lease_shows_whether_another_took_over(tmp_path, renewed, ongoing, note):
    spec = {"holderIdentity": "cp-2", "acquireTime": iso(0), "renewTime": iso(renewed)}
    lease = resource("coordination.k8s.io/v1", "Lease", "kube-scheduler", "kube-system", spec=spec)
    [finding] = alarms(run(tmp_path, loss(100), gather(900, lease)), RULE)
    assert finding.ongoing is ongoing
    assert note in finding.evidence["note"][-1]
