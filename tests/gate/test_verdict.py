import gzip

import pytest
from gating import ONLY, chatter, order, scripted
from support import load

from analyzer import UsageError


@pytest.mark.parametrize(
    ("severity", "sure", "fail_on", "code"),
    [
        ("critical", "confirmed", None, 0),
        ("high", "probable", "high", 1),
        ("critical", "confirmed", "high", 1),
        ("medium", "confirmed", "high", 0),
        ("critical", "possible", "info", 0),
        ("info", "probable", "info", 1),
    ],
)
def test_a_finding_fails_if_severe_and_sure_enough(tmp_path, severity, sure, fail_on, code):
    verdict = scripted(tmp_path, order(severity, sure=sure), fail_on=fail_on).verdict
    assert verdict.exit_code == code
    assert bool(verdict) is verdict.passed is (code == 0)
    assert verdict.reasons == (f"scripted-1 is {severity}: worker-1 is in trouble",) * code


def test_a_crashed_rule_never_passes(tmp_path):
    verdict = scripted(tmp_path, order("crash")).verdict
    assert verdict.exit_code == 2
    assert "rule scripted failed: ZeroDivisionError" in str(verdict)


def test_a_finding_comes_before_missing_data_and_both_are_told(tmp_path):
    options = {"rules": "scripted,etcd-slow-disk", "require": "etcd-slow-disk", "fail_on": "high"}
    verdict = scripted(tmp_path, order("high"), **options).verdict
    assert verdict.exit_code == 1
    assert verdict.reasons[1].startswith("etcd-slow-disk is required, but lacked data")


def test_a_gate_with_no_check_that_ran_does_not_pass(tmp_path):
    assert scripted(tmp_path).verdict.passed
    verdict = scripted(tmp_path, fail_on="high").verdict
    assert (verdict.exit_code, verdict.reasons) == (3, ("no check could run on this input",))


def test_a_required_check_needs_data(tmp_path):
    assert scripted(tmp_path, require=["scripted"]).verdict.exit_code == 3
    assert scripted(tmp_path, order("idle"), require=["scripted"]).verdict.passed


def test_a_required_check_needs_whole_data(tmp_path):
    packed = gzip.compress("\n".join([order("idle"), *chatter(2000)]).encode())
    files = {"app.log.gz": packed[: len(packed) // 2]}
    assert load(tmp_path, files, **ONLY, fail_on="high").verdict.passed
    verdict = load(tmp_path, files, **ONLY, require=["scripted"]).verdict
    assert verdict.exit_code == 3
    assert verdict.reasons == (
        "scripted is required, but is partial: a file that it needed, or may have needed, is damaged",
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fail_on": "hihg"}, "did you mean high"),
        ({"require": ["http-stal"]}, "did you mean http-stall"),
        ({"require": ["http-stall"]}, "not among the selected rules"),
    ],
)
def test_a_gate_that_cannot_work_is_refused(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        scripted(tmp_path, **options)


def test_leads_from_an_excerpt_do_not_pass_a_gate(tmp_path):
    case = load(
        tmp_path, {"paste.txt": ["Error: the pump refused: no pressure"] * 3}, fail_on="high"
    )
    assert [each.confidence for each in case.findings] == ["possible"]
    assert case.verdict.exit_code == 3
    assert case.verdict.reasons == ("the input gives only leads, and no check could run in full",)
