"""Advice, causes and periods, through made-up rules."""

import json
import shlex

import pytest
from support import at, klog, load

from analyzer.rulekit import ACTIVITY, Detection, Evidence, Rule, Sheet, Step, Subject
from analyzer.rulekit.sheet import Effect

NOW = (
    Step(text="Look at {node} and {missing}.", command="oc get node {node} -o jsonpath='{.spec}'"),
)


def rule(name, start=0, end=100, *, explains=None, scope="cluster", node=None, now=NOW, **fields):
    detection = {
        "severity": "medium",
        "confidence": "probable",
        "start": None if start is None else at(start),
        "end": end and at(end),
    }
    found = Detection(
        title=f"{name} happened",
        subject=Subject("Node", node, node=node),
        evidence=[Evidence("Seen", "here", "a.log", 1)],
        **detection | fields,
    )
    effects = (
        (Effect(rule=explains, scope=scope, lag_seconds=30, because="it does"),) if explains else ()
    )
    sheet = Sheet(summary=name, lacks="no log", now=now, effects=effects)
    return Rule(name, lambda *_: [found], lambda tables: [tables[ACTIVITY]], sheet=sheet)


def run(folder, *rules, **options):
    return load(
        folder,
        {"a.log": [klog(0, "x")]},
        year=2024,
        rule_packs=rules,
        rules=[each.id for each in rules],
        **options,
    )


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
        ({"start": None, "end": None}, {}, False),
        ({"start": None, "end": None, "ongoing": True}, {"ongoing": True}, True),
    ],
)
def test_a_link_needs_a_known_mechanism_the_right_order_and_the_right_host(
    tmp_path, cause, effect, linked
):
    case = run(tmp_path, rule("cause", **{"explains": "effect"} | cause), rule("effect", **effect))
    assert dict(causes(case))["effect"] == (("cause-1",) if linked else ())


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
        lambda tables, _: seen.append(tables[ACTIVITY]["component"].to_list()) or [],
        lambda _: [],
    )
    case = load(tmp_path, gather("east") | gather("west"), rule_packs=[spy], rules=["spy"])

    assert seen == [["east"], ["west"]]
    assert case.cluster.id is None
    assert "2 clusters (east and west)" in case.render()
