import json
import os
import subprocess
import sys

import pytest
from click.shell_completion import ShellComplete
from gating import ONLY_OPTIONS, chatter, order, whystuck
from support import write

from analyzer.cli import main
from analyzer.schema.detection import SEVERITIES


def logs(tmp_path, *orders):
    return write(tmp_path / "logs", {"app.log": [*chatter(), *orders]})


def analyze(*arguments):
    return whystuck("analyze", *arguments, *ONLY_OPTIONS)


def test_a_failing_gate_writes_every_report_and_says_why(tmp_path):
    names = ["a.html", "a.json", "a.md", "a.xml"]
    reports = [word for name in names for word in ("--report", tmp_path / "out" / name)]
    run = analyze(logs(tmp_path, order("high")), "--fail-on", "high", *reports)
    assert run.exit_code == 1
    assert run.stderr == "whystuck: scripted-1 is high: worker-1 is in trouble\n"
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == names
    assert json.loads((tmp_path / "out/a.json").read_text())["verdict"]["exit_code"] == 1


@pytest.mark.parametrize("files", [{}, {"notes.txt": "Nothing to see here.\n"}])
def test_nothing_recognised_exits_3_with_reports_but_no_baseline(tmp_path, files):
    (folder := tmp_path / "logs").mkdir()
    outputs = "--report", tmp_path / "a.xml", "--write-baseline", tmp_path / "baseline.json"
    run = analyze(write(folder, files), "--format", "json", *outputs)
    assert run.exit_code == json.loads(run.stdout)["verdict"]["exit_code"] == 3
    assert "nothing to analyse" in run.stderr
    assert 'failures="1"' in (tmp_path / "a.xml").read_text()
    assert not (tmp_path / "baseline.json").exists()
    assert analyze(folder).stdout == ""


def test_a_crash_outranks_a_finding_which_is_still_written(tmp_path):
    pack = (
        "from analyzer.rulekit import Rule\nRULE = Rule('broken', lambda *_: 1 / 0, lambda _: [])"
    )
    broken = "--rule-pack", write(tmp_path / "pack", {"broken.py": pack}), "--rule", "broken"
    run = analyze(logs(tmp_path, order("high")), "--fail-on", "high", *broken)
    assert run.exit_code == 2
    assert run.stderr.startswith("whystuck: rule broken failed: ZeroDivisionError")
    assert "worker-1 is in trouble" in run.stdout


def test_a_report_that_cannot_be_written_does_not_cost_the_others(tmp_path):
    folder = logs(tmp_path, order("high"))
    run = analyze(folder, "--report", folder / "app.log/a.json", "--report", tmp_path / "a.xml")
    assert run.exit_code == 2
    assert "cannot be written" in run.stderr
    assert (tmp_path / "a.xml").exists()
    assert "worker-1" in run.stdout


def test_a_report_does_not_overwrite_an_input(tmp_path):
    (source := tmp_path / "events.json").write_text("{}")
    assert analyze(source, "--report", source).exit_code == 2
    assert source.read_text() == "{}"


def test_writing_a_baseline_does_not_pass_the_run_that_writes_it(tmp_path):
    gate = logs(tmp_path, order("high")), "--fail-on", "high"
    assert analyze(*gate, "--write-baseline", tmp_path / "b.json").exit_code == 1
    assert analyze(*gate, "--baseline", tmp_path / "b.json").exit_code == 0
    assert analyze(*gate, "--baseline", tmp_path / "missing.json").exit_code == 2


def test_redaction_covers_the_reasons_and_the_baseline(tmp_path):
    gate = logs(tmp_path, order("high", "10.20.30.40")), "--fail-on", "high"
    baseline = tmp_path / "baseline.json"
    run = analyze(*gate, "--redact", "--format", "junit", "--write-baseline", baseline)
    assert "is in trouble" in run.stderr
    assert "10.20.30.40" not in run.stdout + run.stderr + baseline.read_text()
    assert analyze(*gate, "--baseline", baseline).exit_code == 0


def test_a_closed_pipe_does_not_look_like_a_finding(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", "from analyzer.cli import main; main()", "analyze"]
    arguments = [logs(tmp_path, order("high")), *ONLY_OPTIONS]
    run = subprocess.run([*command, *arguments], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (run.returncode, run.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("words", "typed", "expected"),
    [
        ([], "fl", ["fleet"]),
        (["analyze", "--fail-on"], "", list(SEVERITIES)),
        (["analyze", "--require"], "deadlock,http-s", ["deadlock,http-stall"]),
    ],
)
def test_completion(words, typed, expected):
    completer = ShellComplete(main, {}, "whystuck", "_WHYSTUCK_COMPLETE")
    assert [each.value for each in completer.get_completions(words, typed)] == expected
