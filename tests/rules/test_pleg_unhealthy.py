"""All inputs are synthetic."""

import pytest
from manifests import listing
from node_inputs import ETCD_ONLY, chatter, event, goroutine, kubelet, node
from support import alarms, at, check, found, load

RULE = "pleg-unhealthy"
RELIST = "k8s.io/kubernetes/pkg/kubelet/pleg.(*GenericPLEG).Relist"


def overdue(wait):
    return f"PLEG is not healthy: pleg was last seen active {wait} ago; threshold is 3m0s"


def skipping(start, end, form="skipping pod synchronization - [{}]"):
    waits = ((s, f"{(s - start + 180) // 60}m{(s - start) % 60}.5s") for s in range(start, end, 5))
    return [kubelet(second, form.format(overdue(wait))) for second, wait in waits]


def run(folder, files, **options):
    return load(folder, files, rules=[RULE], **options)


@pytest.mark.parametrize(
    "form", ["skipping pod synchronization - [{}]", '"Skipping pod synchronization" err="{}"']
)
def test_hit_in_the_log(tmp_path, form):
    files = {"journal": skipping(200, 325, form) + chatter(400, 1200)}
    [finding] = alarms(run(tmp_path, files, year=2024), RULE)
    assert (finding.subject.node, finding.severity, finding.ongoing) == (
        "worker-1",
        "medium",
        False,
    )
    assert finding.facts["longest_wait_seconds"] == 300
    assert finding.start == at(19.5)


def test_hit_in_a_condition(tmp_path):
    files = {"node.json": listing(node("False", 0, message=overdue("41m7.2s")))}
    [finding] = alarms(run(tmp_path, files), RULE)
    assert (finding.severity, finding.ongoing) == ("high", True)
    assert finding.facts["longest_wait_seconds"] == 2467


def test_hit_in_a_dump(tmp_path):
    [finding] = alarms(run(tmp_path, {"dump": goroutine(9, 12, "grpc.Invoke", RELIST)}), RULE)
    assert finding.facts["longest_wait_seconds"] == 720


def test_it_explains_the_outage(tmp_path):
    events = listing(event("NodeNotReady", 205, by="kubelet"), event("NodeReady", 600))
    files = {"journal": skipping(200, 595), "events.json": events}
    cause, symptom = load(tmp_path, files, rules=[RULE, "node-not-ready"]).findings
    assert (cause.rule, list(symptom.caused_by)) == (RULE, [cause.id])


def test_near_miss_a_slow_pass(tmp_path):
    assert not found(run(tmp_path, {"dump": goroutine(9, 2, "grpc.Invoke", RELIST)}), RULE)


@pytest.mark.parametrize(
    "said", ["PLEG is not healthy: pleg has yet to be successful", overdue("2562047h47m16.8s")]
)
def test_healthy_start(tmp_path, said):
    assert (
        check(run(tmp_path, {"journal": [kubelet(0, said), *chatter(1, 600)]}), RULE).status
        == "clear"
    )


def test_one_line_gives_the_length_that_it_states(tmp_path):
    [finding] = alarms(run(tmp_path, {"paste.txt": [kubelet(0, overdue("12m0s"))]}), RULE)
    assert (finding.severity, finding.facts["longest_wait_seconds"]) == ("high", 720)


@pytest.mark.parametrize("log", [{}, {"journal": skipping(1, 60)}], ids=["alone", "with a log"])
def test_a_condition_began_three_minutes_before_its_transition(tmp_path, log):
    files = {
        "node.json": listing(node("False", 0, heartbeat=2280, message=overdue("41m0s"))),
        **log,
    }
    assert [each.start for each in found(run(tmp_path, files), RULE)] == [at(-180)]


@pytest.mark.parametrize(("version", "unit"), [("1.29.0", "containerd"), ("4.16.0", "crio")])
def test_the_restart_names_the_runtime_in_use(tmp_path, version, unit):
    started = kubelet(0, f'"Container runtime initialized" containerRuntime="{unit}"')
    case = run(tmp_path, {"journal": [started, *skipping(200, 300)]}, cluster_version=version)
    [finding] = found(case, RULE)
    assert finding.advice.now[0].command.endswith(f"systemctl restart {unit}")


def test_a_silent_node_says_nothing_of_its_runtime(tmp_path):
    files = {"node.json": listing(node("Unknown", 0))}
    assert check(run(tmp_path, files), RULE).status == "not_checked"


def test_missing_input(tmp_path):
    assert check(run(tmp_path, ETCD_ONLY), RULE).status == "not_checked"
