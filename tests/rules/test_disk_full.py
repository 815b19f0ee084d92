"""All inputs are synthetic."""

import json

import pytest
from host_inputs import restart_loop
from manifests import condition, event, gather, listing, pod, running
from node_inputs import chatter, kubelet, node
from support import alarms, check, found, load, pod_log

RULE = "disk-full"
WRITE = "write /var/lib/kubelet/pods/1/etc-hosts: no space left on device"
EVICTED = (
    "The node was low on resource: ephemeral-storage. Threshold quantity: 10Gi, available: 9Gi. "
)
DF = """\
[core@worker-1 ~]$ df -h
Filesystem      Size  Used Avail Use% Mounted on
composefs       6.1M  6.1M     0 100% /
/dev/loop3       56M   56M     0 100% /var/lib/snapd/snap/core/1
/dev/sda3       350M  350M     0 100% /boot
/dev/mapper/a_very_long-name
                120G  120G   20K {}% /var
"""


def run(folder, files):
    return load(folder, files, rules=[RULE, "unit-down", "fatal-exit"])


def with_pressure(status):
    listed = node("True", -9000, heartbeat=600)
    listed["status"]["conditions"].append(condition("DiskPressure", status, 0))
    return listed


def evictions(message=EVICTED):
    return event(10, "Evicted", message, "Pod/web-0", "shop", until=300, count=5, host="worker-1")


def test_events_on_one_line_of_json_keep_their_own_nodes(tmp_path):
    other = event(5, "Pulled", "pulled", "Pod/api-0", "shop", host="worker-9")
    one_line = json.dumps(json.loads(listing(other, evictions())))
    (finding,) = found(run(tmp_path, {"events.json": one_line}), RULE)
    assert finding.subject.node == "worker-1"


def test_disk_pressure_and_its_evictions_are_one_finding(tmp_path):
    (finding,) = found(run(tmp_path, {"a.json": listing(with_pressure("True"), evictions())}), RULE)
    assert finding.title == "A disk of worker-1 is nearly full (DiskPressure)"
    assert (finding.severity, finding.ongoing) == ("high", True)
    assert "low on resource" in finding.evidence["note"][1]


def test_evictions_have_ended_when_the_condition_is_false(tmp_path):
    (finding,) = found(
        run(tmp_path, {"a.json": listing(with_pressure("False"), evictions())}), RULE
    )
    assert finding.ongoing is False


@pytest.mark.parametrize(
    "message",
    [
        "The node was low on resource: memory. ",
        "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ",
    ],
)
def test_other_evictions_are_clear(tmp_path, message):
    case = run(tmp_path, {"a.json": listing(with_pressure("False"), evictions(message))})
    assert check(case, RULE).status == "clear"


@pytest.mark.parametrize(
    "message", [WRITE, '"Eviction manager: attempting to reclaim" resourceName="ephemeral-storage"']
)
def test_a_kubelet_log(tmp_path, message):
    lines = [kubelet(seconds, message) for seconds in range(0, 300, 20)]
    (finding,) = alarms(run(tmp_path, {"kubelet.log": lines}), RULE)
    assert finding.subject.node == "worker-1"


@pytest.mark.parametrize(
    "message",
    [
        "inotify_add_watch /sys/fs/x: no space left on device",
        "mkdir /sys/fs/cgroup/memory/kubepods/pod1: no space left on device",
    ],
)
def test_other_limits_with_the_same_error(tmp_path, message):
    lines = [kubelet(seconds, message) for seconds in range(0, 300, 20)]
    assert not found(run(tmp_path, {"kubelet.log": lines}), RULE)


def test_one_old_error_is_low(tmp_path):
    case = run(tmp_path, {"kubelet.log": [kubelet(0, WRITE), *chatter(0, 3000)]})
    assert [each.severity for each in found(case, RULE)] == ["low"]


def test_a_pods_own_errors_name_the_pod(tmp_path):
    lines = [pod_log(n, "ERROR: could not extend file: No space left on device") for n in range(9)]
    case = run(tmp_path, {"namespaces/shop/pods/db-0/db/db/logs/current.log": lines})
    assert [each.title for each in alarms(case, RULE)] == [
        "Pod db-0 fails to write: no space left on device"
    ]


def test_df(tmp_path):
    (finding,) = alarms(run(tmp_path / "a", {"paste.txt": DF.format(100)}), RULE)
    assert finding.title == "The filesystem /var of worker-1 is out of space"
    assert check(run(tmp_path / "b", {"paste.txt": DF.format(61)}), RULE).status == "clear"


def test_df_for_inodes(tmp_path):
    text = "Filesystem Type Inodes IUsed IFree IUse% Mounted on\n/dev/vda1 ext4 655360 655360 0 100% /\n"
    assert alarms(run(tmp_path, {"df.txt": text}), RULE)[0].title.endswith("out of inodes")


def test_it_explains_the_unit_that_cannot_write(tmp_path):
    case = run(tmp_path, {"journal.log": restart_loop(0, 300, error=WRITE)})
    assert [each.rule for each in case.findings[:2]] == [RULE, "unit-down"]
    assert case.findings[1].caused_by == (case.findings[0].id,)


def test_a_pod_that_a_node_refused_for_two_conditions(tmp_path):
    refusal = evictions("The node had condition: [MemoryPressure DiskPressure]. ")
    (finding,) = found(run(tmp_path, {"events.json": listing(refusal)}), RULE)
    assert finding.subject.node == "worker-1"


def test_pods_of_one_name_in_three_namespaces_keep_their_own_nodes(tmp_path):
    places = {"shop": "worker-1", "test": "worker-2", "demo": "worker-2"}
    pods = [pod("db-0", running(-900), namespace=each, on=on) for each, on in places.items()]
    logs = {
        f"namespaces/{each}/pods/db-0/db/db/logs/current.log": [
            pod_log(n, f"ERROR: cannot extend {each}.db: No space left on device") for n in range(9)
        ]
        for each in places
    }
    case = run(tmp_path, {**gather(10, *pods), **logs})
    assert {x.subject.namespace: x.subject.node for x in found(case, RULE)} == places
