"""The first screen, and what the reports share with it."""

import re
import shlex
import tarfile

import pytest
from gating import whystuck
from made_up_rules import detection, made_up, run
from support import SAMPLES, at, klog, load

from analyzer.rulekit import Evidence, ObjectState
from analyzer.rulekit.sheet import Effect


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


def test_the_report_draws_a_chain_without_listing_it_again(tmp_path):
    chain = [ObjectState("Pod", "shop", "web-0", "waits"), ObjectState("Node", None, "n1", "down")]
    page = run(tmp_path, made_up("one", detection("one", chain=chain))).render("html")
    findings = page.partition('<section id="findings">')[2]
    assert "<svg" in findings and "<dt>Chain</dt>" not in findings


def test_the_report_names_the_check_that_could_show_the_cause(tmp_path):
    effect = Effect(rule="one", scope="cluster", lag_seconds=60, because="it does")
    cause = made_up("cause", looks_at=lambda _: [], collect="get-it", effects=(effect,))
    case = run(tmp_path, made_up("one", detection("one")), cause)
    verdict = case.render("html").partition('<section id="timeline">')[0]
    assert "cause, which could be the cause" in verdict
    assert "cause, which could be the cause" in case.render("markdown")


@pytest.mark.parametrize("tags", [(), ("own-cause",)])
def test_a_finding_that_shows_its_own_cause_asks_for_no_more_data(tmp_path, tags):
    effect = Effect(rule="one", scope="cluster", lag_seconds=60, because="it does")
    cause = made_up("cause", looks_at=lambda _: [], collect="get-it", effects=(effect,))
    one = made_up("one", detection("one", tags=tags), tags={"own-cause": "It shows its cause"})
    assert ("Collect: get-it" in run(tmp_path, one, cause).render()) == (not tags)
