"""One row for each object, and whether an object exists. All input here is synthetic."""

import pytest
from manifests import table
from parsing import FORMATS, as_yaml, listed, parse_and_merge, pod, resource
from support import at

from analyzer.kinds import CONTAINER_SPECS, DEPLOYMENTS, OBJECTS, PODS
from analyzer.schema.objects import CONDITIONS, OBJECT_REFS
from analyzer.signals.objects import current, is_listed_whole, presence
from analyzer.tables import Tables

DESCRIBED = """\
Name:       web-1
Namespace:  shop
Node:       <none>
Status:     Pending
Containers:
  web:
    Image:  registry.example/web:1
Conditions:
  Type          Status
  PodScheduled  False
Events:  <none>
"""
BUNDLE_FILE = "gather/namespaces/shop/core/pods.yaml"


def case(*texts, **origins):
    files = texts[0] if isinstance(texts[0], dict) else dict(zip("abc", texts, strict=False))
    return Tables(parse_and_merge(files, origins).frames, {})


def pods(command, *rows, ready="0/1", status="Pending"):
    header = ("NAME", "READY", "STATUS", "RESTARTS", "AGE")
    lines = table(header, *((name, ready, status, 0, "9d") for name in rows))
    return "\n".join([f"$ kubectl {command}", *lines, ""])


def test_a_table_and_a_description_combine_even_if_one_has_no_namespace():
    tables = case(DESCRIBED, pods("get pods", "web-1", status="SchedulingGated"))
    (row,) = current(tables, PODS).rows(named=True)
    assert (row["namespace"], row["path"], row["form"]) == ("shop", "a", "describe")
    assert (row["phase"], row["status"], row["age_seconds"]) == ("Pending", "SchedulingGated", 777600)  # fmt: skip
    assert "scheduling_gates" in row["not_shown"] and "status" not in row["not_shown"]
    assert current(tables, CONTAINER_SPECS)["image"].to_list() == ["registry.example/web:1"]


def test_a_later_table_wins_if_the_object_has_changed():
    tables = case(DESCRIBED + pods("get pods -n shop", "web-1", ready="1/1", status="Running"))
    assert current(tables, PODS).select("phase", "ready_count").rows() == [("Running", 1)]


def test_an_object_that_a_later_list_lacks_is_gone():
    first = pods("get pods -n shop", "a-1", "b-1") + "$ kubectl -n shop delete pod a-1\n"
    tables = case(first + pods("get pods -n shop", "b-1"))
    assert current(tables, PODS)["name"].to_list() == ["b-1"]
    assert presence(tables, "Pod", "shop", "a-1") == "absent"
    tables = case(pods("get pods -n shop", "a-1", "b-1") + pods("get pods -n shop -l x=y", "b-1"))
    assert len(current(tables, PODS)) == 2


def test_a_condition_that_the_newer_copy_lacks_is_gone():
    def copy(*types):
        status = {"conditions": [{"type": each, "status": "True"} for each in types]}
        return as_yaml(resource("apps/v1", "Deployment", "web", "shop", status=status))

    times = {"a": {"taken_at": at(60)}, "b": {"taken_at": at(0)}}
    tables = case(copy("Available"), copy("Available", "ReplicaFailure"), **times)
    assert current(tables, CONDITIONS).select("path", "type").rows() == [("a", "Available")]


def test_an_authored_manifest_does_not_prove_that_the_object_exists():
    tables = case("apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  paused: true\n")  # fmt: skip
    columns = "form", "paused", "ready", "terminating"
    assert current(tables, DEPLOYMENTS).select(columns).rows() == [("manifest", True, None, None)]
    assert presence(tables, "Deployment", "shop", "web") == "unknown"


def test_empty_tables_stay_empty():
    tables = case("Nothing here.")
    assert all(current(tables, each).is_empty() for each in (OBJECTS, PODS, OBJECT_REFS))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (pods("get pods -n shop", "web-1", "db-1"), "present"),
        (pods("get pods -n shop", "web-1"), "absent"),
        (pods("get pods -A", "web-1"), "absent"),
        (pods("get all -n shop", "pod/web-1"), "absent"),
        ("$ kubectl get pods\nNo resources found in shop namespace.", "absent"),
        ("$ kubectl get pods -A\nNo resources found", "absent"),
        (f"$ kubectl describe pods -n shop\n{DESCRIBED}", "absent"),
        (f"$ kubectl get pods -n shop -o yaml\n{as_yaml(listed())}", "absent"),
        ('$ oc get pod db-1 -n shop\nError from server (NotFound): pods "db-1" not found', "absent"),
        (as_yaml({**listed(pod()), "kind": "PodList"}), "probably-absent"),
        ('$ oc get pod a -n shop\nError from server (NotFound): pods "a" not found', "unknown"),
        (pods("get pods", "web-1"), "unknown"),
        (pods("get pods -n other", "web-1"), "unknown"),
        (pods("get pods -n shop web-1", "web-1"), "unknown"),
        (pods("get pods -n shop -l app=web", "web-1"), "unknown"),
        (pods("get pods -n shop | head -2", "web-1"), "unknown"),
        (pods("get pods -n shop", "web-1") + "...\n", "unknown"),
        (pods("get pods -n shop", "web-1") + "web-2   0/1   Pen", "unknown"),
        (pods("get pods -n shop", "web-1").partition("\n")[2], "unknown"),
        (pods("get pods,svc -n shop", "pod/web-1") + "Error from server (Forbidden): no", "unknown"),
        ("$ kubectl get pods -n shop\nUnable to connect to the server: EOF", "unknown"),
        ("$ kubectl get pods -n shop\nNo resources found.\nError from server (Forbidden): no", "unknown"),
        ("$ kubectl get pods -n shop", "unknown"),
        (as_yaml(listed(pod())), "unknown"),
        (f"$ kubectl get pods -n shop -l a=b -o yaml\n{as_yaml(listed(pod()))}", "unknown"),
    ],
    ids=lambda value: value[:40],
)  # fmt: skip
def test_presence_in_a_paste(text, expected):
    assert presence(case(text), "Pod", "shop", "db-1") == expected


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize(
    ("changes", "is_whole"),
    [
        ({}, True),
        ({"items": None}, True),
        ({"items": [], "kind": "List"}, True),
        ({"metadata": {"continue": "next-page"}}, False),
        ({"items": [pod(), {**pod(), "metadata": {}}]}, False),
    ],
)
def test_a_bundles_list_is_whole_unless_it_is_paged_or_damaged(write, changes, is_whole):
    tables = case({BUNDLE_FILE: write({**listed(pod()), "kind": "PodList", **changes})})
    assert is_listed_whole(tables, "Pod", "shop") is is_whole
    assert not is_listed_whole(tables, "Pod", "other")


def test_a_bundles_folder_is_probably_whole():
    path = "gather/cluster-scoped-resources/storage.k8s.io/storageclasses/a.yaml"
    tables = case({path: as_yaml(resource("storage.k8s.io/v1", "StorageClass", "a"))})
    assert presence(tables, "StorageClass", None, "b") == "probably-absent"


@pytest.mark.parametrize(
    ("status", "between", "options", "added", "is_kept"),
    [
        ("CrashLoopBackOff", "", "", "", True),
        ("CrashLoopBackOff", "", "", "cache-0", True),
        ("CrashLoopBackOff", "", " | grep -v web", "", True),
        ("CrashLoopBackOff", "", " -l app=db", "", True),
        ("CrashLoopBackOff", "", "", "web-7c9d8b6f5-x2k7b", False),
        ("CrashLoopBackOff", "$ kubectl -n shop delete deploy web\n", "", "", False),
        ("Terminating", "", "", "", False),
    ],
)
def test_a_second_listing_drops_a_pod_only_for_a_reason(status, between, options, added, is_kept):
    stuck, head = "web-6d5f8c7b9-m2k7b", "NAME   READY   STATUS   RESTARTS   AGE\n"
    others = [f"{name}   1/1   Running   0   4h\n" for name in ("db-0", added) if name]
    tables = case(
        f"$ kubectl get pods -n shop\n{head}{stuck}   0/1   {status}   9   4h\n{others[0]}{between}"
        f"$ kubectl get pods -n shop{options}\n{head}{''.join(others)}"
    )
    assert (stuck in current(tables, PODS)["name"]) == is_kept
