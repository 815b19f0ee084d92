"""Tables of `oc get`, clean and as people paste them. All input here is synthetic."""

import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parsing import as_json, as_yaml, node, parse
from support import at

from analyzer.kinds import (
    CSRS,
    MACHINE_CONFIG_POOLS,
    MACHINES,
    NODES,
    OBJECTS,
    POD_DISRUPTION_BUDGETS,
    PODS,
)
from analyzer.schema.inputs import PROBLEMS
from analyzer.schema.objects import (
    CONDITIONS,
    CONTAINERS,
    EVENTS,
    OBJECT_LISTS,
    OBJECT_REFS,
    VERSIONS,
)
from analyzer.schema.rollouts import DELETIONS, REVISIONS


def aligned(*rows):
    """Lay out rows of `a|b|c` as `oc` does."""
    cells = [row.split("|") for row in rows]
    widths = [max(map(len, column)) + 3 for column in zip(*cells, strict=True)]
    return "".join("".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)


MACHINE_TABLE = aligned(
    "NAME|PHASE|TYPE|REGION|ZONE|AGE",
    "pool-a-n5stv|||||52s",
    "pool-a-b7k2m|Deleting|m6i.large|us-west-2|us-west-2a|8m10s",
    "metal-0|Running||||7h45m",
    "pool-a-q3bcd||Standard_D4s_v3|eastus|1|3s",
)
EVENT_TABLE = aligned(
    "NAMESPACE|LAST SEEN|TYPE|REASON|OBJECT|MESSAGE",
    "default|5m2s|Normal|NodeNotReady|node/worker-1|Node worker-1 status is now: NodeNotReady",
    "shop|<unknown>|Warning|FailedCreate|replicaset/web|Run oc get pods 5m later",
)
CASES = [
    (
        MACHINE_TABLE,
        MACHINES,
        "name phase age_seconds age_step_seconds",
        [("pool-a-n5stv", None, 52, 1), ("pool-a-b7k2m", "Deleting", 490, 1), ("metal-0", "Running", 27900, 60), ("pool-a-q3bcd", None, 3, 1)],
    ),
    (
        aligned(
            "NAMESPACE|NAME|PHASE|TYPE|REGION|ZONE|AGE|NODE|PROVIDERID|STATE",
            "api|pool-a-b7k2m|Running|m6i.large|us-west-2|us-west-2a|2d|ip-1.internal|aws:///a/i-1|running",
            "api|pool-a-n5stv|||||52s|||",
        ),
        MACHINES,
        "namespace phase node provider_id machine_set",
        [("api", "Running", "ip-1.internal", "aws:///a/i-1", "pool-a"), ("api", None, None, None, "pool-a")],
    ),
    (
        aligned("NAME|PHASE|CREATED|DELETED", "a-1|Running|2024-03-05T10:00:00Z|2024-03-05T10:01:00Z", "a-2|<none>|2024-03-05T10:01:01Z|<none>"),
        MACHINES,
        "phase created deleted",
        [("Running", at(0), at(60)), (None, at(61), None)],
    ),
    (
        aligned("NAME|CLUSTER|NODENAME|PROVIDERID|PHASE|AGE|VERSION", "md-1|c1|||Pending|9s|v1.28.0"),
        MACHINES,
        "api phase node",
        [("cluster.x-k8s.io", "Pending", None)],
    ),
    (
        EVENT_TABLE,
        EVENTS,
        "namespace kind name reason age_seconds time",
        [("default", "Node", "worker-1", "NodeNotReady", 302, None), ("shop", "ReplicaSet", "web", "FailedCreate", None, None)],
    ),
    (
        aligned(
            "LAST SEEN|TYPE|REASON|OBJECT|SUBOBJECT|SOURCE|MESSAGE|FIRST SEEN|COUNT|NAME",
            "9s|Warning|BackOff|pod/web-1|spec.containers{web}|kubelet, worker-1|Back-off 5m 2 times|2h|41|web-1.17b9d8a1c2e3f405",
            "8s|Normal|Scaled|deployment/web||deployment-controller|Scaled up|8s|1|web.17b9d8a1c2e3f406",
        ),
        EVENTS,
        "component host message first_age_seconds count",
        [("kubelet", "worker-1", "Back-off 5m 2 times", 7200, 41), ("deployment-controller", None, "Scaled up", 8, 1)],
    ),
    (
        aligned("LAST SEEN|TYPE|REASON|OBJECT|MESSAGE", "4m (x3 over 2h)|Normal|Pulled|Pod/web-1|Pulled"),
        EVENTS,
        "age_seconds count first_age_seconds",
        [(240, 3, 7200)],
    ),
    (
        aligned(
            "LASTSEEN|FIRSTSEEN|COUNT|NAME|KIND|SUBOBJECT|TYPE|REASON|SOURCE|MESSAGE",
            "1m|20m|2|worker-1|Node||Normal|NodeNotReady|{controllermanager }|Node is down",
        ),
        EVENTS,
        "kind name component count age_step_seconds",
        [("Node", "worker-1", "controllermanager", 2, 60)],
    ),
    (
        aligned(
            "NAME|STATUS|ROLES|AGE|VERSION|INTERNAL-IP|EXTERNAL-IP|OS-IMAGE|KERNEL-VERSION|CONTAINER-RUNTIME",
            "a|Ready|worker,master|5d|v1.23.3|192.0.2.1|<none>|Some Linux 9 (name)|5.14|cri-o://1.23",
            "b|NotReady,SchedulingDisabled|<none>|5d||192.0.2.2|<none>|<unknown>|<unknown>|<unknown>",
        ),
        NODES,
        "ready unschedulable roles kubelet_version addresses",
        [("True", False, ["master", "worker"], "v1.23.3", ["192.0.2.1"]), ("NotReady", True, [], None, ["192.0.2.2"])],
    ),
    (aligned("NAME|STATUS|AGE", "old-1|NotReady|9d"), NODES, "name ready", [("old-1", "NotReady")]),
    (
        aligned("NAME|READY|STATUS|RESTARTS|AGE", "web-1|0/1|CrashLoopBackOff|12 (3m ago)|1h"),
        PODS,
        "phase restarts age_seconds",
        [("CrashLoopBackOff", 12, 3600)],
    ),
    (
        aligned("NAME|START|END", "installer-4-retry-1-master-0|2024-03-05T10:00:00Z|2024-03-05T10:00:08Z", "installer-5-master-0|<none>|<none>"),
        CONTAINERS,
        "node started finished",
        [("master-0", at(0), at(8))],
    ),
    (
        aligned("NAME|VERSION|AVAILABLE|PROGRESSING|SINCE|STATUS", "version|4.10.3|True|True|12m|Working towards 4.11.0: 9 of 800 done"),
        VERSIONS,
        "version state",
        [("4.11.0", "Partial"), ("4.10.3", "Completed")],
    ),
    (
        aligned(
            "NAME|CONFIG|UPDATED|UPDATING|DEGRADED|MACHINECOUNT|READYMACHINECOUNT|UPDATEDMACHINECOUNT|DEGRADEDMACHINECOUNT|AGE",
            "worker|rendered-worker-1|False|True|True|6|3|4|1|9d",
        ),
        MACHINE_CONFIG_POOLS,
        "machines updated degraded",
        [(6, 4, 1)],
    ),
    (
        aligned("NAMESPACE|NAME|MIN AVAILABLE|MAX UNAVAILABLE|ALLOWED DISRUPTIONS|AGE", "shop|db|2|N/A|0|9d"),
        POD_DISRUPTION_BUDGETS,
        "namespace name allowed",
        [("shop", "db", 0)],
    ),
    (
        aligned(
            "NAME|AGE|SIGNERNAME|REQUESTOR|REQUESTEDDURATION|CONDITION",
            "csr-a1|20m|kubernetes.io/kubelet-serving|system:node:a|<none>|Pending",
            "csr-b2|30m|kubernetes.io/kubelet-serving|system:node:b|<none>|Approved,Issued",
        ),
        CSRS,
        "requester state",
        [("system:node:a", "Pending"), ("system:node:b", "Approved")],
    ),
    (
        aligned("NAME|AT|WHY", "etcd-pod|2024-03-05T10:00:00Z|<none>", "revision-status-7|2024-03-05T10:00:05Z|configmap/etcd-pod has changed"),
        REVISIONS,
        "revision created reason",
        [(7, at(5), "configmap/etcd-pod has changed")],
    ),
]  # fmt: skip
PASTED = {
    "clean": lambda text: text,
    "amid prose": lambda text: f"I see this:\n\n```\n{text}```\nthanks\n",
    "indented": lambda text: f"Output:\n{textwrap.indent(text, '    ')}waited 5m\nthanks\n",
    "under a title": lambda text: f"WHAT I SEE\n{text}",
    "collapsed": lambda text: re.sub(" +", " ", text),
    "tabs": lambda text: re.sub("  +", "\t", text),
    "two spaces": lambda text: re.sub("  +", "  ", text),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "header shifted": lambda text: "   " + text,
}


@pytest.mark.parametrize("pasted", PASTED)
@pytest.mark.parametrize(("text", "table", "columns", "rows"), CASES)
def test_table(text, table, columns, rows, pasted):
    parsed = parse(PASTED[pasted](text))
    assert parsed.rows(table, columns) == rows
    assert (parsed.problems, parsed.kinds) == ([], {"paste"})


OPERATORS = aligned(
    "NAME|VERSION|AVAILABLE|PROGRESSING|DEGRADED|SINCE|MESSAGE",
    "etcd|4.10.3|True|False|True|3h|1 of 3 members is down",
    "new||||||",
    "console||False|||5m|",
)


def test_operators_by_position():
    assert parse(OPERATORS).rows(CONDITIONS, "name type status age_seconds message") == [
        ("etcd", "Available", "True", 10800, None),
        ("etcd", "Progressing", "False", None, None),
        ("etcd", "Degraded", "True", None, "1 of 3 members is down"),
        ("console", "Available", "False", 300, None),
    ]


def test_ambiguous_row_is_a_problem_and_not_a_guess():
    parsed = parse(re.sub(" +", " ", OPERATORS))
    assert set(parsed[CONDITIONS]["name"]) == {"etcd"}
    assert [line for line, _ in parsed.problems] == [4]
    assert "columns no longer line up" in parsed.problems[0][1]


def test_cut_row_is_a_problem_and_not_a_machine_with_no_phase():
    parsed = parse(MACHINE_TABLE[: MACHINE_TABLE.index("Deleting") - 2])
    assert parsed.rows(MACHINES, "name") == [("pool-a-n5stv",)]
    assert "cut off" in parsed.problems[0][1]


@pytest.mark.parametrize("width", range(20, 80, 3))
@pytest.mark.parametrize("at_words", [True, False])
def test_wrapped_table_invents_no_machine(width, at_words):
    def wrap(line):
        if at_words:
            return textwrap.wrap(line, width, break_on_hyphens=False)
        return [line[start : start + width] for start in range(0, len(line), width)]

    parsed = parse("\n".join(part for line in MACHINE_TABLE.splitlines() for part in wrap(line)))
    read, truth = (
        set(each.rows(MACHINES, "name phase")) for each in (parsed, parse(MACHINE_TABLE))
    )
    assert read <= truth
    assert read == truth or parsed.problems or not parsed.kinds


def test_table_wrapped_by_a_mail_program_is_read_whole():
    lines = (textwrap.fill(line, 55, break_on_hyphens=False) for line in MACHINE_TABLE.splitlines())
    parsed, columns = parse("\n".join(lines)), "name phase age_seconds"
    assert parsed.rows(MACHINES, columns) == parse(MACHINE_TABLE).rows(MACHINES, columns)


def test_machine_set_after_machines_is_no_machine():
    assert len(parse(f"{MACHINE_TABLE}pool-b   0   0   5d")[MACHINES]) == 4


def test_rows_cite_their_lines():
    lines = ["$ oc get machine", *MACHINE_TABLE.splitlines()]
    assert parse("\n".join(lines)).rows(MACHINES, "line text") == list(enumerate(lines, 1))[2:]


def test_message_of_several_lines_does_not_end_the_table():
    header, first, second = EVENT_TABLE.splitlines()
    parsed = parse("\n".join([header, first, "Stack:", "...", second]))
    assert (len(parsed[EVENTS]), parsed.problems) == (2, [])


def test_watch_rows_have_widths_of_their_own_and_no_moment():
    text = "$ oc get nodes -w\nNAME   STATUS   ROLES    AGE   VERSION\na      Ready    worker   5d    v1.23.3\na      NotReady   worker   5d    v1.23.3\n"
    parsed = parse(text, taken_at=at(0))
    assert parsed.rows(NODES, "ready seen_at") == [("True", None), ("NotReady", None)]


@pytest.mark.parametrize(
    ("text", "table", "count"),
    [
        (MACHINE_TABLE.partition("\n")[2], MACHINES, 4),
        (EVENT_TABLE.partition("\n")[2], EVENTS, 2),
        ("a-1   NotReady   worker   5d   v1.23.3", NODES, 1),
        ("shop   web-1   1/1   Running   0   5m", PODS, 1),
        ("revision-status-7   2024-03-05T10:00:05Z   <none>", REVISIONS, 1),
        ("csr-a1   20m   kubernetes.io/kubelet-serving   system:node:a   Pending", CSRS, 1),
        ("etcd   4.10.3   True   False   True   3h", CONDITIONS, 3),
        ("$ oc get machines | grep metal\nmetal-0   Running      7h\nmetal-1     52s", MACHINES, 2),
    ],
)
def test_rows_without_a_header(text, table, count):
    parsed = parse(text)
    assert (len(parsed[table]), parsed.problems) == (count, [])


@pytest.mark.parametrize(
    "text",
    [
        "pool-a-n5stv      52s\npool-a-q3bcd      53s",
        "build-7   Running   5m",
        aligned("NAME|STATUS|AGE", "backup-1|Done|5d"),
        aligned("NAME|END", "job-1|2024-03-05T10:00:00Z"),
        aligned("NAME|PHASE|AGE", "backup-1|Failed|5d"),
        "Name: someone\nThe node was NotReady for 15m at least.",
    ],
)
def test_what_could_be_anything_is_not_read(text):
    parsed = parse(text)
    assert (parsed.frames, parsed.kinds) == ({}, set())


@pytest.mark.parametrize(
    "row",
    [
        "9s   Normal   NodeNotReady   node/a-1   node-controller   It is down   2h   3   a-1.17b9d8a1c2e3f405",
        "default   9s   2h   3   a-1.17b9d8a1c2e3f405   Node      Normal   NodeNotReady   node-controller   It is down",
    ],
)
def test_wide_and_old_events_without_a_header(row):
    assert parse(row).rows(EVENTS, "name component message count") == [
        ("a-1", "node-controller", "It is down", 3)
    ]


def test_each_table_is_a_listing_and_takes_its_commands_namespace():
    parsed = parse(f"$ oc -n one get machine\n{MACHINE_TABLE}[me@host ~]# oc get machine\n{MACHINE_TABLE}")  # fmt: skip
    assert list(dict.fromkeys(parsed.rows(MACHINES, "listing namespace"))) == [("input:2", "one"), ("input:8", None)]  # fmt: skip


@pytest.mark.parametrize(
    ("before", "moment"),
    [
        ("$ date\nTue Mar  5 10:10:00 UTC 2024\n$ oc get events -A", at(600)),
        ("$ date; oc get events -A\nTue 05 Mar 2024 11:10:00 AM CET", at(600)),
        ("$ date\nTue Mar  5 18:10:00 SGT 2024\n$ oc get events -A", at(600)),
        ("$ date\nTue Mar  5 15:40:00 +0530 2024\n$ oc get events -A", at(600)),
        ("[2024-03-05T12:10:00+02:00] $ oc get events -A", at(600)),
        ("$ oc get events -A         [2024-03-05 10:10:00 UTC]", at(600)),
        ("$ oc get events -A         [10:10:00]", None),
        ("Tue Mar  5 10:10:00 IST 2024", None),
        ("Tue Mar  5 10:10:00 UTC 2024\n$ sleep 900\n$ oc get events -A", None),
    ],
)
def test_times_only_when_the_moment_is_certain(before, moment):
    parsed = parse(f"{before}\n{EVENT_TABLE}")
    assert parsed.rows(EVENTS, "seen_at time")[0] == (moment, moment and at(298))


def test_installers_with_only_their_end():
    parsed = parse(aligned("NAME|END", "installer-4-master-0|2024-03-05T10:00:08Z"))
    assert parsed.rows(CONTAINERS, "pod started finished") == [
        ("installer-4-master-0", None, at(8))
    ]


def test_deletions():
    parsed = parse('machine.machine.openshift.io "a-1" deleted\npod "web-1" deleted')
    assert parsed.rows(DELETIONS, "kind name") == [("Machine", "a-1")]


@pytest.mark.parametrize("write", [as_yaml, as_json])
def test_indented_object_between_two_tables(write):
    parsed = parse(f"{EVENT_TABLE}And:\n{textwrap.indent(write(node()), '   ')}{MACHINE_TABLE}")
    assert parsed.rows(NODES, "line name") == [(5, "worker-1")]
    assert (len(parsed[EVENTS]), len(parsed[MACHINES]), parsed.problems) == (2, 4, [])


def test_conditions_pasted_as_yaml_without_their_node():
    conditions = textwrap.indent(as_yaml(node()["status"]["conditions"]), "  ")
    parsed = parse(f"It shows:\n  conditions:\n{conditions}")
    assert parsed.rows(CONDITIONS, "line kind name time") == [(3, "Node", None, at(30))]


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.integers(0, 400), st.integers(0, 30), st.text(" \t\n", max_size=3))
def test_no_damage_turns_a_machine_with_a_phase_into_one_without(at, removed, added):
    lost = MACHINE_TABLE[at : at + removed]
    damaged = MACHINE_TABLE[:at] + added + (lost.strip(" ") + MACHINE_TABLE[at + removed :] if added else "")  # fmt: skip
    parsed = parse(damaged)
    unstarted = parsed[MACHINES].filter(parsed[MACHINES]["phase"].is_null())["name"]
    assert not {"pool-a-b7k2m", "metal-0"} & set(unstarted)
    assert set(parsed.frames) <= {MACHINES, OBJECTS, OBJECT_REFS, PROBLEMS}


def test_a_scripts_report_after_a_table_is_no_damaged_row():
    table = aligned("NAME|READY|STATUS|RESTARTS|AGE", "web-1|0/1|Pending|0|8s")
    assert parse(f"{table}exit 0 after 0.223s\n").problems == []


@pytest.mark.parametrize("pasted", PASTED)
def test_empty_namespace_column(pasted):
    text = aligned("NAMESPACE|NAME|AGE|REQUESTOR|CONDITION", "|csr-a1|5h|system:node:a|Pending")
    parsed = parse(PASTED[pasted](text))
    assert (parsed.rows(CSRS, "name state"), parsed.problems) == ([("csr-a1", "Pending")], [])


@pytest.mark.parametrize("fence", ["```\n{}```", "```{}```", "```\n{} ```", "`{}`"])
@pytest.mark.parametrize(("text", "table", "columns", "rows"), CASES[:1] + CASES[4:5])
def test_code_fence_on_the_first_or_last_row(text, table, columns, rows, fence):
    parsed = parse(fence.format(text.rstrip()))
    assert (parsed.rows(table, columns), parsed.problems) == (rows, [])
    assert parsed[EVENTS]["message"].to_list() == parse(text)[EVENTS]["message"].to_list()


@pytest.mark.parametrize(
    ("command", "name"),
    [("$ kubectl get widgets -n shop\n", "big"), ("$ kubectl get all -n shop\n", "widget.example.com/big")],
)  # fmt: skip
def test_any_kind_is_known_from_the_command_or_the_names(command, name):
    table = aligned("NAME|LAST SYNC|READY|REASON|AGE", f"{name}||False|Waiting|5m")
    parsed = parse(f"{command}{table}waited 5m\n")
    assert parsed.rows(OBJECTS, "kind namespace name age_seconds") == [
        ("Widget", "shop", "big", 300)
    ]
    assert parsed.rows(CONDITIONS, "type status reason") == [("Ready", "False", "Waiting")]


def test_the_command_decides_between_kinds_with_the_same_titles():
    table = aligned("NAME|DESIRED|CURRENT|UP-TO-DATE|AVAILABLE|AGE", "web|1|1|1|1|5m")
    assert parse(table).rows(OBJECTS, "kind") == [("Deployment",)]
    assert parse(f"$ kubectl get rollouts\n{table}").rows(OBJECTS, "kind") == [("Rollout",)]


def test_custom_columns_give_only_that_the_object_exists():
    parsed = parse("$ oc get nodes -o custom-columns=...\n" + aligned("NAME|STATUS", "a-1|Ready"))
    assert parsed.rows(OBJECTS, "kind name") == [("Node", "a-1")]
    assert parsed[NODES].is_empty()


def test_a_pods_condition_pasted_as_yaml_takes_its_pod_from_the_command():
    status = 'status:\n  conditions:\n  - lastProbeTime: null\n    lastTransitionTime: null\n    status: "False"\n    type: PodScheduled\n  phase: Pending'
    parsed = parse(f"$ kubectl get pod web-1 -n shop -o yaml\n...\n{status}")
    assert parsed.rows(CONDITIONS, "kind namespace name type") == [("Pod", "shop", "web-1", "PodScheduled")]  # fmt: skip


@pytest.mark.parametrize("address", ["10.x.x.12", "XX.XX.XX.XX", "<pod-ip>", "[REDACTED]"])
def test_a_hidden_address(address):
    text = aligned("NAME|READY|STATUS|RESTARTS|AGE|IP|NODE", f"web-0|0/1|Error|4|3h|{address}|n1")
    assert parse(text).rows(PODS, "name node") == [("web-0", "n1")]


def pods_listed(*names):
    rows = (f"{name}|1/1|Running|0|5m" for name in names)
    return "$ kubectl get pods -n shop\n" + aligned("NAME|READY|STATUS|RESTARTS|AGE", *rows)


def test_a_pod_that_was_replaced_is_not_missed_again_in_a_third_listing():
    old, new = pods_listed("web-6d5f8-m2k7b"), pods_listed("web-7c4b9-x8q2d")
    assert parse(old + new + new).rows(OBJECT_LISTS, "line") == [(1,), (4,), (7,)]
