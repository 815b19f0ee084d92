"""The snapshot's owners, namespaces, events and clock."""

import pytest
from manifests import event, listing, resource, table
from shop import HASH, NOW, case_of
from support import at, klog, load

from analyzer.signals.blockers import blocker_graph

POD_HEADER = ("NAME", "READY", "STATUS", "RESTARTS", "AGE")


def snapshot_of(case):
    return blocker_graph(case._tables).snapshot


def pods(*names, age="5m"):
    return table(POD_HEADER, *((name, "1/1", "Running", 0, age) for name in names))


def pod(name="web", namespace="shop", created=0, **metadata):
    return resource("v1", "Pod", name, namespace, created, metadata)


LONG = "a" * 52


@pytest.mark.parametrize(
    ("name", "owner"),
    [
        (f"web-{HASH}-x7k2p", "Deployment/web"),
        (f"{LONG}-{HASH}"[:58] + "x7k2p", f"Deployment/{LONG}"),
        ("agent-x7k2p", "DaemonSet/agent"),
        ("db-12", "StatefulSet/db"),
        ("backup-28401120-x7k2p", "CronJob/backup"),
        ("shop-4-x7k2p", "DeploymentConfig/shop"),
    ],
)
def test_owners_are_found_by_name_where_a_table_shows_none(tmp_path, name, owner):
    about = event(0, "Scaled", "", owner, "shop")
    files = {"events.json": listing(about), "pods.txt": pods(name, "web-admin")}
    snapshot = snapshot_of(load(tmp_path, files))
    found = snapshot.get("Pod", None, name).workload
    assert f"{found.kind}/{found.name}" == owner
    assert snapshot.get("Pod", None, "web-admin").owner is None


def test_a_pod_that_shows_that_it_has_no_owner_gets_none(tmp_path):
    case = case_of(tmp_path, pod("db-0"), resource("apps/v1", "StatefulSet", "db", "shop"))
    assert snapshot_of(case).get("Pod", "shop", "db-0").owner is None


def reasons(case, kind="Pod", namespace="shop", name="web"):
    return [each["reason"] for each in snapshot_of(case).get(kind, namespace, name).events]


def with_uid(about, uid):
    return {**about, "involvedObject": {**about["involvedObject"], "uid": uid}}


def test_events_of_an_earlier_object_of_the_same_name_are_left_out(tmp_path):
    case = case_of(
        tmp_path,
        pod(created=3000, uid="0-new"),
        event(100, "BeforeItsCreation", "", "Pod/web", "shop"),
        with_uid(event(3005, "OtherUid", "", "Pod/web", "shop"), "0-old"),
        with_uid(event(3010, "Own", "", "Pod/web", "shop"), "0-new"),
        event(3020, "NoUid", "", "Pod/web", "shop"),
    )
    assert reasons(case) == ["NoUid", "Own"]


def test_nodes_and_static_pods_keep_their_events_despite_another_uid(tmp_path):
    owners = [{"apiVersion": "v1", "kind": "Node", "name": "cp-a"}]
    case = case_of(
        tmp_path,
        pod(uid="0-mirror", ownerReferences=owners),
        resource("v1", "Node", "cp-a", None, 0, {"uid": "0-node"}),
        with_uid(event(10, "Started", "", "Pod/web", "shop"), "0-static"),
        with_uid(event(10, "Rebooted", "", "Node/cp-a"), "cp-a"),
    )
    assert (reasons(case), reasons(case, "Node", None, "cp-a")) == (["Started"], ["Rebooted"])


def test_a_missing_namespace_is_filled_in_only_if_one_fits(tmp_path):
    snapshot = snapshot_of(case_of(tmp_path, pod(), pod("db", "shop"), pod("db", "test")))
    assert snapshot.get("Pod", None, "web").namespace == "shop"
    assert snapshot.get("Pod", None, "db").row is None
    assert snapshot.get("Pod", "test", "web").row is None


def test_a_kind_without_namespaces_never_gets_one_from_its_event(tmp_path):
    snapshot = snapshot_of(case_of(tmp_path, event(10, "Rebooted", "", "Node/cp-a")))
    assert [str(each) for each in snapshot.objects] == ["Node cp-a"]


@pytest.mark.parametrize(("seconds", "counts"), [(NOW - 60, True), (NOW - 3000, False)])
def test_of_an_object_that_is_not_listed_only_a_recent_event_counts(tmp_path, seconds, counts):
    snapshot = snapshot_of(case_of(tmp_path, event(seconds, "Failed", "", "Pod/web", "shop")))
    assert bool(snapshot.get("Pod", "shop", "web").event("Failed")) == counts


def test_a_later_event_can_end_an_earlier_one(tmp_path):
    events = (
        event(n, reason, "", "Pod/web", "shop") for n, reason in enumerate(("Failed", "Pulled"))
    )
    web = snapshot_of(case_of(tmp_path, pod(), *events)).get("Pod", "shop", "web")
    assert web.event("Failed")
    assert not web.event("Failed", ended_by=["Pulled"])


def test_repeated_log_lines_are_one_event(tmp_path):
    line = f'Sync "shop/web-{HASH}" failed with pods "web-" is forbidden: no'
    case = load(tmp_path, {"manager.log": [klog(0, line), klog(90, line), klog(100, "later")]})
    [logged] = snapshot_of(case).get("ReplicaSet", "shop", f"web-{HASH}").events
    assert (logged["count"], logged["ago"], logged["first_ago"]) == (2, 10, 100)


def test_the_present_follows_from_a_creation_time_and_a_printed_age(tmp_path):
    alone = snapshot_of(load(tmp_path / "a", {"pod.json": listing(pod())}))
    assert not alone.get("Pod", "shop", "web").is_timed
    both = snapshot_of(load(tmp_path / "b", {"pod.json": listing(pod()), "pods.txt": pods("web")}))
    assert (both.now, both.precision) == (at(300), "exact")


def test_an_object_cannot_be_iterated_by_mistake(tmp_path):
    with pytest.raises(TypeError):
        iter(snapshot_of(case_of(tmp_path, pod())).get("Pod", "shop", "web"))
