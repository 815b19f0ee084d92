"""The first screen."""

import json
import re
import shlex
import tarfile

import pytest
from gating import whystuck
from made_up_rules import detection, made_up, run
from support import SAMPLES, iso, klog, load

from analyzer.rulekit import ObjectState, Subject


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
