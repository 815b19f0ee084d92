from dataclasses import replace

import pytest
from findings import finding, result
from gating import order, scripted
from support import at

import analyzer
from analyzer.engine.result import Coverage
from analyzer.render.comparison import render_comparison
from analyzer.render.json import as_document
from analyzer.render.terminal import Screen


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
