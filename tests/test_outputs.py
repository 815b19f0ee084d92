import json
import os
import stat
from pathlib import Path

import pytest
from gating import ONLY, ONLY_OPTIONS, chatter, order, whystuck
from support import write

import analyzer
from analyzer import UsageError
from analyzer.atomic import replacing, write_atomically

EVENTS = '{"apiVersion": "v1", "kind": "List", "items": []}'
QUERY = "query", "select * from logs"


@pytest.fixture
def case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"app.log": [*chatter(), order("high")], "deep/events.json": EVENTS}
    return write(Path("case"), files)


@pytest.mark.parametrize("target", ["case/deep/events.json", "link.json", "alias/deep/events.json"])
@pytest.mark.parametrize(
    "words",
    [
        ("analyze", "case", "--report"),
        ("analyze", "alias/", "--report"),
        ("analyze", ".", "--write-baseline"),
        (*QUERY, "case", "-o"),
    ],
)
def test_a_file_in_an_input_folder_is_not_replaced(case, words, target):
    Path("link.json").symlink_to("case/deep/events.json")
    Path("alias").symlink_to("case")
    run = whystuck(*words, target)
    assert (run.exit_code, run.stdout) == (2, "")
    assert "would overwrite a file in an input folder" in run.stderr
    assert (case / "deep/events.json").read_text() == EVENTS


def test_python_refuses_too_even_from_another_working_folder(case, monkeypatch):
    loaded = analyzer.load(case, **ONLY)
    monkeypatch.chdir(case / "deep")
    for save in (loaded.report, loaded.write_baseline):
        with pytest.raises(UsageError, match="would overwrite"):
            save("events.json")
    assert Path("events.json").read_text() == EVENTS


def test_the_same_command_can_be_run_twice(case):
    reports = [f"--report=case/report.{each}" for each in ("json", "md", "xml", "html")]
    words = "analyze", "case", *ONLY_OPTIONS, *reports, "--write-baseline", "case/accepted.json"
    runs = []
    for _ in range(2):
        assert whystuck(*words).exit_code == 0
        runs.append(json.loads((case / "report.json").read_text())["findings"])
    assert runs[0] == runs[1] != []
    assert whystuck("analyze", "case", "--report", "case/accepted.json").exit_code == 2


def test_a_file_beside_an_input_may_be_replaced(case):
    write(Path("case-2"), {"old.json": "{}"})
    assert whystuck(*QUERY, "case", "-o", "case-2/old.json").exit_code == 0


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_rewriting_keeps_the_link_and_the_mode(tmp_path, mode):
    (real := tmp_path / "real").write_text("old")
    real.chmod(mode)
    (link := tmp_path / "link").symlink_to("real")
    with replacing(link) as temporary:
        temporary.write_text("new")
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", mode)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["link", "real"]


def test_a_new_file_follows_the_umask(tmp_path):
    earlier = os.umask(0o027)
    try:
        write_atomically(tmp_path / "new", b"")
    finally:
        os.umask(earlier)
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o640
