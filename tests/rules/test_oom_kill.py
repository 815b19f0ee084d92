"""Inputs are synthetic, except the healthy sample."""

import pytest
from manifests import cluster_version, ended, event, gather, node, pod, running, table
from support import SAMPLES, alarms, at, check, found, load

import analyzer

RULE = "oom-kill"
POD = "cart-7d9c5b6f48-x2k4p"


def analyse(folder, files, **options):
    return load(folder, files, rules=[RULE], **options)


def killed(seconds=-60, restarts=3, state=None, name=POD):
    last = ended(seconds - 200, seconds, 137, "OOMKilled")
    return pod(name, state or running(seconds + 1), last, restarts=restarts)


def kernel(seconds, why, process, host="worker-1"):
    victim = f"Killed process 4242 ({process}) total-vm:900000kB, anon-rss:524000kB"
    return f"{at(seconds):%b %d %H:%M:%S} {host} kernel: {why}: {victim}"


def test_hit(tmp_path):
    [finding] = alarms(analyse(tmp_path, gather(0, killed())), RULE)
    assert finding.title == "cart was killed for lack of memory"
    assert (finding.facts["scope"], finding.subject.node) == ("container", "worker-1")


@pytest.mark.parametrize(
    "item",
    [
        pytest.param(pod(POD, running(-9), ended(-99, -10, 137), restarts=1), id="any SIGKILL"),
        pytest.param(
            event(0, "Evicted", "The node was low on resource: ephemeral-storage. ", f"Pod/{POD}"),
            id="disk",
        ),
    ],
)
def test_near_miss(tmp_path, item):
    assert (
        check(analyse(tmp_path, gather(0, item, pod("web-0", running(-99)))), RULE).status
        == "clear"
    )


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy", rules=[RULE]), RULE).status == "clear"


@pytest.mark.parametrize(("restarts", "status"), [(0, "clear"), (4, "not_checked")])
def test_a_table_does_not_say_why_pods_restarted(tmp_path, restarts, status):
    rows = ("NAME", "READY", "STATUS", "RESTARTS", "AGE"), (POD, "1/1", "Running", restarts, "9d")
    assert check(analyse(tmp_path, {"pods.txt": table(*rows)}), RULE).status == status


def test_events_cannot_show_that_no_container_was_killed(tmp_path):
    files = gather(0, event(0, "Started", "Started container app", f"Pod/{POD}"))
    assert check(analyse(tmp_path, files), RULE).status == "not_checked"


@pytest.mark.parametrize(
    ("command", "title"),
    [
        (
            [f"$ kubectl describe pod -n shop {POD}"],
            "cart was killed for lack of memory (limit 64Mi)",
        ),
        ([], "A container was killed for lack of memory"),
    ],
)
def test_the_middle_of_describe_gives_the_limit(tmp_path, command, title):
    lines = [
        *command,
        "    Last State:     Terminated",
        "      Reason:       OOMKilled",
        "      Exit Code:    137",
        "    Ready:          True",
        "    Restart Count:  1",
        "    Limits:",
        "      memory:  64Mi",
    ]
    [finding] = found(analyse(tmp_path, {"paste.txt": lines}), RULE)
    assert finding.title == title


def test_the_limit_is_that_of_the_killed_container(tmp_path):
    item = killed()
    item["spec"]["containers"] = [
        {"name": name, "resources": {"limits": {"memory": limit}}}
        for name, limit in (("proxy", "1Gi"), ("app", "64Mi"))
    ]
    [finding] = found(analyse(tmp_path, gather(0, item)), RULE)
    assert finding.facts["memory_limit"] == "64Mi"


def test_an_old_kill_has_ended_and_needs_no_action(tmp_path):
    [finding] = found(analyse(tmp_path, gather(0, killed(-200_000))), RULE)
    assert finding.ongoing is False
    assert [step.command for step in finding.advice.now] == [None]


def test_a_process_is_not_described_as_a_pod(tmp_path):
    files = {"journal.log": [kernel(0, "Memory cgroup out of memory", "java")]}
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert finding.advice.now[0].command.endswith("spec.nodeName=worker-1")


def test_missing_input(tmp_path):
    assert check(analyse(tmp_path, gather(0, node("w1"))), RULE).status == "not_checked"


@pytest.mark.parametrize(
    "items",
    [
        pytest.param([killed(-200_000)], id="days ago"),
        pytest.param([killed(restarts=1), cluster_version(("4.14.2", -900, -30))], id="install"),
    ],
)
def test_a_kill_of_no_consequence_is_low(tmp_path, items):
    assert [f.severity for f in found(analyse(tmp_path, gather(0, *items)), RULE)] == ["low"]


def test_a_table(tmp_path):
    lines = table(
        ("NAME", "READY", "STATUS", "RESTARTS", "AGE"), (POD, "0/1", "OOMKilled", 2, "9d")
    )
    [finding] = alarms(analyse(tmp_path, {"pods.txt": lines}), RULE)
    assert finding.subject.name == POD


def test_nodes_that_ran_out_are_one_finding(tmp_path):
    lines = [kernel(0, "Out of memory", "etcd", "cp-a"), kernel(9, "Out of memory", "java", "cp-b")]
    [finding] = alarms(analyse(tmp_path, {"journal.log": lines}), RULE)
    assert finding.title == "2 nodes ran out of memory and lost etcd and java"
    assert (finding.severity, finding.facts["kills"]) == ("high", 2)


@pytest.mark.parametrize(
    ("why", "scope"), [("Memory cgroup out of memory", "container"), ("Out of memory", "node")]
)
def test_the_kernel_and_the_status_tell_of_one_kill(tmp_path, why, scope):
    files = {**gather(0, killed()), "journal.log": [kernel(t, why, "java") for t in (-400, -61)]}
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert (finding.facts["scope"], finding.facts["kills"]) == (scope, 2)


@pytest.mark.parametrize(
    ("reason", "message", "about", "victim"),
    [
        ("SystemOOM", "System OOM encountered, victim process: java, pid: 7", "Node/w1", "java"),
        ("Evicted", "The node was low on resource: memory. ", f"Pod/{POD}", "cart"),
    ],
)
def test_events(tmp_path, reason, message, about, victim):
    files = gather(60, event(0, reason, message, about, host="w1"))
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert (finding.subject.node, finding.facts["victims"]) == ("w1", [victim])


def test_it_explains_only_its_own_crash_loop(tmp_path):
    waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
    files = gather(0, killed(state=waiting), pod("web-0", waiting, ended(-50, -49), restarts=9))
    case = load(tmp_path, files, rules=[RULE, "crash-loop"])
    [kill] = alarms(case, RULE)
    causes = {f.facts["workload"]: f.caused_by for f in found(case, "crash-loop")}
    assert causes == {"cart": (kill.id,), "web": ()}


@pytest.mark.parametrize(
    "words",
    [
        "container init was OOM-killed (memory limit too low?)",
        "unable to set memory limit to 1000 (current usage: 1204224, peak usage: 2936832)",
        "the memory limit could be too low",
        "pod set memory limit 1048576 too low; should be at least 12582912",
    ],
)
@pytest.mark.parametrize("step", ["start", "create", "sandbox"])
def test_a_limit_that_is_too_low_to_start(tmp_path, words, step):
    message = f"OCI runtime create failed: {words}: unknown"
    last = ended(-20, -20, 128, "StartError")
    last["terminated"]["message"] = message
    creating = {"waiting": {"reason": "ContainerCreating"}}
    items = {
        "start": [pod(POD, {"waiting": {"reason": "CrashLoopBackOff"}}, last, restarts=2)],
        "create": [pod(POD, {"waiting": {"reason": "CreateContainerError", "message": message}})],
        "sandbox": [
            pod(POD, creating, phase="Pending"),
            event(-9, "FailedCreatePodSandBox", message, f"Pod/{POD}", "shop"),
        ],
    }
    first, *others = load(tmp_path, gather(0, *items[step])).findings
    assert (first.title, first.is_alarm) == ("cart has too little memory to start", True)
    assert first.evidence["note"][0].endswith(words)
    assert [each.caused_by for each in others] == [(first.id,)] * (step == "start")


def test_workloads_whose_names_run_together_stay_apart(tmp_path):
    last = ended(-260, -60, 137, "OOMKilled")
    pods = [
        pod(name, running(-59), last, namespace=namespace, restarts=3)
        for namespace, name in (("shop", "db-0"), ("shopd", "b-0"))
    ]
    assert len(found(analyse(tmp_path, gather(0, *pods)), RULE)) == 2


def test_pods_of_one_name_in_two_namespaces_are_both_reported_once(tmp_path):
    header, row = (
        ("NAME", "READY", "STATUS", "RESTARTS", "AGE"),
        ("db-0", "0/1", "OOMKilled", 3, "9d"),
    )
    files = {
        "all.txt": table(("NAMESPACE", *header), ("shop", *row), ("test", *row)),
        "one.txt": table(header, row),
    }
    findings = found(analyse(tmp_path, files), RULE)
    assert [(x.subject.namespace, x.facts["kills"]) for x in findings] == [("shop", 1), ("test", 1)]


@pytest.mark.parametrize(
    "said",
    [
        "oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),task_memcg=/kubepods/a,task=java,pid=4242,uid=0",
        "Task in /kubepods/a killed as a result of limit of /kubepods/a",
    ],
)
def test_a_report_counts_once_with_or_without_its_last_line(tmp_path, said):
    start = f"{at(0):%b %d %H:%M:%S} worker-1 kernel: {said}"
    for lines in ([start], [start, kernel(0, "Memory cgroup out of memory", "java")]):
        [finding] = alarms(analyse(tmp_path, {"kernel.log": lines}), RULE)
        assert (finding.facts["scope"], finding.facts["kills"]) == ("container", 1)


def test_a_victim_with_brackets_in_its_name(tmp_path):
    case = analyse(tmp_path, {"kernel.log": [kernel(0, "Out of memory", "(sd-pam)")]})
    assert found(case, RULE)[0].facts["victims"][0] == "(sd-pam)"
