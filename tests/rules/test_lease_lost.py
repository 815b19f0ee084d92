from manifests import listing, upgrade
from node_inputs import API, ETCD_ONLY, REFUSED
from support import alarms, check, found, klog, load

RULE = "lease-lost"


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
    paste = ["failed to renew lease kube-system/kube-scheduler: context deadline exceeded"]
    [finding] = found(run(tmp_path, [klog(0, "started")], {"note.txt": paste}), RULE)
    assert (finding.severity, finding.start) == ("low", None)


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
    lines = [klog(at, "failed to acquire lease kube-system/kube-scheduler") for at in range(60)]
    assert check(run(tmp_path, lines), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, ETCD_ONLY, rules=[RULE]), RULE).status == "not_checked"
