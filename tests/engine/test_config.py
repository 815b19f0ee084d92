import pytest
from gating import FORMATS, order, scripted

from analyzer import UsageError

FROZEN = FORMATS / "config-v1.toml"


def test_version_1_sets_selection_thresholds_and_severities(tmp_path):
    below = scripted(tmp_path, order("low"), rules=[], config=FROZEN)
    assert [each.rule for each in below.checks] == ["http-stall", "scripted"]
    assert not below.findings
    case = scripted(tmp_path, order("low"), order("idle"), config=FROZEN, fail_on="critical")
    assert [each.severity for each in case.findings] == ["critical"]
    assert case.verdict.exit_code == 1


@pytest.mark.parametrize(
    ("options", "selected"),
    [
        ({"rules": ["deadlock"]}, ["deadlock"]),
        ({"rules": [], "skip": ["http-stall"]}, ["scripted"]),
    ],
)
def test_options_outrank_the_file(tmp_path, options, selected):
    assert [each.rule for each in scripted(tmp_path, config=FROZEN, **options).checks] == selected


def test_no_file_is_picked_up_by_itself(tmp_path, monkeypatch):
    for name in ("whystuck.toml", ".whystuck.toml"):
        (tmp_path / name).write_text(FROZEN.read_text())
    monkeypatch.chdir(tmp_path)
    assert [each.severity for each in scripted(tmp_path, order("low")).findings] == ["low"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[treshold.scripted]", "unknown key 'treshold'; did you mean thresholds"),
        ("zzz = 1", "unknown key 'zzz'; choose from rules, severities"),
        ('rules = ["http-stal"]', "did you mean http-stall"),
        ('skip = ["dedlock"]', "did you mean deadlock"),
        ('skip = "deadlock"', "Expected `array`.*skip"),
        ("[thresholds.scriptd]", "did you mean scripted"),
        (
            "thresholds.scripted.order = 1",
            "scripted: unknown threshold 'order'; did you mean orders",
        ),
        ("thresholds.scripted = 1", r"\[thresholds.scripted\]"),
        ('thresholds.scripted.orders = "2"', r"orders must be a number \(records\)"),
        ("thresholds.scripted.orders = -1", "must be a number"),
        ("thresholds.scripted.orders = nan", "must be a number"),
        ("thresholds.scripted.orders = true", "must be a number"),
        ('severities.scripted = "hihg"', "scripted: unknown severity 'hihg'; did you mean high"),
        ('severities.scriptd = "high"', "did you mean scripted"),
        ("[broken", "not a configuration in TOML.*line 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (path := tmp_path / "gate.toml").write_text(f"version = 1\n{text}\n")
    with pytest.raises(UsageError, match=f"gate.toml: .*{message}"):
        scripted(tmp_path, config=path)


@pytest.mark.parametrize(
    ("text", "message"),
    [("version = 2\nnovel = 1", "upgrade whystuck"), ("", "must state `version`"), (None, "read")],
)
def test_a_newer_unversioned_or_missing_file_is_refused(tmp_path, text, message):
    if text is not None:
        (tmp_path / "gate.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        scripted(tmp_path, config=tmp_path / "gate.toml")
