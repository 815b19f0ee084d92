"""`oc describe` and rows cut out of it. All input here is synthetic."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parsing import parse
from support import at

from analyzer.kinds import CONTAINER_SPECS, MACHINES, NODES, OBJECTS, PODS
from analyzer.schema.objects import CONDITIONS, CONTAINERS, EVENTS

NODE = """\
Name:               worker-1
Roles:              worker
Annotations:        machineconfiguration.openshift.io/reason:
                      failed to drain node: worker-1 after 1 hour
                    machineconfiguration.openshift.io/state: Degraded
CreationTimestamp:  Tue, 05 Mar 2024 11:00:00 +0100
Unschedulable:      true
Lease:
  RenewTime:       Tue, 05 Mar 2024 11:20:00 +0100
Conditions:
  Type    Status  LastHeartbeatTime                 LastTransitionTime                Reason         Message
  ----    ------  -----------------                 ------------------                ------         -------
  Ready   True    Tue, 05 Mar 2024 11:19:00 +0100   Tue, 05 Mar 2024 11:16:00 +0100   KubeletReady   kubelet is posting ready status
Addresses:
  InternalIP:  192.0.2.1
System Info:
  Boot ID:          boot-a
  Kubelet Version:  v1.23.3
Events:
  Type    Reason        Age                From               Message
  ----    ------        ----               ----               -------
  Normal  NodeNotReady  19m                node-controller    Node worker-1 status is now: NodeNotReady
  Normal  NodeReady     4m (x2 over 20m)   kubelet, worker-1  Node worker-1 status is now: NodeReady
  Normal  Starting      3m                 kube-proxy
"""
POD = """\
Name:         web-1
Namespace:    shop
Node:         worker-1/192.0.2.1
Status:       Running
Containers:
  web:
    State:          Waiting
      Reason:       CrashLoopBackOff
    Last State:     Terminated
      Reason:       OOMKilled
      Exit Code:    137
      Finished:     Tue, 05 Mar 2024 10:00:20 +0000
    Restart Count:  4
Events:
  FirstSeen\tLastSeen\tCount\tFrom\t\t\tSubObjectPath\t\tType\t\tReason\tMessage
  ---------\t--------\t-----\t----\t\t\t-------------\t\t--------\t------\t-------
  9m\t\t5s\t\t7\t{kubelet worker-1}\tspec.containers{web}\tWarning\t\tBackOff\tBack-off restarting
"""
MACHINE = """\
Name:         a-1
Namespace:    openshift-machine-api
API Version:  machine.openshift.io/v1beta1
Kind:         Machine
Metadata:
  Deletion Timestamp:  2024-03-05T10:01:00Z
Status:
  Conditions:
    Status:  True
    Type:    Drainable
    Reason:  HookPresent
    Status:  False
    Type:    Terminable
  Phase:     Deleting
Events:      <none>
"""
DAMAGE = {
    "clean": lambda text: text,
    "collapsed": lambda text: re.sub(" +", " ", text),
    "flat": lambda text: re.sub("(?m)^ +", "", text),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_node(damage):
    parsed = parse(DAMAGE[damage](f"{NODE}\n\n{NODE.replace('worker-1', 'worker-2')}Any idea?"))
    assert parsed.rows(NODES, "name ready unschedulable addresses boot_id created seen_at") == [
        (name, "True", True, ["192.0.2.1"], "boot-a", at(0), at(1200))
        for name in ("worker-1", "worker-2")
    ]
    assert parsed.rows(NODES, "config_state config_reason")[0] == ("Degraded", "failed to drain node: worker-1 after 1 hour")  # fmt: skip
    assert parsed.rows(CONDITIONS, "line name time heartbeat")[0] == (13, "worker-1", at(960), at(1140))  # fmt: skip
    assert parsed.rows(EVENTS, "name component host count first_time time")[:3] == [
        ("worker-1", "node-controller", None, 1, at(60), at(60)),
        ("worker-1", "kubelet", "worker-1", 2, at(0), at(960)),
        ("worker-1", "kube-proxy", None, 1, at(1020), at(1020)),
    ]
    assert parsed.problems == []


def test_message_of_several_lines_does_not_hide_the_conditions_after_it():
    message = "    Message:  FirstDegraded: one\nSecondDegraded: two\n    Reason:"
    parsed = parse(MACHINE.replace("    Reason:", message))
    assert parsed.rows(CONDITIONS, "type message")[1] == (
        "Terminable",
        "FirstDegraded: one\nSecondDegraded: two",
    )
    assert parsed.rows(MACHINES, "phase") == [("Deleting",)]


def test_a_silent_nodes_lease_does_not_date_the_output():
    parsed = parse(NODE.replace("True   ", "Unknown"))
    assert parsed.rows(EVENTS, "seen_at time age_seconds")[0] == (None, None, 1140)


def test_cut_condition_is_a_problem():
    parsed = parse(NODE[: NODE.index("11:16:00")])
    assert parsed[CONDITIONS].is_empty()
    assert parsed.problems == [
        (13, "this condition was left out: it is cut off, wrapped or edited")
    ]


def test_pod_with_the_events_of_old_clients():
    parsed = parse(POD)
    assert parsed.rows(PODS, "namespace node restarts") == [("shop", "worker-1", 4)]
    assert parsed.rows(CONTAINERS, "reason exit_code finished") == [("CrashLoopBackOff", None, None), ("OOMKilled", 137, at(20))]  # fmt: skip
    assert parsed.rows(EVENTS, "kind name reason component count first_age_seconds") == [("Pod", "web-1", "BackOff", "kubelet", 7, 540)]  # fmt: skip


def test_generic_description():
    parsed = parse(MACHINE)
    assert parsed.rows(MACHINES, "name phase deleted") == [("a-1", "Deleting", at(60))]
    assert parsed.rows(CONDITIONS, "type status reason") == [("Drainable", "True", None), ("Terminable", "False", "HookPresent")]  # fmt: skip


@pytest.mark.parametrize("text", [POD, MACHINE])
@pytest.mark.parametrize("damage", ["collapsed", "flat"])
def test_nested_description_that_lost_its_indentation_says_so(text, damage):
    parsed = parse(DAMAGE[damage](text))
    assert parsed[PODS].is_empty() and parsed[MACHINES].is_empty()
    assert "lost its indentation" in parsed.problems[0][1]


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("Tue, 05 Mar 2024 12:01:00 +0200 NodeStatusUnknown Kubelet stopped posting node status.", ("Ready", "Unknown", at(60), None)),
        ("Tue, 05 Mar 2024 10:00:00 +0000\tTue, 05 Mar 2024 10:01:00 +0000\tKubeletReady\tok", ("Ready", "True", at(60), at(0))),
        ("  DiskPressure Unknown Tue, 05 Mar 2024 10:00:00 +0000 Tue, 05 Mar 2024 10:01:00 +0000 NodeStatusUnknown x", ("DiskPressure", "Unknown", at(60), at(0))),
    ],
)  # fmt: skip
def test_stray_condition(line, row):
    assert parse(line).rows(CONDITIONS, "type status time heartbeat") == [row]


def test_stray_condition_takes_its_node_from_the_command():
    parsed = parse("$ oc describe node a-1 | grep Ready\n" + NODE.splitlines()[12])
    assert parsed.rows(CONDITIONS, "name") == [("a-1",)]


def test_stray_condition_with_half_a_date_is_a_problem():
    assert "left out" in parse("10:01:00 +0000 KubeletReady ok").problems[0][1]


def test_a_dated_sentence_is_no_condition():
    assert parse("Tue, 05 Mar 2024 10:00:00 +0000 Someone wrote this").frames == {}


def test_stray_events_name_their_node():
    parsed = parse("\n".join(NODE.splitlines()[-5:-1]))
    assert parsed.rows(EVENTS, "kind name reason") == [("Node", "worker-1", "NodeNotReady"), ("Node", "worker-1", "NodeReady")]  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.integers(0, 2200), st.integers(0, 300), st.text(" \t\n:9x(", max_size=4))
def test_damaged_text_is_still_cited_truly(at, removed, added):
    text = NODE + POD + MACHINE
    lines = (text[:at] + added + text[at + removed :]).split("\n")
    parsed = parse("\n".join(lines))
    for table in (NODES, CONDITIONS, EVENTS, PODS, MACHINES):
        assert all(cited in lines[line - 1] for line, cited in parsed.rows(table, "line text"))


INSIDE_A_CONTAINER = """\
      DATABASE:  planted
    Last State:  Terminated
      Reason:    OOMKilled
    Limits:
      memory:  80Mi
"""


def test_description_without_its_head_takes_its_object_from_the_command():
    parsed = parse(f"$ kubectl describe pod -n shop web-1\n...\n{INSIDE_A_CONTAINER}Why?")
    assert parsed.rows(CONTAINERS, "line namespace pod name reason") == [(4, "shop", "web-1", None, "OOMKilled")]  # fmt: skip
    assert parsed.rows(CONTAINER_SPECS, "limits") == [(["memory=80Mi"],)]
    assert "planted" not in repr([frame.rows() for frame in parsed.frames.values()])


@pytest.mark.parametrize("first", ["Status:", "Containers:", "  web:", "    State:"])
def test_description_with_neither_head_nor_command(first):
    parsed = parse("It shows:\n" + POD[POD.index(first) :])
    assert parsed.rows(CONTAINERS, "pod reason") == [
        (None, "CrashLoopBackOff"),
        (None, "OOMKilled"),
    ]
    assert parsed.rows(EVENTS, "kind name reason") == [("Pod", None, "BackOff")]
    assert parsed[OBJECTS].is_empty()


def test_events_cut_out_of_a_description_take_their_object_from_the_command():
    row = "  Warning  FailedMount  3s  kubelet  no such secret"
    parsed = parse(f"$ oc describe po/web-1 -n shop | tail -1\n{row}")
    assert parsed.rows(EVENTS, "kind namespace name") == [("Pod", "shop", "web-1")]


@pytest.mark.parametrize("head", ["", "Status:  Terminating\nConditions:\n", "Name:  shop\nConditions:\n"])  # fmt: skip
def test_a_namespaces_condition_is_not_a_nodes(head):
    row = "  NamespaceDeletionDiscoveryFailure  True  Tue, 05 Mar 2024 10:00:00 +0000  DiscoveryFailed  Discovery failed"
    parsed = parse(head + row)
    assert parsed.rows(CONDITIONS, "kind reason time") == [("Namespace", "DiscoveryFailed", at(0))]
    assert parsed[NODES].is_empty()


def test_description_through_grep_does_not_show_what_grep_dropped():
    parsed = parse("$ kubectl describe nodes | grep -E 'Name:|Taints:'\nName:    a-1\nTaints:  a:NoSchedule")  # fmt: skip
    ((taints, not_shown),) = parsed.rows(NODES, "taints not_shown")
    assert taints == ["a:NoSchedule"] and {"roles", "ready", "unschedulable"} <= set(not_shown)
