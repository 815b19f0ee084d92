import pytest
from cluster_objects import app_pod, chain_of, notes, pool_node, selecting_budget
from manifests import condition, gather, resource
from support import found, load

DB = {"app": "db"}
REFUSED = (
    'error when evicting pods/"db-0" -n "shop" (will retry after 5s): '
    "Cannot evict pod as it would violate the pod's disruption budget."
)
GAVE_UP = "failed to drain node: w1 after 1 hour. Please see machine-config-controller logs"


def drained(folder, *objects, refusal=REFUSED, rules=("drain-blocked",)):
    output = ["node/w1 cordoned", *[refusal] * 60]
    files = {**gather(600, pool_node("w1", cordoned=True), *objects), "drain.txt": output}
    return load(folder, files, rules=rules)


@pytest.mark.parametrize(
    ("ready", "waiting", "chain"),
    [
        ("Unknown", None, ["Pod/db-0", "Node/w1"]),
        ("Unknown", "ImagePullBackOff", ["Pod/db-0", "Node/w1"]),
        ("False", "ContainerCreating", ["Pod/db-0", "Node/w1"]),
        ("False", "ImagePullBackOff", []),
    ],
)
def test_a_pod_waits_for_its_node_unless_a_live_kubelet_reports_its_fault(
    tmp_path, ready, waiting, chain
):
    files = gather(900, pool_node("w1", ready=ready, since=0), app_pod("db-0", waiting=waiting))
    [finding] = found(load(tmp_path, files, rules=["node-not-ready"]), "node-not-ready")
    assert chain_of(finding) == chain
    assert all(each.state == "not Ready, with db-0 still on it" for each in finding.chain[1:])


def test_the_selector_decides_and_not_the_name(tmp_path):
    budgets = selecting_budget("db", {"app": "other"}), selecting_budget("critical", DB)
    [finding] = drained(tmp_path, app_pod("db-0", DB), *budgets).findings
    assert chain_of(finding) == ["Node/w1", "Pod/db-0", "PodDisruptionBudget/critical"]
    assert "its selector app=db matches the pod" in notes(finding)


def test_labels_do_not_change_the_fingerprint(tmp_path):
    budgets = selecting_budget("db", {"app": "other"}), selecting_budget("critical", DB)
    [with_labels] = drained(tmp_path / "1", app_pod("db-0", DB), *budgets).findings
    [without] = drained(tmp_path / "2", *budgets).findings
    assert (without.facts["budget"], without.fingerprint) == (None, with_labels.fingerprint)


def test_the_only_budget_is_not_blamed_if_it_selects_other_pods(tmp_path):
    case = drained(tmp_path, app_pod("db-0", DB), selecting_budget("db", {"app": "other"}))
    assert [each.facts["budget"] for each in case.findings] == [None]


def test_two_budgets_that_select_one_pod_are_named(tmp_path):
    refusal = (
        'error when evicting pods/"db-0" -n "shop": This pod has more than one '
        "PodDisruptionBudget, which the eviction subresource does not support."
    )
    budgets = [selecting_budget(name, DB, healthy=2, pods=2) for name in "ab"]
    [finding] = drained(tmp_path, app_pod("db-0", DB), *budgets, refusal=refusal).findings
    assert "shop/a and shop/b select the same pod" in notes(finding)


@pytest.mark.parametrize(
    ("pod", "budget"),
    [({}, "keep"), ({"on": "w2"}, None), ({"owner": "DaemonSet"}, None)],
)
def test_with_no_message_the_pods_on_the_node_decide(tmp_path, pod, budget):
    stuck = pool_node("w1", cordoned=True, state="Degraded", reason=GAVE_UP)
    files = gather(600, stuck, app_pod("db-0", DB, **pod), selecting_budget("keep", DB))
    [finding] = load(tmp_path, files, rules=["drain-blocked"]).findings
    assert finding.facts["budget"] == budget


@pytest.mark.parametrize(("needed", "is_explained"), [(1, True), (2, False)])
def test_an_unready_replica_explains_the_drain_if_the_budget_could_allow_it(
    tmp_path, needed, is_explained
):
    case = drained(
        tmp_path,
        app_pod("db-0", DB),
        app_pod("db-1", DB, on="w2", waiting="ImagePullBackOff"),
        selecting_budget("keep", DB, needed=needed, pods=2),
        rules=["drain-blocked", "image-pull"],
    )
    [drain], [root] = found(case, "drain-blocked"), found(case, "image-pull")
    assert list(drain.caused_by) == ([root.id] if is_explained else [])
    assert ("Pod/db-1" in chain_of(drain)) == is_explained
    assert ("waiting will not help" in drain.advice.now[0].text) != is_explained


def test_a_replica_that_a_quota_refuses_explains_the_drain(tmp_path):
    said = 'pods "db-1" is forbidden: exceeded quota: small, requested: pods=1, used: pods=1'
    status = {
        "readyReplicas": 1,
        "conditions": [condition("ReplicaFailure", "True", -900, said, "FailedCreate")],
    }
    replicas = resource(
        "apps/v1", "ReplicaSet", "owner", "shop", -7200, spec={"replicas": 2}, status=status
    )
    case = drained(
        tmp_path,
        replicas,
        app_pod("db-0", DB, owner="ReplicaSet"),
        selecting_budget("keep", DB, pods=2),
        rules=["drain-blocked", "pods-not-created"],
    )
    root, drain = case.findings
    assert (root.rule, list(drain.caused_by)) == ("pods-not-created", [root.id])
    assert chain_of(root)[:3] == ["Node/w1", "Pod/db-0", "PodDisruptionBudget/keep"]
