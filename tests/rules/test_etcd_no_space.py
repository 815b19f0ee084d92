import pytest
from etcd_lines import IDS, UNRELATED, alert, event, fact, survivor, text, zap
from support import check, found, klog, load

RULE = "etcd-no-space"
EXCEEDED = "etcdserver: mvcc: database space exceeded"
RAISED = text(0, f"alarm NOSPACE raised by peer {IDS['b']}", "etcdserver")


def full(folder, files, **options):
    return found(load(folder, files, rules=[RULE], **options), RULE)


def test_hit_names_the_member_that_raised_it(tmp_path):
    [finding] = full(tmp_path, {"a.log": survivor(RAISED), "api.log": [klog(1, EXCEEDED, "E")]})
    assert (finding.severity, finding.ongoing, finding.facts["member"]) == (
        "critical",
        True,
        fact("b"),
    )


@pytest.mark.parametrize(
    "content",
    [
        [zap(0, "alarm raised", alarm="NOSPACE", **{"from": IDS["b"]})],
        [f"memberID:{int(IDS['b'], 16)} alarm:NOSPACE "],
        [klog(0, f"unable to sync kubernetes service: {EXCEEDED}", "E")],
        event("FailedCreate", f"Error creating: {EXCEEDED}", 0),
    ],
)
def test_hit_from_any_one_source(tmp_path, content):
    assert [finding.severity for finding in full(tmp_path, {"input": content})] == ["critical"]


def test_it_is_over_once_disarmed_and_not_raised_again(tmp_path):
    disarmed = zap(600, "alarm disarmed", alarm="NOSPACE")
    [over] = full(tmp_path / "1", {"a.log": [RAISED], "b.log": [disarmed]})
    [again] = full(
        tmp_path / "2", {"a.log": [RAISED], "b.log": [disarmed], "api.log": [klog(900, EXCEEDED)]}
    )
    assert (over.severity, over.ongoing, again.ongoing) == ("high", False, True)


def test_near_miss_the_alert_is_only_a_warning(tmp_path):
    [finding] = full(tmp_path, {"alerts.json": alert("etcdDatabaseQuotaLowSpace")})
    assert finding.severity == "medium"


def test_a_full_disk_and_other_alarms_are_not_the_quota(tmp_path):
    lines = [
        text(0, "write /var/lib/etcd/wal: no space left on device"),
        RAISED.replace("NOSPACE", "CORRUPT"),
    ]
    assert not full(tmp_path, {"a.log": survivor(*lines)})


def test_healthy(tmp_path):
    assert check(load(tmp_path, {"etcd.log": survivor()}, rules=[RULE]), RULE).status == "clear"


def test_fixed_version_does_not_exist(tmp_path):
    [finding] = full(tmp_path, {"a.log": survivor(RAISED)}, cluster_version="4.18.0")
    assert finding.is_alarm
    assert not finding.advice.fixes


def test_missing_input(tmp_path):
    assert check(load(tmp_path, UNRELATED, rules=[RULE]), RULE).status == "not_checked"
