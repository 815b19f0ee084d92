"""Synthetic objects."""

import pytest
from manifests import condition, gather, resource, table
from support import check, found, load

RULE = "resource-not-ready"
NOW = 7200


def database(*conditions, name="orders", generation=1, owner=None, **status):
    owners = [{"apiVersion": "db.example.com/v1", "kind": "Database", "name": owner}]
    metadata = {"generation": generation, "ownerReferences": owners if owner else []}
    status = {"conditions": conditions, **status}
    return resource("db.example.com/v1", "Database", name, "shop", 0, metadata, status=status)


def since(seconds, kind, status, reason="", message=""):
    return condition(kind, status, NOW - seconds, message, reason)


def findings(tmp_path, *objects):
    return found(load(tmp_path, gather(NOW, *objects)), RULE)


@pytest.mark.parametrize(
    ("conditions", "confidence"),
    [
        ([since(900, "Ready", "False", "AuthFailed")], "probable"),
        ([since(900, "Available", "False")], "probable"),
        ([since(900, "NotReady", "True")], "probable"),
        ([since(900, "Ready", "Unknown"), since(900, "Stalled", "True")], "probable"),
        ([since(900, "Ready", "False", "Creating")], "possible"),
        ([since(4000, "Ready", "False", "Creating")], "probable"),
        ([since(900, "Ready", "Unknown")], "possible"),
        ([since(900, "Reconciling", "True")], "possible"),
        ([since(900, "Ready", "True"), since(900, "Degraded", "True")], "possible"),
        ([since(900, "Ready", "True"), since(900, "Synced", "False")], "possible"),
        ([since(20, "Ready", "False")], None),
        ([since(900, "Ready", "True"), since(900, "Degraded", "False")], None),
        ([since(900, "Upgradeable", "False"), since(900, "Progressing", "True")], None),
        ([since(900, "Encrypted", "False")], None),
        ([since(900, "Ready", "False", "Suspended")], None),
        ([since(900, "Succeeded", "False"), since(900, "Error", "True")], None),
    ],
)
def test_only_conditions_of_known_polarity_are_judged(tmp_path, conditions, confidence):
    assert [x.confidence for x in findings(tmp_path, database(*conditions))] == [confidence] * bool(
        confidence
    )


def test_other_conditions_are_quoted(tmp_path):
    ready = since(900, "Ready", "False", "AuthFailed", "the password was refused")
    [finding] = findings(
        tmp_path, database(since(900, "Sealed", "True", message="key 2 of 3"), ready)
    )
    assert finding.title == "Database shop/orders is not ready: Ready=False (AuthFailed)"
    assert [each.note for each in finding.citations] == [
        "Ready=False for 15m00s: the password was refused",
        "Sealed=True: key 2 of 3",
    ]


def test_a_status_of_an_earlier_spec_proves_no_health(tmp_path):
    stale = database(since(900, "Ready", "True"), generation=5, observedGeneration=4)
    [finding] = findings(tmp_path, stale)
    assert not finding.is_alarm
    assert "has not seen generation 5" in finding.title
    assert finding.advice.now[0].text.startswith("Check that its controller runs")


def test_the_child_that_is_not_ready_is_the_root(tmp_path):
    failing = since(900, "Ready", "False")
    [finding] = findings(tmp_path, database(failing), database(failing, name="a", owner="orders"))
    assert [each.name for each in finding.chain] == ["orders", "a"]


def test_a_workload_with_nothing_behind_it_asks_for_its_pods(tmp_path):
    timed_out = since(900, "Progressing", "False", "ProgressDeadlineExceeded", "timed out")
    web = resource(
        "apps/v1",
        "Deployment",
        "web",
        "shop",
        0,
        spec={"replicas": 2},
        status={"conditions": [timed_out]},
    )
    [finding] = findings(tmp_path, web)
    assert (finding.severity, finding.confidence) == ("high", "probable")
    assert (
        finding.advice.now[0].command
        == "kubectl -n shop get deployment,replicasets,pods,events -o yaml"
    )


def test_a_table_alone_is_a_lead(tmp_path):
    rows = table(["NAME", "READY", "UP-TO-DATE", "AVAILABLE", "AGE"], ["web", "0/2", 2, 0, "4d"])
    [finding] = found(load(tmp_path, {"paste.txt": rows}), RULE)
    assert finding.confidence == "possible"


@pytest.mark.parametrize(("kind", "status"), [("Ready", "clear"), ("Sealed", "not_checked")])
def test_clear_needs_a_condition_that_can_be_judged(tmp_path, kind, status):
    case = load(tmp_path, gather(NOW, database(since(900, kind, "True"))))
    assert check(case, RULE).status == status
