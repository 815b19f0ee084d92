"""`whystuck compare`, on cases and on saved results."""

import json

from commands import DRAIN, HANG, HEALTHY, run
from support import DATA, SAMPLES, write

import analyzer


def groups(before, after):
    comparison = json.loads(run("compare", before, after, "--format", "json").stdout)
    return {
        name: rules
        for name in ("gone", "new", "remaining", "unchecked")
        if (rules := [each["rule"] for each in comparison[name]])
    }


def test_compare_tells_gone_from_not_checked(tmp_path):
    drains, storm = ["drain-blocked", "serialized-drain"], SAMPLES / "revision-storm"
    saved = tmp_path / "before.json"
    analyzer.load(DRAIN).report(saved)

    assert groups(saved, DRAIN) == {"remaining": drains}
    assert groups(saved, HEALTHY) == {"gone": drains}
    assert groups(DRAIN, storm) == {"new": ["revision-storm"], "unchecked": drains}
    assert "Could not be checked afterwards: 2" in run("compare", saved, storm).stdout


def test_compare_reads_a_result_that_the_first_release_saved():
    saved = DATA / "formats/result-v1.json"
    assert groups(saved, SAMPLES / "revision-storm") == {"remaining": ["revision-storm"]}


def test_compare_refuses_a_result_from_a_newer_release(tmp_path):
    write(tmp_path, {"new.json": '{"schema": 2}'})
    assert "upgrade whystuck" in run("compare", tmp_path / "new.json", DRAIN, code=2).stderr


def test_a_period_hides_nothing_silently(tmp_path):
    baseline, saved = tmp_path / "baseline.json", tmp_path / "early.json"
    run("analyze", HANG, "--write-baseline", baseline)
    accepted = baseline.read_text()
    early = "--until", "2026-12-25T05:53:00", "--report", saved, "--write-baseline", baseline

    assert "2 findings outside it left out" in run("analyze", HANG, *early).stdout
    assert baseline.read_text() == accepted
    checks = {each["rule"]: each for each in json.loads(saved.read_text())["checks"]}
    assert (checks["etcd-member-hang"]["status"], checks["etcd-member-hang"]["left_out"]) == (
        "clear",
        1,
    )
    assert list(groups(HANG, saved)) == ["unchecked"]
    late = run("analyze", HANG, "--since", "2030-01-01", "--require", "etcd-member-hang", code=3)
    assert "no data for the period" in late.stderr


def test_compare_reads_what_powershell_saved(tmp_path):
    write(tmp_path, {"saved.json": analyzer.load(HANG).render("json").encode("utf-16")})
    assert list(groups(tmp_path / "saved.json", HANG)) == ["remaining"]
