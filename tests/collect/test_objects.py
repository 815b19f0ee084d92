"""What is listed, what is left out of it, and what the analysis learns from the lists."""

import json

import pytest
from fake_cluster import LONG_AGO, pod, stored
from support import alarms, check

from analyzer.collect import objects
from analyzer.collect.stripping import stripped

PRIVATE = "must-not-leave"


def whole_lists(case, kind):
    return case.sql(f"select namespace from object_lists where certain and kind = '{kind}'").rows()


def test_the_analysis_knows_the_version_the_time_and_the_whole_lists(fake):
    case = fake.case()

    cluster = case.to_dict()["cluster"]
    assert cluster["kubernetes_version"] == "1.31.2"
    assert cluster["collected_at"].startswith(fake.files()["timestamp"][:19].replace(" ", "T"))
    assert whole_lists(case, "PersistentVolumeClaim") == [(None,)]
    assert whole_lists(case, "Secret") == whole_lists(case, "Event") == []
    assert not case.problems
    assert "pw@" not in str(fake.files())


def test_a_list_is_read_page_by_page(fake):
    fake.answer("*/pods[?]*", {"items": [pod("a")], "metadata": {"continue": "x&watch=1"}})
    fake.answer("*/pods[?]*continue*", {"items": [pod("b")]})

    case = fake.case()

    assert fake.requested("/pods")[1] == "/api/v1/pods?limit=500&continue=x%26watch%3D1"
    assert (sorted(case.pods["name"]), whole_lists(case, "Pod")) == (["a", "b"], [(None,)])


@pytest.mark.parametrize("reason", ["Expired", "NotFound"])
def test_a_list_that_lost_a_page_is_kept_but_is_not_whole(fake, reason):
    fake.answer("*/pods[?]*", {"items": [pod("a")], "metadata": {"continue": "x"}})
    fake.fail("*/pods[?]*continue*", reason, "too old")

    case = fake.case()

    assert case.pods["name"].to_list() == ["a"]
    assert case.sql("select * from object_lists where kind = 'Pod'").is_empty()
    assert (check(case, "image-pull").status, check(case, "image-pull").partial) == ("clear", True)
    assert check(case, "image-pull").reason == "collecting pods failed (too old)"


def test_a_list_with_no_end_is_cut_short(fake, monkeypatch):
    monkeypatch.setattr(objects, "MAX_OBJECTS", 3)
    fake.answer("*/pods[?]*", {"items": [], "metadata": {"continue": "again"}})

    assert [(x.subject, x.outcome) for x in fake.collect().failed] == [("pods", "over-limit")]


def test_a_refused_list_is_tried_in_the_contexts_namespace(fake):
    fake.lists("pods", pod("a"))
    fake.fail("/api/v1/pods[?]*", "Forbidden", "not at the cluster scope")

    case = fake.case()

    assert (case.pods["name"].to_list(), whole_lists(case, "Pod")) == (["a"], [("shop",)])
    assert "pods was refused (not at the cluster scope)" in case.problems[0].message


def test_a_namespace_narrows_the_lists(fake):
    fake.answer("/api/v1/namespaces/a", {"kind": "Namespace", **stored("a")})

    case = fake.case(namespaces=["a", "typo"])

    assert sorted(fake.requested("/pods|/nodes")) == [
        "/api/v1/namespaces/a/pods?limit=500",
        "/api/v1/namespaces/typo/pods?limit=500",
        "/api/v1/nodes?limit=500",
    ]
    assert case.objects["kind", "name"].rows() == [("Namespace", "a")]
    assert whole_lists(case, "Namespace") == []
    assert "collecting namespace typo failed" in case.problems[0].message


def test_a_resource_is_found_in_an_older_version(fake):
    fake.serve_groups("batch", versions=("v1", "v1beta1"))
    fake.lists("cronjobs", stored("nightly", "shop"))
    fake.fail("/apis/batch/v1/cronjobs*", "NotFound", "no")

    assert fake.case().objects["kind", "name"].rows() == [("CronJob", "nightly")]


def test_a_kind_of_two_groups_is_whole_only_if_both_are(fake):
    fake.serve_groups("machine.openshift.io", "cluster.x-k8s.io")
    fake.fail("/apis/cluster.x-k8s.io/*/machines[?]*", "InternalError", "no")

    case = fake.case()

    assert (whole_lists(case, "Machine"), whole_lists(case, "MachineSet")[0]) == ([], (None,))


def test_the_lists_are_tried_when_discovery_fails(fake):
    fake.fail("/apis", "ServiceUnavailable", "no")
    fake.lists("deployments", stored("web", "shop"))

    assert fake.case().objects["kind", "group"].rows() == [("Deployment", "apps")]


def database(name, **metadata):
    return stored(name, "old", metadata, spec={"password": PRIVATE}, status={"token": PRIVATE})


def test_a_custom_resource_that_is_not_deleted_is_found(fake):
    names = {"kind": "Database", "plural": "databases"}
    versions = [{"name": "v2", "served": True}, {"name": "v1", "served": True, "storage": True}]
    spec = {"group": "example.com", "names": names, "scope": "Namespaced", "versions": versions}
    stuck = database("orders", deletionTimestamp=LONG_AGO, finalizers=["example.com/backup"])
    fake.serve_groups("apiextensions.k8s.io", "example.com")
    fake.lists("customresourcedefinitions", stored("databases.example.com", spec=spec))
    fake.lists("databases", stuck, database("unrelated"))

    [finding] = alarms(fake.case(), "deletion-stuck")

    assert finding.facts["finalizer"] == "example.com/backup"
    assert fake.requested("databases") == ["/apis/example.com/v1/databases?limit=500"]
    assert PRIVATE not in str(fake.files())
    assert "unrelated" not in str(fake.files())


def test_deletions_are_not_all_clear_without_the_custom_resources(fake):
    fake.serve_groups("apiextensions.k8s.io")
    fake.lists("pods", pod("web"))
    fake.fail("*/customresourcedefinitions*", "Forbidden", "no")

    case = fake.case()

    assert (check(case, "deletion-stuck").partial, check(case, "image-pull").partial) == (
        True,
        False,
    )


def test_what_a_deleted_namespace_names_is_listed_but_never_its_secrets(fake):
    left = "databases.example.com has 1 resource instances, secrets. has 2 resource instances"
    condition = {"type": "NamespaceContentRemaining", "status": "True", "message": left}
    status = {"phase": "Terminating", "conditions": [condition]}
    fake.serve_groups("example.com")
    fake.lists("namespaces", stored("old", None, {"deletionTimestamp": LONG_AGO}, status=status))
    fake.answer("*/databases[?]*", {"kind": "DatabaseList", "items": [database("orders")]})

    case = fake.case()

    assert case.objects.filter(kind="Database")["name"].to_list() == ["orders"]
    assert fake.requested("secret") == []


def test_a_kind_that_has_only_details_keeps_them(fake):
    status = {"infrastructureName": "lab-x7k2p", "platformStatus": {"type": "AWS"}}
    fake.serve_groups("config.openshift.io")
    fake.lists("infrastructures", stored("cluster", status=status))

    assert fake.case().to_dict()["cluster"]["platform"] == "aws"


def test_nothing_private_reaches_the_archive(fake):
    copy = json.dumps({"env": PRIVATE})
    annotations = {
        "kubectl.kubernetes.io/last-applied-configuration": copy,
        "openshift.io/encoded-deployment-config": copy,
        "kubernetes.io/change-cause": f"kubectl set env deploy/web KEY={PRIVATE}",
        "tool.example.com/applied": PRIVATE,
        "deployment.kubernetes.io/revision": "7",
    }
    container = {
        "name": "web",
        "command": [PRIVATE],
        "args": [PRIVATE],
        "env": [
            {"name": "KEY", "value": PRIVATE},
            {"name": "REF", "valueFrom": {"secretKeyRef": {"name": "login", "key": "k"}}},
        ],
        "livenessProbe": {"httpGet": {"httpHeaders": [{"name": "Cookie", "value": PRIVATE}]}},
        "readinessProbe": {"exec": {"command": ["db-ping", "-a", PRIVATE]}},
        "lifecycle": {"preStop": {"exec": {"command": ["db-stop", PRIVATE]}}},
    }
    metadata = {"annotations": annotations, "labels": {"env": "prod"}}
    template = {"metadata": metadata, "spec": {"initContainers": [container]}}
    fake.serve_groups("apps", "machineconfiguration.openshift.io")
    fake.lists("deployments", stored("web", "shop", metadata, spec={"template": template}))
    fake.lists("configmaps", stored("c", "shop", data={"a": PRIVATE}, binaryData={"b": PRIVATE}))
    fake.lists("machineconfigs", stored("00-worker", spec={"config": PRIVATE}))

    fake.collect()

    content = "".join(fake.files().values())
    assert PRIVATE not in content
    for kept in ('revision": "7"', '"KEY"', '"login"', '"exec"', '"env": "prod"', '"00-worker"'):
        assert kept in content


@pytest.mark.parametrize("env", [{"KEY": PRIVATE}, [f"KEY={PRIVATE}"], {"name": PRIVATE}])
def test_an_environment_of_another_shape_is_removed_too(env):
    assert PRIVATE not in str(stripped({"spec": {"env": env}}, keep_spec=True))


@pytest.mark.parametrize("body", ["<html>Sign in</html>", "[]", "", '{"kind": "Status"}'])
def test_an_answer_that_is_no_list_costs_only_itself(fake, body):
    fake.answer("*/nodes[?]*", body)

    assert [(x.subject, x.outcome) for x in fake.collect().failed] == [("nodes", "failed")]


def test_objects_of_the_wrong_shape_do_not_stop_it(fake):
    odd = [None, 3, {}, {"metadata": 3, "status": []}, stored("a", "b", spec="x", status={"conditions": 1, "containerStatuses": [{"name": []}]})]  # fmt: skip
    fake.serve_groups("apiextensions.k8s.io")
    fake.answer("*limit=*", {"items": odd})

    assert fake.collect().failed == ()
