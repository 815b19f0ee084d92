"""The change that is shown beside a finding."""

import json

import pytest
from made_up_rules import detection, made_up, run
from support import iso

from analyzer.rulekit import Subject


def replica_set(deployment, created):
    metadata = {
        "name": f"{deployment}-5d8f7c9b6d",
        "namespace": "shop",
        "creationTimestamp": iso(created),
        "annotations": {"deployment.kubernetes.io/revision": "7"},
    }
    return {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata}


@pytest.mark.parametrize(
    ("deployment", "created", "notes"),
    [
        ("web", -90, ["90 s earlier, Deployment web began to roll out revision 7"]),
        ("web", -7200, []),
        ("web", 60, []),
        ("other", -90, []),
    ],
)
def test_a_change_is_shown_if_it_concerns_the_finding_and_came_just_before(
    tmp_path, deployment, created, notes
):
    found = detection("one", subject=Subject("Deployment", "web", "shop"))
    files = {"rs.json": json.dumps(replica_set(deployment, created))}
    case = run(tmp_path, made_up("one", found), files=files)
    assert [each.note for each in case.findings[0].changes_before] == notes
    assert ("  Changed " in case.render()) == bool(notes)


@pytest.mark.parametrize(
    ("operand", "subject", "is_shown"),
    [
        ("kube-scheduler", Subject("Node", "cp-1", node="cp-1"), False),
        ("kube-apiserver", Subject("Node", "cp-1", node="cp-1"), True),
        ("kube-apiserver", Subject("Pod", "web-0", "shop", "cp-1"), False),
    ],
)
def test_a_revision_is_shown_only_under_what_could_notice_it(tmp_path, operand, subject, is_shown):
    metadata = {
        "name": "installer-4-cp-1",
        "namespace": f"openshift-{operand}",
        "creationTimestamp": iso(-30),
    }
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": "cp-1"}}
    rule = made_up("one", detection("one", subject=subject))
    screen = run(tmp_path, rule, files={"pod.json": json.dumps(pod)}).render()
    assert (f"{operand} began to roll out revision 4 to cp-1" in screen) == is_shown
