"""`object_rule` and `root_rule`, on made-up kinds."""

import json

import pytest
from support import check, found, iso, load

from analyzer.rulekit import Column, Detection, Kind, Subject, object_rule
from analyzer.schema.table import TEXT

BACKUP = Kind(
    "Backup",
    groups=["example.com"],
    short=["bk"],
    columns={"error": Column(TEXT, "Why it failed", "status.error")},
)


def backup(name, **status):
    metadata = {"name": name, "namespace": "shop", "creationTimestamp": iso(-7200)}
    return {
        "apiVersion": "example.com/v1",
        "kind": "Backup",
        "metadata": metadata,
        "status": status,
    }


def describe(each, limits):
    if not each["error"]:
        return None
    return Detection(
        title=f"Backups fail: {each['error']}",
        severity="medium",
        confidence="confirmed",
        subject=Subject("Namespace", each.namespace),
        evidence=[each.cite("Backup", each["error"])],
        facts={"cause": each["error"]},
    )


def run(folder, *objects):
    files = {"objects.json": json.dumps({"kind": "List", "apiVersion": "v1", "items": objects})}
    return load(folder, files, rule_packs=[object_rule("backup-failed", BACKUP, describe)])


def test_a_rule_brings_its_kind_and_its_table(tmp_path):
    case = run(tmp_path, backup("a", error="disk-full"), backup("b"))
    [finding] = found(case, "backup-failed")
    assert (finding.title, finding.ongoing) == ("Backups fail: disk-full", True)
    assert case.sql("select name, error from backups").rows() == [("a", "disk-full"), ("b", None)]


def test_objects_with_one_subject_and_cause_are_one_finding(tmp_path):
    full = [backup(f"full-{number}", error="disk-full") for number in range(500)]
    findings = found(run(tmp_path, *full, backup("late", error="timeout")), "backup-failed")
    assert [each.facts["cause"] for each in findings] == ["disk-full", "timeout"]
    assert findings[0].citations[-1].note == "the same for full-1, full-10 and 497 more"


@pytest.mark.parametrize(
    ("needs", "status"), [([], "not_checked"), (["error"], "not_checked"), (["phase"], "clear")]
)
def test_a_table_clears_the_check_only_with_the_columns_that_it_needs(tmp_path, needs, status):
    paste = ["$ kubectl -n shop get bk", "NAME   PHASE   AGE", "a      Done    2h"]
    rule = object_rule("backup-failed", BACKUP, describe, needs=needs)
    case = load(tmp_path, {"paste.txt": paste}, rule_packs=[rule])
    assert check(case, "backup-failed").status == status


def test_the_check_is_clear_only_with_an_object_of_its_kind(tmp_path):
    assert check(run(tmp_path / "a", backup("a")), "backup-failed").status == "clear"
    other = backup("a") | {"kind": "Restore"}
    assert check(run(tmp_path / "b", other), "backup-failed").status == "not_checked"
