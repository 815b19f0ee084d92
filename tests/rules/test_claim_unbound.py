"""Synthetic objects, with messages reconstructed from Kubernetes' wordings."""

import pytest
from manifests import gather, table
from placement_inputs import (
    NOW,
    chain,
    claim,
    creating,
    findings,
    happened,
    notes,
    pending,
    started,
    storage_class,
    volume,
)
from support import found, load

RULE = "claim-unbound"
DATA = "PersistentVolumeClaim/data"
POD = pending("db-0", "pod has unbound immediate PersistentVolumeClaims", claims=["data"])
BY_HAND = storage_class("kubernetes.io/no-provisioner")
DRIVER = storage_class("disk.csi.example.com")
DELAYED = storage_class("disk.csi.example.com", "WaitForFirstConsumer")
NO_ANSWER = (
    "ExternalProvisioning",
    'waiting for a volume to be created, either by external provisioner "disk.csi.example.com"',
)
TAKEN = {"claimRef": {"namespace": "shop", "name": "other"}}


def only(folder, *objects):
    [finding] = findings(folder, RULE, *objects)
    return finding


@pytest.mark.parametrize(
    ("needs", "offers", "cause", "said"),
    [
        ({"size": "20Gi"}, {}, "capacity", "pv-1 has 5Gi; the claim needs 20Gi"),
        ({"accessModes": ["ReadWriteMany"]}, {}, "access-mode", "needs ReadWriteMany"),
        ({"selector": {"matchLabels": {"a": "b"}}}, {}, "selector", "needs the labels a=b"),
        ({"volumeMode": "Block"}, {"volumeMode": "Filesystem"}, "volume-mode", "mode Block"),
        ({}, {"phase": "Bound", **TAKEN}, "no-free-volume", "taken by shop/other"),
        ({}, {"phase": "Released", **TAKEN}, "no-free-volume", "Released"),
        ({"volumeName": "pv-1"}, {"storage_class": "slow"}, "no-storage-class", "class slow"),
    ],
)
def test_it_says_why_no_volume_fits(tmp_path, needs, offers, cause, said):
    finding = only(tmp_path, POD, BY_HAND, claim(**needs), volume(**offers))
    assert (finding.facts["cause"], finding.is_alarm) == (cause, True)
    assert said in notes(finding)
    assert chain(finding)[:2] == ["Pod/db-0", DATA]


def test_a_trimmed_list_of_classes_does_not_outweigh_the_provisioner(tmp_path):
    failed = happened(DATA, "ProvisioningFailed", "failed to provision volume: over quota")
    classes = table(
        ("NAME", "PROVISIONER", "RECLAIMPOLICY", "VOLUMEBINDINGMODE", "AGE"),
        ("slow", "disk.csi.example.com", "Delete", "Immediate", "30d"),
    )
    files = {**gather(NOW, POD, claim(), failed), "paste.txt": ["$ kubectl get sc", *classes]}
    [finding] = found(load(tmp_path, files, rules=[RULE]), RULE)
    assert finding.facts["cause"] == "provisioning-failed"


def test_a_trimmed_list_of_claims_does_not_outweigh_the_scheduler(tmp_path):
    pod = pending("db-0", "3 Insufficient memory", claims=["data"])
    claims = table(("NAME", "STATUS", "VOLUME", "AGE"), ("other", "Bound", "pv-2", "3h"))
    files = {**gather(NOW, pod), "paste.txt": ["$ kubectl -n shop get pvc", *claims]}
    assert [each.rule for each in load(tmp_path, files).findings] == ["pod-unschedulable"]


def test_the_volume_that_differs_least_is_compared(tmp_path):
    far = volume("far", size="1Gi", accessModes=["ReadOnlyMany"])
    finding = only(tmp_path, POD, BY_HAND, claim(), far, volume("near", size="4Gi"))
    assert "near has 4Gi" in notes(finding)


@pytest.mark.parametrize(
    ("volumes", "cause"),
    [
        ([], "no-storage-class"),
        ([volume("pvc-1", phase="Bound")], "no-storage-class"),
        ([volume(size="1Gi")], "capacity"),
    ],
)
def test_a_missing_class_is_the_cause_unless_volumes_made_by_hand_have_it(tmp_path, volumes, cause):
    error = happened(DATA, "ProvisioningFailed", 'storageclass.storage.k8s.io "fast" not found')
    assert only(tmp_path, POD, claim(), error, *volumes).facts["cause"] == cause


def test_a_claim_without_a_class_is_shown_the_classes(tmp_path):
    finding = only(tmp_path, POD, claim(storage_class=None), DRIVER)
    assert (finding.facts["cause"], "only fast" in notes(finding)) == ("no-storage-class", True)


def test_an_error_of_the_provisioner_outweighs_a_newer_wait(tmp_path):
    error = happened(DATA, "ProvisioningFailed", "disk quota exceeded", 200)
    finding = only(tmp_path, POD, claim(), DRIVER, error, happened(DATA, *NO_ANSWER))
    assert finding.facts["cause"] == "provisioning-failed"
    assert "disk quota exceeded" in notes(finding)


@pytest.mark.parametrize(("age", "causes"), [(30, []), (600, ["provisioner-silent"])])
def test_a_provisioner_gets_time_to_answer(tmp_path, age, causes):
    objects = POD, claim(age=age), DRIVER, happened(DATA, *NO_ANSWER, 5)
    assert [each.facts["cause"] for each in findings(tmp_path, RULE, *objects)] == causes


def test_a_silent_provisioner_is_followed_to_its_pod(tmp_path):
    driver = pending("disk-csi-controller-0", "3 Insufficient cpu")
    objects = POD, claim(), DRIVER, happened(DATA, *NO_ANSWER), driver
    [finding] = findings(tmp_path, "pod-unschedulable", *objects)
    assert chain(finding) == ["Pod/db-0", DATA, "Pod/disk-csi-controller-0"]


def test_a_missing_claim_is_one_finding_and_a_similar_name_is_offered(tmp_path):
    reason = 'persistentvolumeclaim "dta" not found'
    pods = [pending(name, reason, claims=["dta"]) for name in ("db-0", "backup-0")]
    finding = only(tmp_path, *pods, claim(phase="Bound"))
    assert (finding.subject.name, finding.facts["cause"]) == ("dta", "claim-missing")
    assert "there is a claim data" in notes(finding)


def test_a_claim_that_is_not_in_the_input_is_asked_for(tmp_path):
    finding = only(tmp_path, POD)
    assert (finding.facts["cause"], chain(finding)) == (None, ["Pod/db-0", DATA])
    assert finding.advice.now[0].command.startswith("kubectl get pvc,pv")


def test_a_claim_that_waits_for_its_pod_is_not_blamed_for_it(tmp_path):
    objects = claim(), DELAYED, pending("db-0", "3 Insufficient cpu", claims=["data"])
    assert findings(tmp_path, RULE, *objects) == []
    assert len(findings(tmp_path, "pod-unschedulable", *objects)) == 1


def test_a_delayed_claim_is_blamed_when_the_scheduler_finds_no_volume(tmp_path):
    reason = "3 node(s) didn't find available persistent volumes to bind"
    local = storage_class("kubernetes.io/no-provisioner", "WaitForFirstConsumer")
    objects = claim(), local, volume(size="1Gi"), pending("db-0", reason, claims=["data"])
    assert only(tmp_path, *objects).facts["cause"] == "capacity"


def test_a_delayed_claim_is_never_bound_for_a_pod_that_sets_its_node(tmp_path):
    finding = only(tmp_path, claim(), DELAYED, creating("db-0", "a", claims=["data"]))
    assert "nodeName" in finding.advice.now[0].text


@pytest.mark.parametrize(
    "objects",
    [
        [claim(), DELAYED],
        [claim(), happened(DATA, "WaitForFirstConsumer", "waiting for first consumer")],
        [claim(), BY_HAND, volume(size="1Gi"), started("web-0", "a")],
        [claim(phase="Bound"), happened(DATA, "ProvisioningFailed", "timeout")],
    ],
    ids=["delayed", "delayed by its event", "unused", "repaired"],
)
def test_healthy_and_unused_claims_raise_no_alarm(tmp_path, objects):
    assert not any(each.is_alarm for each in findings(tmp_path, RULE, *objects))


def test_a_lost_claim(tmp_path):
    finding = only(tmp_path, claim(phase="Lost", volumeName="pv-1"))
    assert finding.facts["cause"] == "volume-lost"


def test_two_tables_give_one_finding(tmp_path):
    pods = ("NAME", "READY", "STATUS", "RESTARTS", "AGE"), ("db-0", "0/1", "Pending", "0", "25m")
    claims = (
        ("NAME", "STATUS", "VOLUME", "CAPACITY", "ACCESS MODES", "STORAGECLASS", "AGE"),
        ("data-db-0", "Pending", "", "", "", "fast", "25m"),
    )
    case = load(tmp_path, {"paste.txt": [*table(*pods), "", *table(*claims)]})
    [finding] = found(case, RULE)
    assert chain(finding)[:2] == ["Pod/db-0", "PersistentVolumeClaim/data-db-0"]
    assert found(case, "pod-unschedulable") == []


@pytest.mark.parametrize(
    ("named", "event", "cause"),
    [
        (
            "",
            "FailedBinding  7s (x40 over 9m)  controller  no persistent volumes available for this claim",
            None,
        ),
        (
            "pv-1",
            "VolumeMismatch  7s (x40 over 9m)  controller  requested PV is too small",
            "capacity",
        ),
    ],
)
def test_describe_hides_the_request_so_only_the_event_can_tell(tmp_path, named, event, cause):
    volumes = (
        ("NAME", "CAPACITY", "ACCESS MODES", "RECLAIM POLICY", "STATUS", "CLAIM", "STORAGECLASS"),
        ("pv-1", "1Gi", "RWO", "Retain", "Available", "", ""),
    )
    described = [
        *("Name:          data", "Namespace:     shop", "StorageClass:", "Status:        Pending"),
        *(f"Volume:        {named}", "Capacity:", "Access Modes:", "Used By:       db-0"),
        *("Events:", "  Type  Reason  Age  From  Message", f"  Warning  {event}"),
    ]
    files = {"claim.txt": described, "volumes.txt": table(*volumes)}
    [finding] = found(load(tmp_path, files, rules=[RULE]), RULE)
    assert finding.facts["cause"] == cause
