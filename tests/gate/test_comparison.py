from dataclasses import replace

import pytest
from findings import finding, result
from gating import order, scripted
from manifests import listing, resource
from support import SAMPLES, at, load

import analyzer
from analyzer.engine.result import Coverage
from analyzer.render.json import as_document
from analyzer.render.text.comparison import render_comparison
from analyzer.render.text.screen import Screen


def saved(*findings, node="worker-1", **cluster):
    coverage = Coverage("kubelet", node, at(0), at(9)), Coverage("events", None, at(0), at(9))
    plain = result(*findings, coverage=coverage)
    return as_document(replace(plain, cluster=replace(plain.cluster, **cluster)))


def screen(comparison):
    return " ".join(render_comparison(comparison, Screen()).split())


@pytest.mark.parametrize("field", ["id", "infrastructure", "platform"])
def test_nothing_goes_away_between_two_clusters(field):
    comparison = analyzer.compare(saved(finding(), **{field: "a"}), saved(**{field: "b"}))
    assert (len(comparison["gone"]), len(comparison["unchecked"])) == (0, 1)
    assert "two different clusters" in screen(comparison)
    assert "Found only in the first: 1" in screen(comparison)
    assert "away" not in screen(comparison)


def test_with_no_id_the_nodes_must_overlap():
    assert analyzer.compare(saved(finding()), saved())["gone"]
    [unchecked] = analyzer.compare(saved(finding()), saved(node="other"))["unchecked"]
    assert "no node in common" in unchecked["note"]
    assert analyzer.compare(saved(finding(), id="a"), saved(node="other", id="a"))["gone"]


def test_an_alias_is_not_another_cluster():
    assert analyzer.compare(saved(finding(), id="id-1"), saved(id="a"))["gone"]


def test_changed_figures_are_shown():
    facts = {"stuck_drains": 7, "pods": ["a", "b"], "same": 1, "holder": 5, "blocked": True}
    later = facts | {"stuck_drains": 2, "pods": ["a"], "holder": 6, "blocked": False, "added": 1}
    comparison = analyzer.compare(
        saved(finding(facts=facts)), saved(finding(facts=later, severity="low"))
    )
    assert comparison["remaining"][0]["changes"] == [
        {"name": "stuck_drains", "before": 7, "after": 2},
        {"name": "pods", "before": 2, "after": 1},
    ]
    assert "was high; stuck drains: 7 -> 2; pods: 2 -> 1" in screen(comparison)


def test_findings_in_a_summary_are_compared_one_by_one(tmp_path):
    orders = [order("high", f"worker-{number}") for number in range(7)]
    before, after = scripted(tmp_path / "a", *orders), scripted(tmp_path / "b", *orders[5:])
    assert before.findings[-1].folded
    comparison = analyzer.compare(before, after)
    assert [len(comparison[group]) for group in ("gone", "new", "remaining")] == [5, 0, 2]
    assert {each["note"] for each in comparison["remaining"]} == {"orders: 7 -> 2"}


def test_findings_that_share_a_fingerprint_are_counted(tmp_path):
    orders = [order("high", f"worker-a-x7k2{letter}") for letter in "bcdfghj"]
    before, after = scripted(tmp_path / "a", *orders), scripted(tmp_path / "b", *orders[:2])
    assert "findings like this: 7 -> 2" in screen(analyzer.compare(before, after))


def pods(folder, namespace, status, *nodes):
    """A listing of one pod, and of Ready nodes that are given as (name, uid)."""
    ready, restarts = ("1/1", 0) if status == "Running" else ("0/1", 40)
    table = [
        "NAMESPACE   NAME    READY   STATUS             RESTARTS   AGE",
        f"{namespace:12}web-0   {ready}     {status:19}{restarts:<11}3h",
    ]
    items = [resource("v1", "Node", name, None) for name, _ in nodes]
    for item, (_, uid) in zip(items, nodes, strict=True):
        item["metadata"]["uid"] = uid
    files = {"pods.txt": table} | ({"nodes.json": listing(*items)} if nodes else {})
    return load(folder, files, rules=["crash-loop"])


@pytest.mark.parametrize(
    ("namespace", "nodes", "is_same", "note"),
    [
        ("shop", [("master-0", "u1"), ("added", "u2")], True, None),
        ("shop", [], None, None),
        ("shop", [("other", "u3")], False, "no node in common"),
        ("shop", [("master-0", "u3")], False, "no node in common"),
        ("blog", [("master-0", "u1")], True, "nothing from the namespace shop"),
    ],
)
def test_a_fault_has_gone_only_if_its_cluster_and_namespace_were_seen_again(
    tmp_path, namespace, nodes, is_same, note
):
    before = pods(tmp_path / "a", "shop", "CrashLoopBackOff", ("master-0", "u1"))
    after = pods(tmp_path / "b", namespace, "Running", *nodes)
    after.report(tmp_path / "after.json")
    comparison = analyzer.compare(before.to_dict(), tmp_path / "after.json")

    assert comparison == analyzer.compare(before, after)
    [entry] = comparison["unchecked" if note else "gone"]
    assert note in entry["note"] if note else entry["note"] is None
    assert comparison["same_cluster"] is is_same
    assert ("nothing shows it" in screen(comparison)) == (is_same is None)


def test_a_redacted_result_does_not_list_its_nodes_or_namespaces(tmp_path):
    case = pods(tmp_path, "shop", "Running", ("master-0", "u1"))
    scope = {"nodes": ["master-0"], "node_uids": ["u1"], "namespaces": ["shop"]}
    assert case.to_dict()["scope"] == scope
    assert case.to_dict(redact=True)["scope"] == {name: [] for name in scope}


def test_a_stall_has_not_gone_from_a_cluster_that_never_had_its_node():
    comparison = analyzer.compare(SAMPLES / "http-stall", SAMPLES / "healthy")
    assert (len(comparison["gone"]), len(comparison["unchecked"])) == (0, 2)


def test_a_fault_has_not_gone_from_a_case_that_is_older():
    [unchecked] = analyzer.compare(saved(finding(start=at(60))), saved())["unchecked"]
    assert unchecked["note"] == "the second case ends before this began"


def test_nodes_that_are_named_by_address_differ():
    found = finding(subject=replace(finding().subject, node="10.0.0.1"))
    assert not analyzer.compare(saved(found, node="10.0.0.1"), saved(node="10.0.0.2"))["gone"]


def test_an_incomplete_saved_result_is_refused():
    damaged = saved(finding())
    damaged["findings"][0]["severity"] = "grave"
    with pytest.raises(analyzer.UsageError, match=r"findings\[0\].severity"):
        analyzer.compare(damaged, saved())
