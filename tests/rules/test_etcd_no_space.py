"""All inputs are synthetic."""

import pytest
from etcd_lines import IDS, UNRELATED, alert, compacted, event, fact, serving, survivor, text, zap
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


def test_missing_input(tmp_path):
    assert check(load(tmp_path, UNRELATED, rules=[RULE]), RULE).status == "not_checked"


def refused_then(*lines):
    """The log of etcd 3.6, which says nothing about its alarms."""
    refusals = [zap(s, "failed to apply request", error="etcdserver: no space") for s in range(5)]
    return {"etcd.log": [*refusals, *lines]}


def put(second, response_size):
    fields = {
        "response type": "/etcdserverpb.KV/Put",
        "response size": response_size,
        "request content": 'key:"a" value_size:1 ',
    }
    return zap(second, "request stats", **fields)


@pytest.mark.parametrize(
    ("files", "ongoing"),
    [
        (refused_then(put(5, 0)), True),
        (refused_then(put(9, 27)), False),
        (refused_then(zap(9, "finished defragment")), None),
        (refused_then(compacted(900)), None),
        ({"kube-apiserver.log": [klog(0, EXCEEDED, "E"), *serving(1, 300)]}, False),
        ({"etcd.log": [RAISED, zap(9, "finished defragment"), compacted(900)]}, True),
    ],
    ids=["still refused", "a write", "defragmented", "quiet", "API server", "logged alarm"],
)
def test_its_end_is_found_without_a_logged_disarming(tmp_path, files, ongoing):
    [finding] = full(tmp_path, files)
    assert finding.ongoing is ongoing
    assert (finding.advice.now[0].command == "etcdctl alarm list") == (ongoing is None)


@pytest.mark.parametrize(
    ("line", "is_alarm"),
    [(f"Error from server: {EXCEEDED}", True), (f"We once had {EXCEEDED} here.", False)],
)
def test_a_commands_error_is_an_alarm_and_a_note_is_none(tmp_path, line, is_alarm):
    assert any(each.is_alarm for each in full(tmp_path, {"a.txt": [line], **UNRELATED})) == is_alarm


def test_defragmenting_on_openshift_sets_the_endpoint_through_the_environment(tmp_path):
    [finding] = full(tmp_path, {"a.log": survivor(RAISED)}, cluster_version="4.18.0")
    [defrag] = [step.command for step in finding.advice.now if step.command.endswith("defrag")]
    assert "env ETCDCTL_ENDPOINTS=" in defrag
    assert "--endpoints" not in defrag


def test_the_count_of_keys_shows_what_fills_it(tmp_path):
    counts = '{"secrets":"90000","configmaps":"700","serviceaccounts":"200","namespaces":"100"}'
    [finding] = full(tmp_path, {"a.log": [RAISED], "etcd_info/object_count.json": counts})
    note = "90,000 secrets, 700 configmaps and 200 serviceaccounts, of 91,000 keys"
    assert note in finding.evidence["note"]
