from xml.etree import ElementTree

import pytest
from gating import order, scripted


def suite(case):
    return ElementTree.fromstring(case.render("junit").encode()).find("testsuite")


def outcomes(case):
    tags = ("failure", "error", "skipped")
    return {
        each.get("name"): next((tag for tag in tags if each.find(tag) is not None), "passed")
        for each in suite(case).iter("testcase")
    }


@pytest.mark.parametrize(
    ("orders", "options", "expected"),
    [
        ([order("idle")], {}, "passed"),
        ([order("low")], {}, "passed"),
        ([order("high", sure="possible")], {}, "passed"),
        ([order("medium")], {}, "failure"),
        ([order("medium")], {"fail_on": "high"}, "passed"),
        ([order("low")], {"fail_on": "low"}, "failure"),
        ([order("high"), order("high", "worker-2")], {}, "failure"),
        ([order("crash")], {}, "error"),
        ([], {}, "skipped"),
        ([], {"require": ["scripted"]}, "failure"),
    ],
)
def test_a_rule_is_one_case_that_agrees_with_the_gate(tmp_path, orders, options, expected):
    case = scripted(tmp_path, *orders, **options)
    assert outcomes(case) == {"scripted": expected}
    counts = [suite(case).get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert counts == ["1", *(str(int(expected == tag)) for tag in ("failure", "error", "skipped"))]


def test_a_failure_has_every_finding_with_its_evidence(tmp_path):
    case = scripted(tmp_path, order("high"), order("medium", "worker-2"))
    failure = suite(case).find("testcase/failure")
    assert failure.get("message") == "scripted-1 is high: worker-1 is in trouble"
    for part in (
        "worker-2 is in trouble",
        "app.log:4",
        "Now: Nothing.",
        case.findings[1].fingerprint,
    ):
        assert part in failure.text


def test_a_skip_says_what_to_collect(tmp_path):
    skipped = suite(scripted(tmp_path)).find("testcase/skipped")
    assert skipped.get("message") == "not checked: no orders"
    assert "Collect: write some" in skipped.text


def test_a_baselined_finding_passes_and_is_still_shown(tmp_path):
    scripted(tmp_path, order("high")).write_baseline(baseline := tmp_path / "baseline.json")
    case = scripted(tmp_path, order("high"), baseline=baseline)
    assert outcomes(case) == {"scripted": "passed"}
    assert "In the baseline: worker-1" in suite(case).findtext("testcase/system-out")


def test_a_gate_that_saw_nothing_is_not_green(tmp_path):
    assert outcomes(scripted(tmp_path, fail_on="high")) == {
        "scripted": "skipped",
        "input": "failure",
    }


def test_text_from_the_input_stays_text(tmp_path):
    case = scripted(tmp_path, order("high", about=']]><x/>&amp;"\ufffe\x07'))
    failure = suite(case).find("testcase/failure")
    assert len(failure) == 0
    assert ']]><x/>&amp;"' in failure.text
