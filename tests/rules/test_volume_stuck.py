"""Synthetic objects, with messages reconstructed from Kubernetes' wordings."""

import pytest
from manifests import gather, resource
from placement_inputs import (
    NOW,
    chain,
    claim,
    creating,
    findings,
    happened,
    node,
    notes,
    pending,
    started,
)
from support import SAMPLES, check, found, iso, journal, klog, load

RULE = "volume-stuck"
NEW = "Pod/db-new"
BOUND = claim(phase="Bound", volumeName="pv-1")
POD = creating("db-new", "b", claims=["data"])
OLD = started("db-old", "a", claims=["data"])
MULTI_ATTACH = (
    "FailedAttachVolume",
    'Multi-Attach error for volume "pv-1" Volume is already used by pod(s) db-old',
)
TIMEOUT = happened(
    NEW, "FailedMount", "Unable to attach or mount volumes: unmounted volumes=[data]: timed out", 5
)
NOT_ATTACHED = 'AttachVolume.Attach failed for volume "pv-1" : rpc error: code = Internal desc = no'


def attachment(on, **status):
    spec = {"attacher": "disk", "nodeName": on, "source": {"persistentVolumeName": "pv-1"}}
    api = "storage.k8s.io/v1"
    return resource(
        api, "VolumeAttachment", f"csi-{on}", None, NOW - 1200, spec=spec, status=status
    )


def only(folder, *objects):
    [finding] = findings(folder, RULE, *objects)
    return finding


def test_multi_attach_names_the_old_pod_and_node(tmp_path):
    finding = only(tmp_path, POD, OLD, BOUND, happened(NEW, *MULTI_ATTACH, 1190), TIMEOUT)
    facts = {"cause": "multi-attach", "pod": "db-new", "old_pod": "db-old", "old_node": "a"}
    assert finding.facts == facts
    assert chain(finding) == [NEW, "Pod/db-old"]
    assert "Recreate" in finding.advice.now[0].text


def test_the_attachment_shows_it_after_the_event_has_expired(tmp_path):
    held = attachment("a", attached=True, detachError={"message": "disk is busy"})
    finding = only(tmp_path, POD, BOUND, held)
    assert (finding.facts["cause"], finding.facts["old_node"]) == ("multi-attach", "a")
    assert "disk is busy" in notes(finding)


def test_a_shared_volume_may_be_attached_elsewhere(tmp_path):
    shared = claim(phase="Bound", volumeName="pv-1", accessModes=["ReadWriteMany"])
    assert findings(tmp_path, RULE, POD, OLD, shared, attachment("a", attached=True)) == []


def test_an_old_pod_on_a_dead_node_is_followed_to_the_node(tmp_path):
    old = started("db-old", "a", claims=["data"], metadata={"deletionTimestamp": iso(NOW - 900)})
    objects = POD, old, BOUND, node("a", ready="Unknown"), happened(NEW, *MULTI_ATTACH)
    case = load(tmp_path, gather(NOW, *objects))
    assert chain(case.findings[0]) == [NEW, "Pod/db-old", "Node/a"]


def test_a_short_move_is_no_fault(tmp_path):
    old = started("db-old", "a", claims=["data"], metadata={"deletionTimestamp": iso(NOW + 5)})
    new = creating("db-new", "b", claims=["data"], age=40)
    assert findings(tmp_path, RULE, new, old, BOUND, happened(NEW, *MULTI_ATTACH, 39)) == []


@pytest.mark.parametrize(
    ("events", "causes"),
    [
        ([("FailedAttachVolume", NOT_ATTACHED)], ["attach-failed"]),
        (
            [("FailedMount", 'MountVolume.SetUp failed for volume "pv-1" : exit status 32')],
            ["mount-failed"],
        ),
        ([], [None]),
        (
            [
                MULTI_ATTACH,
                ("SuccessfulAttachVolume", 'AttachVolume.Attach succeeded for volume "pv-1"'),
            ],
            [None],
        ),
        ([("FailedMount", 'MountVolume.SetUp failed for volume "t" : secret "t" not found')], []),
    ],
    ids=["attach", "mount", "only a timeout", "attached later", "a missing secret"],
)
def test_the_error_before_the_timeout_is_the_cause(tmp_path, events, causes):
    earlier = [happened(NEW, *each, 300 - number) for number, each in enumerate(events)]
    results = findings(tmp_path, RULE, POD, BOUND, *earlier, TIMEOUT)
    assert [each.facts["cause"] for each in results] == causes


def test_an_attachments_error_is_quoted(tmp_path):
    failed = attachment("b", attached=False, attachError={"message": "too many disks"})
    finding = only(tmp_path, POD, BOUND, failed)
    assert (finding.subject.name, finding.facts["cause"]) == ("data", "attach-failed")
    assert chain(finding) == [NEW, "VolumeAttachment/csi-b"]
    assert "too many disks" in notes(finding)


def test_errors_that_are_over_are_no_fault(tmp_path):
    failed = happened(NEW, "FailedAttachVolume", NOT_ATTACHED, 300)
    assert findings(tmp_path, RULE, started("db-new", "b"), failed) == []
    assert findings(tmp_path, RULE, POD, failed, happened(NEW, "Pulling", "Pulling image")) == []
    assert findings(tmp_path, RULE, pending("db-new", "3 Insufficient cpu"), failed) == []


def test_a_waiting_pod_without_events_does_not_clear_the_check(tmp_path):
    assert check(load(tmp_path, gather(NOW, POD)), RULE).status == "not_checked"


def test_the_kubelets_log_gives_a_lead(tmp_path):
    error = (
        'Operation for "{volumeName:x}" failed. Error: MountVolume.SetUp failed for volume "pv-1" '
        '(UniqueName: "kubernetes.io/nfs/x") pod "db-0" (UID: "1") : mount failed: exit status 32'
    )
    [lead] = found(load(tmp_path, {"kubelet.log": [journal(0, klog(0, error, "E"))]}), RULE)
    assert (lead.subject.name, lead.subject.node) == ("db-0", "worker-1")
    assert (lead.facts["cause"], lead.confidence) == ("mount-failed", "possible")


@pytest.mark.parametrize(
    ("failure", "is_explained"),
    [
        (("FailedAttachVolume", NOT_ATTACHED), True),
        (("FailedMount", 'MountVolume.SetUp failed for volume "pv-1" : exit status 32'), False),
    ],
)
def test_a_throttled_cloud_explains_an_attach_but_not_a_mount(tmp_path, failure, is_explained):
    error = "error describing volumes: RequestLimitExceeded: Request limit exceeded."
    log = [klog(second, error, "E") for second in range(NOW - 1500, NOW, 30)]
    files = gather(NOW, POD, BOUND, happened(NEW, *failure)) | {"kube-controller-manager.log": log}
    case = load(tmp_path, files)
    [stuck], [throttling] = found(case, RULE), found(case, "cloud-throttling")
    assert (throttling.id in stuck.caused_by) == is_explained


def test_a_throttled_lock_explains_a_pod_that_waits_for_its_disk(tmp_path):
    dump = (SAMPLES / "throttled-lock/kubelet-goroutines.txt").read_text()
    case = load(tmp_path, gather(NOW, POD, BOUND, TIMEOUT) | {"goroutines.txt": dump})
    [stuck], [lock] = found(case, RULE), found(case, "throttled-lock")
    assert lock.id in stuck.caused_by
