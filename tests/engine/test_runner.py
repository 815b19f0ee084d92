"""Advice, causes and periods, through made-up rules."""

import json
import shlex
from pathlib import Path

import pytest
from made_up_rules import NOW, detection, made_up, run
from support import at, klog, load

from analyzer.rulekit import ACTIVITY, Missing, Rule, Step, Subject
from analyzer.rulekit.sheet import Effect, Shows


def effect(scope="cluster", **target):
    return Effect(**target, scope=scope, lag_seconds=30, because="it does")


def rule(name, start=0, end=100, *, explains=None, scope="cluster", now=NOW, **fields):
    effects = (effect(scope, rule=explains),) if explains else ()
    return made_up(name, detection(name, start, end, **fields), now=now, effects=effects)


def causes(case):
    return [(each.rule, each.caused_by) for each in case.findings]


def test_a_root_leads_its_worse_symptoms_and_they_lead_lesser_incidents(tmp_path):
    case = run(
        tmp_path,
        rule("apart", severity="high"),
        rule("last", 20, severity="critical"),
        rule("middle", 10, explains="last"),
        rule("root", explains="middle", severity="low"),
    )
    assert causes(case) == [
        ("root", ()),
        ("middle", ("root-1",)),
        ("last", ("middle-1",)),
        ("apart", ()),
    ]
    assert "Led to: CRITICAL  last happened" in case.render()


@pytest.mark.parametrize(
    ("cause", "effect", "linked"),
    [
        ({}, {"start": 125, "end": 200}, True),
        ({}, {"start": 140, "end": 200}, False),
        ({"ongoing": True}, {"start": 5000, "end": 6000}, True),
        ({}, {"start": -300}, False),
        ({"explains": None}, {}, False),
        ({"confidence": "possible"}, {}, False),
        ({"scope": "host", "node": "n1"}, {"node": "n2"}, False),
        ({"scope": "host", "node": "n1"}, {"node": "n2", "hosts": ["n1"]}, True),
        ({"scope": "object", "node": "n1"}, {"node": "n2"}, False),
        ({"scope": "object", "node": "n1"}, {"related": [Subject("Node", "n1")]}, True),
        ({"start": None, "end": None}, {}, False),
        ({"start": None, "end": None}, {"start": None, "end": None}, True),
        ({"start": None, "end": None, "ongoing": True}, {"ongoing": True}, True),
    ],
)
def test_a_link_needs_a_known_mechanism_the_right_order_and_the_right_host(
    tmp_path, cause, effect, linked
):
    case = run(tmp_path, rule("cause", **{"explains": "effect"} | cause), rule("effect", **effect))
    assert dict(causes(case))["effect"] == (("cause-1",) if linked else ())


@pytest.mark.parametrize(("tags", "linked"), [({"silent"}, ("cause-1",)), (set(), ())])
def test_an_effect_can_name_a_class_of_symptom(tmp_path, tags, linked):
    shows = (Shows(symptom="heartbeats-missed", when="silent"),)
    case = run(
        tmp_path,
        made_up("cause", detection("cause"), effects=(effect(symptom="heartbeats-missed"),)),
        made_up("effect", detection("effect", tags=tags), shows=shows),
    )
    assert dict(causes(case))["effect"] == linked


def test_only_the_worst_findings_of_a_rule_are_shown_one_by_one(tmp_path):
    found = [detection("a", node=f"n{number}") for number in range(7)]
    found.append(detection("b", node="worst", severity="high"))
    case = run(tmp_path, made_up("many", *found, more="outages"))
    assert [each.subject.name for each in case.findings] == ["worst", "n0", "n1", "n2", None]
    assert case.findings[-1].title == "4 more outages"
    assert [each.subject.name for each in case.findings[-1].folded] == ["n3", "n4", "n5", "n6"]


@pytest.mark.parametrize(("has_rows", "status"), [(False, "not_checked"), (True, "clear")])
def test_a_rule_can_say_what_it_is_missing(tmp_path, has_rows, status):
    def looks_at(tables):
        return [tables[ACTIVITY].head(int(has_rows)), Missing("one log of three")]

    [check] = run(tmp_path, made_up("one", looks_at=looks_at)).checks
    assert (check.status, check.partial, check.reason) == (status, has_rows, "one log of three")


def test_the_hint_is_for_a_check_that_could_explain_a_finding(tmp_path):
    def unchecked(name, *effects):
        return made_up(name, looks_at=lambda _: [], collect=f"get {name} {{node}}", effects=effects)

    unrelated, possible_cause = unchecked("apart"), unchecked("cause", effect(rule="seen"))
    assert "Collect" not in run(tmp_path, unrelated, rule("seen")).render()
    screen = run(tmp_path, unrelated, possible_cause, rule("seen", node="n1")).render()
    assert "Collect: get cause n1\n" in screen


def test_a_cause_is_not_dated_after_its_symptom(tmp_path):
    cause, effect = run(tmp_path, rule("cause", 20, explains="effect"), rule("effect", 0)).findings
    assert cause.start == effect.start == at(0)
    assert cause.citations[-1].note == "20 s before it was first seen, as its symptom did"
    assert cause.citations[-1].inferred


def test_two_findings_never_explain_each_other(tmp_path):
    case = run(tmp_path, rule("egg", 10, explains="hen"), rule("hen", 0, explains="egg"))
    assert causes(case) == [("hen", ()), ("egg", ("hen-1",))]


def test_an_uncertain_cause_is_shown_as_such(tmp_path):
    case = run(tmp_path, rule("cause", explains="effect", confidence="possible"), rule("effect"))
    assert "Possible cause: MEDIUM  cause happened" in case.render()


@pytest.mark.parametrize(
    ("period", "kept"),
    [
        ({"since": at(50)}, True),
        ({"since": at(101)}, False),
        ({"until": at(-1)}, False),
        ({"since": "2024-03-05T11:00:50", "tz": "+01:00"}, True),
    ],
)
def test_a_period_keeps_the_findings_that_overlap_it(tmp_path, period, kept):
    case = run(tmp_path, rule("one"), **period)
    (check,) = case.checks
    # The log is one line, so a period that misses the finding has no data either.
    expected = (1, "found", 0) if kept else (0, "not_checked", 1)
    assert (len(case.findings), check.status, check.left_out) == expected


@pytest.mark.parametrize(
    ("node", "word"),
    [("n1; rm -rf $(x) '", "n1; rm -rf $(x) '"), ("--kubeconfig=x\n", "kubeconfig=x")],
)
def test_a_name_from_the_input_stays_one_word_in_a_command(tmp_path, node, word):
    action = run(tmp_path, rule("one", node=node)).findings[0].advice.now[0]
    assert shlex.split(action.command) == ["oc", "get", "node", word, "-o", "jsonpath={.spec}"]
    assert action.text.endswith("and MISSING.")


@pytest.mark.parametrize(
    ("ongoing", "first"), [(True, "Restart it."), (None, "Restart it."), (False, "It is over.")]
)
def test_only_a_fault_that_is_known_to_have_ended_is_advised_as_such(tmp_path, ongoing, first):
    steps = (
        Step(text="It is over.", ended=True),
        Step(text="Restart it.", ended=False),
        Step(text="Upgrade."),
    )
    [finding] = run(tmp_path, rule("one", now=steps, ongoing=ongoing)).findings
    assert [step.text for step in finding.advice.now] == [first, "Upgrade."]


def test_two_clusters_are_named_and_judged_apart(tmp_path):
    def gather(name):
        version = {
            "apiVersion": "config.openshift.io/v1",
            "kind": "ClusterVersion",
            "metadata": {"name": "version"},
            "spec": {"clusterID": name},
        }
        return {
            f"{name}/cluster-scoped-resources/version.json": json.dumps(version),
            f"{name}/{name}.log": [klog(0, name)],
        }

    seen = []
    spy = Rule(
        "spy",
        lambda tables, _: seen.append([Path(x).stem for x in tables[ACTIVITY]["path"]]) or [],
        lambda _: [],
    )
    case = load(tmp_path, gather("east") | gather("west"), rule_packs=[spy], rules=["spy"])

    assert seen == [["east"], ["west"]]
    assert case.cluster.id is None
    assert "2 clusters (east and west)" in case.render()


def test_a_finding_that_names_no_object_needs_no_blocker_graph(tmp_path, monkeypatch):
    monkeypatch.setattr("analyzer.engine.runner.blocker_graph", None)
    case = run(tmp_path, rule("stall", subject=Subject("Lock", "cache.mu"), ongoing=True))
    assert causes(case) == [("stall", ())]


def test_a_lead_comes_before_the_equal_lead_that_it_would_explain(tmp_path):
    root = rule("root", explains="effect", confidence="possible")
    case = run(tmp_path, rule("effect", confidence="possible"), root)
    assert causes(case) == [("root", ()), ("effect", ())]
