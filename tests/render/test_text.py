"""The first screen."""

import json
import re
import shlex
import tarfile

import pytest
from gating import whystuck
from made_up_rules import detection, made_up, run
from support import SAMPLES, at, iso, klog, load

from analyzer.render.terminal import Screen
from analyzer.render.timeline import render_timeline
from analyzer.rulekit import Evidence, ObjectState, Subject
from analyzer.rulekit.sheet import Effect
from analyzer.schema.findings import TIMELINE


def order_of(screen, *phrases):
    return sorted(phrases, key=screen.index)


def test_the_present_comes_before_a_worse_fault_that_has_ended(tmp_path):
    case = run(
        tmp_path,
        made_up("past", detection("past", severity="critical", ongoing=False)),
        made_up("present", detection("present", ongoing=True)),
    )
    expected = ["Broken now:", "present happened", "Earlier, and ended:", "past happened"]
    assert [each.rule for each in case.findings] == ["present", "past"]
    for format in ("text", "markdown", "html"):
        assert order_of(case.render(format).split("</title>")[-1], *expected) == expected


def test_a_fault_with_no_known_end_is_not_called_broken_now(tmp_path):
    rules = made_up("past", detection("past", ongoing=False)), made_up("open", detection("open"))
    screen = run(tmp_path, *rules).render()
    assert "Not known to have ended:" in screen
    assert "Broken now" not in screen


def test_no_alarm_does_not_stand_alone_above_a_lead(tmp_path):
    screen = run(tmp_path, made_up("one", detection("one", confidence="possible"))).render()
    assert "No alarm from the 1 check that could run, but there is a sign of trouble." in screen
    assert "Lead: MEDIUM  one happened" in screen


def test_a_chain_names_a_namespace_where_it_changes(tmp_path):
    chain = [
        ObjectState("Deployment", "shop", "web", "0 of 1 ready"),
        ObjectState("Pod", "shop", "web-0", "waits for a volume"),
        ObjectState("Node", None, "n1", "not ready"),
    ]
    screen = run(tmp_path, made_up("one", detection("one", chain=chain))).render()
    assert (
        "  Chain     Deployment shop/web: 0 of 1 ready\n"
        "            -> Pod web-0: waits for a volume\n"
        "            -> Node n1: not ready\n"
    ) in screen


def replica_set(deployment, created):
    metadata = {
        "name": f"{deployment}-5d8f7c9b6d",
        "namespace": "shop",
        "creationTimestamp": iso(created),
        "annotations": {"deployment.kubernetes.io/revision": "7"},
    }
    return {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata}


@pytest.mark.parametrize(
    ("deployment", "created", "notes"),
    [
        ("web", -90, ["90 s earlier, Deployment web began to roll out revision 7"]),
        ("web", -7200, []),
        ("web", 60, []),
        ("other", -90, []),
    ],
)
def test_a_change_is_shown_if_it_concerns_the_finding_and_came_just_before(
    tmp_path, deployment, created, notes
):
    found = detection("one", subject=Subject("Deployment", "web", "shop"))
    files = {"rs.json": json.dumps(replica_set(deployment, created))}
    case = run(tmp_path, made_up("one", found), files=files)
    assert [each.note for each in case.findings[0].changes_before] == notes
    assert ("  Changed " in case.render()) == bool(notes)


@pytest.mark.parametrize("name", ["a", "a case with spaces and a rather long name.tar"])
def test_every_citation_opens_with_show(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with tarfile.open(name, "w") as archive:
        archive.add(SAMPLES / "throttled-lock", "b")
    screen = whystuck("analyze", name).stdout
    citations = re.findall(r"(?m)(?:^\[\d+\] |  )('[^']+:\d+')$", screen)
    assert len(citations) >= 4
    for citation in citations:
        assert whystuck("show", *shlex.split(citation)).exit_code == 0


def test_an_assumption_is_stated_once(tmp_path):
    case = load(tmp_path, {f"{number}.log": [klog(number, "x")] for number in range(5)})
    lines = [each for each in case.render(all=True).splitlines() if each.startswith("Assumed")]
    assert len(lines) == len({each.message for each in case.assumptions}) < len(case.assumptions)


def test_a_finished_install_on_a_healthy_cluster_is_said():
    screen = whystuck("analyze", SAMPLES / "healthy").stdout
    assert re.search(r"The install completed at .*\nNow all \d+ nodes are Ready", screen)


def lead(name, line=1, **fields):
    fields["evidence"] = [Evidence("Seen", "here", "a.log", line)]
    sheet = {"effects": fields.pop("effects", ())}
    return made_up(name, detection(name, confidence="possible", **fields), **sheet)


def leads_on(screen):
    return re.findall(r"Lead: \w+  (\w+) happened", screen)


def test_a_lead_that_goes_on_comes_first_and_lesser_ones_are_only_named(tmp_path):
    rules = [
        lead("unknown", severity="high"),
        lead("lasting", 2, ongoing=True),
        lead("repeat", 2),
        lead("over", 3, severity="high", ongoing=False),
        lead("minor", 4, severity="low", ongoing=True),
    ]
    assert leads_on(run(tmp_path, *rules).render()) == ["lasting", "unknown"]


def test_a_lead_comes_before_the_one_that_it_may_explain(tmp_path):
    effect = Effect(rule="effect", scope="cluster", lag_seconds=60, because="it does")
    rules = lead("effect", severity="high", ongoing=True), lead("cause", 2, effects=(effect,))
    assert leads_on(run(tmp_path, *rules).render()) == ["cause", "effect"]


def test_rows_that_differ_only_in_names_are_folded(tmp_path):
    drains = [Evidence("Drain", f"node-{n}: not drained", "a.log", 1) for n in range(7)]
    evidence = [*drains, Evidence("Budget", "allows nothing", "a.log", 1)]
    case = run(tmp_path, made_up("one", detection("one", evidence=evidence)))
    assert "node-0: not drained (and 6 like it)" in case.render()
    assert "allows nothing" in case.render() and "node-1" not in case.render()
    assert "node-6" in case.render(all=True)


def test_the_short_form_has_the_cause(tmp_path):
    evidence = [Evidence("State", "down", "a.log", 1), Evidence("Cause", "no disk", "a.log", 1)]
    main = made_up("main", detection("main", severity="high"))
    assert (
        "no disk" in run(tmp_path, main, made_up("b", detection("b", evidence=evidence))).render()
    )


@pytest.mark.parametrize(("severity", "is_full"), [("medium", False), ("high", True)])
def test_below_the_present_only_a_severe_past_is_written_in_full(tmp_path, severity, is_full):
    past = made_up("past", detection("past", severity=severity, ongoing=False, why="Because."))
    screen = run(tmp_path, past, made_up("now", detection("now", ongoing=True))).render()
    assert ("Because." in screen) == is_full


def test_a_long_quote_keeps_its_end(tmp_path):
    text = "sync failed: " + "while reading the index, " * 20 + "permission denied"
    evidence = [Evidence("Seen", "here", "a.log", 1, at(0), text, (text,))]
    screen = run(tmp_path, made_up("one", detection("one", evidence=evidence))).render()
    assert "permission denied" in " ".join(screen.split())


@pytest.mark.parametrize(
    ("operand", "subject", "is_shown"),
    [
        ("kube-scheduler", Subject("Node", "cp-1", node="cp-1"), False),
        ("kube-apiserver", Subject("Node", "cp-1", node="cp-1"), True),
        ("kube-apiserver", Subject("Pod", "web-0", "shop", "cp-1"), False),
    ],
)
def test_a_revision_is_shown_only_under_what_could_notice_it(tmp_path, operand, subject, is_shown):
    metadata = {
        "name": "installer-4-cp-1",
        "namespace": f"openshift-{operand}",
        "creationTimestamp": iso(-30),
    }
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": "cp-1"}}
    rule = made_up("one", detection("one", subject=subject))
    screen = run(tmp_path, rule, files={"pod.json": json.dumps(pod)}).render()
    assert (f"{operand} began to roll out revision 4 to cp-1" in screen) == is_shown


def test_the_report_draws_a_chain_without_listing_it_again(tmp_path):
    chain = [ObjectState("Pod", "shop", "web-0", "waits"), ObjectState("Node", None, "n1", "down")]
    page = run(tmp_path, made_up("one", detection("one", chain=chain))).render("html")
    findings = page.partition('<section id="findings">')[2]
    assert "<svg" in findings and "<dt>Chain</dt>" not in findings


def test_the_report_names_the_check_that_could_show_the_cause(tmp_path):
    effect = Effect(rule="one", scope="cluster", lag_seconds=60, because="it does")
    cause = made_up("cause", looks_at=lambda _: [], collect="get-it", effects=(effect,))
    page = run(tmp_path, made_up("one", detection("one")), cause).render("html")
    assert "cause, which could be the cause" in page.partition('<section id="timeline">')[0]


@pytest.mark.parametrize("tags", [(), ("own-cause",)])
def test_a_finding_that_shows_its_own_cause_asks_for_no_more_data(tmp_path, tags):
    effect = Effect(rule="one", scope="cluster", lag_seconds=60, because="it does")
    cause = made_up("cause", looks_at=lambda _: [], collect="get-it", effects=(effect,))
    one = made_up("one", detection("one", tags=tags), tags={"own-cause": "It shows its cause"})
    assert ("Collect: get-it" in run(tmp_path, one, cause).render()) == (not tags)


def test_the_timeline_folds_the_like_dumps_of_one_program():
    summaries = ["dump of 1 goroutine of kube-proxy"] * 3 + ["dump of 1 goroutine of kube-dns"]
    entries = TIMELINE.frame(
        {"time": at(n), "source": "dump", "summary": summary, "warning": False}
        for n, summary in enumerate(summaries)
    )
    screen = render_timeline(entries, Screen(), routine=False, cited=False)
    assert "of kube-proxy (x3)" in screen and "of kube-dns\n" in screen
