import json
from datetime import UTC, datetime

import pytest
from gating import FORMATS, order, scripted

from analyzer import UsageError
from analyzer.gate import baseline as module


@pytest.fixture
def baseline(tmp_path):
    """It accepts worker-1, at `high`."""
    path = tmp_path / "baseline.json"
    scripted(tmp_path, order("high")).write_baseline(path)
    return path


def entries(path):
    return {each["title"].split()[0]: each for each in json.loads(path.read_text())["entries"]}


def edit(path, **changes):
    document = json.loads(path.read_text())
    document["entries"][0] |= changes
    path.write_text(json.dumps(document))


def test_it_accepts_the_known_fault_and_no_other(tmp_path, baseline):
    known = order("high", seconds=9000)
    assert scripted(tmp_path, known, baseline=baseline, fail_on="low").verdict.passed
    case = scripted(tmp_path, known, order("low", "worker-2"), baseline=baseline, fail_on="low")
    assert [each.baselined for each in case.findings] == [True, False]
    assert case.verdict.reasons == ("scripted-2 is low: worker-2 is in trouble",)


def test_it_does_not_accept_a_fault_that_grew_worse(tmp_path, baseline):
    case = scripted(tmp_path, order("critical"), baseline=baseline, fail_on="low")
    assert case.verdict.exit_code == 1
    assert "accepts it only up to high" in str(case.verdict)


@pytest.mark.parametrize(("expires", "holds"), [("2030-06-30", True), ("2030-06-29", False)])
def test_an_entry_holds_through_its_last_day(tmp_path, baseline, monkeypatch, expires, holds):
    class Clock:
        now = staticmethod(lambda zone: datetime(2030, 6, 30, 23, 59, tzinfo=UTC).astimezone(zone))

    monkeypatch.setattr(module, "datetime", Clock)
    edit(baseline, expires=expires)
    case = scripted(tmp_path, order("high"), baseline=baseline, fail_on="high")
    assert case.verdict.passed is case.findings[0].baselined is holds
    for output in (str(case.verdict), case.render(), case.render("json"), case.render("junit")):
        assert (f"expired on {expires}" in " ".join(output.split())) is not holds


def test_only_findings_that_could_fail_are_written_each_once(tmp_path):
    orders = order("low"), order("high"), order("high", "worker-2", sure="possible")
    scripted(tmp_path, *orders).write_baseline(path := tmp_path / "new.json")
    assert [each["severity"] for each in json.loads(path.read_text())["entries"]] == ["high"]


def test_rewriting_keeps_an_edited_entry(tmp_path, baseline):
    edit(baseline, reason="known", expires="2001-01-01")
    scripted(tmp_path, order("critical"), order("low", "worker-2")).write_baseline(baseline)
    kept = entries(baseline)["worker-1"]
    assert (kept["reason"], kept["expires"], kept["severity"]) == (
        "known",
        "2001-01-01",
        "high",
    )
    assert entries(baseline)["worker-2"]["expires"] is None


@pytest.mark.parametrize(("changes", "severity"), [({}, "critical"), ({"severity": "low"}, "low")])
def test_rewriting_raises_only_a_severity_that_nobody_set(tmp_path, baseline, changes, severity):
    edit(baseline, **changes)
    scripted(tmp_path, order("critical")).write_baseline(baseline)
    assert entries(baseline)["worker-1"]["severity"] == severity


@pytest.mark.parametrize("repaired", range(8))
def test_repairing_one_of_many_faults_does_not_fail_the_gate(tmp_path, repaired):
    orders = [order("high", f"worker-{number}") for number in range(8)]
    scripted(tmp_path, *orders).write_baseline(path := tmp_path / "baseline.json")
    del orders[repaired]
    case = scripted(tmp_path, *orders, baseline=path, fail_on="low")
    assert len(entries(path)) == 8
    assert case.verdict.passed
    assert [each.baselined for each in case.findings] == [True] * 5


def test_a_new_fault_fails_the_gate_even_if_it_is_folded(tmp_path):
    orders = [order("high", f"worker-{number}") for number in range(8)]
    scripted(tmp_path, *orders).write_baseline(path := tmp_path / "baseline.json")
    options = {"baseline": path, "fail_on": "low"}
    case = scripted(tmp_path, *orders, order("low", "worker-9"), **options)
    assert case.verdict.reasons == ("scripted-5 is low: worker-9 is in trouble",)
    assert scripted(tmp_path, *orders, order("info", "worker-9"), **options).verdict.passed


def test_a_new_file_inherits_from_the_baseline_in_use(tmp_path, baseline):
    edit(baseline, reason="known")
    scripted(tmp_path, order("high"), baseline=baseline).write_baseline(tmp_path / "new.json")
    assert entries(tmp_path / "new.json")["worker-1"]["reason"] == "known"


@pytest.mark.parametrize(
    ("changes", "orders", "is_kept"),
    [
        ({}, [order("idle")], False),
        ({}, [], True),  # The rule had no data.
        ({"reason": "comes and goes"}, [order("idle")], True),
        ({"expires": "2999-01-01"}, [order("idle")], True),
    ],
)
def test_an_entry_goes_only_if_disproved_and_untouched(
    tmp_path, baseline, changes, orders, is_kept
):
    edit(baseline, **changes)
    scripted(tmp_path, *orders).write_baseline(baseline)
    assert ("worker-1" in entries(baseline)) is is_kept


def test_another_file_is_not_overwritten(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("precious")
    with pytest.raises(UsageError, match="not a baseline"):
        scripted(tmp_path, order("high")).write_baseline(notes)
    assert notes.read_text() == "precious"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"expire": "2030-01-01"}, r"entries\[0\]: unknown key 'expire'; did you mean expires"),
        ({"expires": "soon"}, r"date.*entries\[0\].expires"),
        ({"reason": " "}, r"entries\[0\].reason"),
        ({"fingerprint": "53ec"}, r"entries\[0\].fingerprint"),
    ],
)
def test_a_wrong_entry_is_named(tmp_path, baseline, changes, message):
    edit(baseline, **changes)
    with pytest.raises(UsageError, match=f"baseline.json: .*{message}"):
        scripted(tmp_path, baseline=baseline)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"version": 2, "novel": true}', "version 2.*upgrade whystuck"),
        (b'{"entries": []}', "must state `version`"),
        (b"[]", "not a baseline"),
        (b"", "not a baseline in JSON"),
        (b"\xff\xfe", "not a baseline in JSON"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, content, message):
    (path := tmp_path / "baseline.json").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        scripted(tmp_path, baseline=path)


def test_version_1_is_still_read(tmp_path):
    orders = order("high"), order("high", "worker-2"), order("high", "worker-3")
    case = scripted(tmp_path, *orders, baseline=FORMATS / "baseline-v1.json")
    assert [each.baselined for each in case.findings] == [True, False, True]
    assert "expired on 2020-01-31" in case.problems[0].message
