"""The rule `revision-churn`. Input that is not from `sample_dumps` is synthetic."""

import json

import pytest
from manifests import cluster_version, gather, listing, operator_event, resource, table
from support import SAMPLES, alarms, check, found, iso, klog, load

import analyzer

RULE = "revision-churn"
FLAPPING = "secret/serving-cert has changed"


def analyse(folder, files, **options):
    return load(folder, files, rules=[RULE], **options)


def of_events(folder, events, **options):
    return analyse(folder, {"events.json": listing(*events)}, **options)


def said(revision, trigger=FLAPPING):
    return f"new revision {revision} triggered by {json.dumps(trigger)}"


def churn(count=8, gap=40, trigger=FLAPPING, reason="RevisionTriggered"):
    return [
        operator_event(gap * i, reason, said(20 + i, trigger.format(i)), "kube-apiserver")
        for i in range(count)
    ]


def test_hit(tmp_path):
    [finding] = alarms(of_events(tmp_path, churn(30)), RULE)
    assert finding.title == "secret/serving-cert forced 30 revisions of kube-apiserver in 19m20s"
    assert (finding.facts["trigger"], finding.facts["revisions"]) == ("secret/serving-cert", 30)
    assert "-n openshift-kube-apiserver get secret serving-cert" in finding.advice.now[0].command


@pytest.mark.parametrize(
    "events",
    [
        pytest.param(churn(5), id="five"),
        pytest.param(churn(8, gap=121), id="too slow"),
        pytest.param(churn(trigger="configmap/input-{} has changed"), id="different triggers"),
        pytest.param([*churn(4), *churn(4, reason="StartingNewRevision")], id="announced twice"),
    ],
)
def test_near_miss(tmp_path, events):
    assert check(analyse(tmp_path, gather(3000, *events)), RULE).status == "clear"


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy", rules=[RULE]), RULE).status == "clear"


def test_fixed_version_of_the_installer_does_not_help(tmp_path):
    [finding] = alarms(of_events(tmp_path, churn(), cluster_version="4.18.2"), RULE)
    assert finding.advice.fixes == ()


def test_missing_input(tmp_path):
    case = of_events(tmp_path, [cluster_version(("4.9.1", 0, 60))])
    assert check(case, RULE).status == "not_checked"


def test_a_missing_input_in_the_operators_log(tmp_path):
    about = 'Kind:"Deployment", Namespace:"openshift-etcd-operator", Name:"etcd-operator"'
    head = f"Event(v1.ObjectReference{{{about}}}): type: 'Normal' reason: 'StartingNewRevision' "
    lines = [klog(2 * i, head + said(i, 'configmap "etcd-pod" not found')) for i in range(1, 8)]
    [finding] = alarms(analyse(tmp_path, {"operator.log": lines}), RULE)
    assert (finding.facts["trigger"], finding.facts["revisions"]) == ("configmap/etcd-pod", 7)
    assert "is not created" in finding.advice.now[0].text


def test_one_trigger_among_several_in_a_list(tmp_path):
    trigger = "required configmap/other-{} has changed,optional secret/token has been created"
    [finding] = alarms(of_events(tmp_path, churn(trigger=trigger)), RULE)
    assert finding.facts["trigger"] == "secret/token"


def test_numbered_copies_of_an_input_are_one_trigger(tmp_path):
    events = [
        operator_event(i, "StartingNewRevision", said(i, f'secret "certs-{i - 1}" not found'))
        for i in range(4, 10)
    ]
    assert [f.facts["trigger"] for f in found(of_events(tmp_path, events), RULE)] == [
        "secret/certs"
    ]


def test_config_maps_outlive_events(tmp_path):
    maps = [
        resource(
            *("v1", "ConfigMap", f"revision-status-{i}", "openshift-kube-scheduler", 30 * i),
            data={"revision": str(i), "reason": FLAPPING},
        )
        for i in range(1, 7)
    ]
    [finding] = alarms(of_events(tmp_path, maps), RULE)
    assert (finding.facts["operand"], finding.facts["revisions"]) == ("kube-scheduler", 6)


def test_the_number_in_revision_create_is_not_counted_beside_the_true_one(tmp_path):
    message = "Revision {} created because " + FLAPPING
    created = [
        operator_event(40 * i, "RevisionCreate", message.format(19 + i), "kube-apiserver")
        for i in range(5)
    ]
    assert not found(analyse(tmp_path, gather(3000, *churn(5), *created)), RULE)


def test_a_table_with_only_ages(tmp_path):
    about = "deployment/openshift-kube-scheduler-operator"
    rows = [(f"{30 - i}m", "Normal", "RevisionTriggered", about, said(i)) for i in range(1, 8)]
    lines = table(("LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"), *rows)
    [finding] = alarms(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert (finding.facts["operand"], finding.facts["revisions"]) == ("kube-scheduler", 7)
    assert (finding.start, finding.ongoing) == (None, False)


def test_hours_of_slow_churn_are_possible(tmp_path):
    [finding] = found(of_events(tmp_path, churn(20, gap=480)), RULE)
    assert (finding.confidence, finding.facts["revisions"]) == ("possible", 20)


@pytest.mark.parametrize(("count", "severity"), [(7, "low"), (14, "medium")])
def test_only_a_short_burst_is_put_down_to_the_install(tmp_path, count, severity):
    files = gather(7200, cluster_version(("4.18.1", -300, 1800)), *churn(count, gap=6))
    [finding] = found(analyse(tmp_path, files), RULE)
    assert (finding.severity, finding.facts["during"]) == (severity, "the install")


def test_hit_in_events_of_any_layout(tmp_path):
    rows = [f"{iso(20 * n)} deployment/etcd-operator {said(n)}" for n in range(3, 10)]
    [finding] = alarms(analyse(tmp_path, {"paste.txt": rows}), RULE)
    assert finding.title == "secret/serving-cert forced 7 revisions of etcd in 2m00s"


def test_hit_in_the_description_of_the_operator(tmp_path):
    rows = [
        ("Normal", "RevisionTriggered", f"{10 - n}m3s", "operator", said(n)) for n in range(3, 10)
    ]
    paste = [
        "Name:          etcd-operator",
        "Namespace:     openshift-etcd-operator",
        "StrategyType:  Recreate",
        "Events:",
        *(f"  {row}" for row in table(("Type", "Reason", "Age", "From", "Message"), *rows)),
    ]
    [finding] = alarms(analyse(tmp_path, {"paste.txt": paste}), RULE)
    assert (finding.facts["operand"], finding.facts["revisions"]) == ("etcd", 7)


def logged(seconds, revision, trigger=FLAPPING):
    about = 'Kind:"Deployment", Namespace:"openshift-etcd-operator", Name:"etcd-operator"'
    head = f"Event(v1.ObjectReference{{{about}}}): type: 'Normal' reason: 'RevisionTriggered' "
    return klog(seconds, head + said(revision, trigger))


@pytest.mark.parametrize(("first", "severity"), [(2, "low"), (200, "medium")])
def test_a_log_alone_shows_an_install_by_its_low_revision_numbers(tmp_path, first, severity):
    lines = [*(logged(6 * i, first + i) for i in range(7)), klog(300, "idle")]
    [finding] = found(analyse(tmp_path, {"operator.log": lines}), RULE)
    assert finding.severity == severity


@pytest.mark.parametrize("revisions", [(41, 42, 43), (41, 60)])
def test_an_excerpt_of_one_trigger_is_a_lead(tmp_path, revisions):
    lines = [logged(2 * revision, revision) for revision in revisions]
    [finding] = found(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert (finding.confidence, finding.facts["last_revision"]) == ("possible", revisions[-1])


@pytest.mark.parametrize(("seconds", "status"), [(30, "not_checked"), (900, "clear")])
def test_a_log_must_be_as_long_as_the_window(tmp_path, seconds, status):
    lines = [logged(0, 41), klog(seconds, "idle")]
    assert check(analyse(tmp_path, {"operator.log": lines}), RULE).status == status


def test_the_name_of_a_folder_gives_no_operand(tmp_path):
    rows = [f"{iso(20 * n)} {said(n)}" for n in range(30, 40)]
    assert not found(analyse(tmp_path, {"openshift-etcd-case/paste.txt": rows}), RULE)
