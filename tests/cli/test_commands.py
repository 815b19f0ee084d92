import csv
import gzip
import io
import json
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from support import DATA, SAMPLES, klog, write

import analyzer
from analyzer.cli import main

HANG, DRAIN, HEALTHY = (
    SAMPLES / "etcd-member-hang",
    SAMPLES / "serialized-drain",
    SAMPLES / "healthy",
)
CLOSED = (
    'Get "https://api.example.test/api/v1/pods": '
    "write tcp 192.0.2.1:40100->192.0.2.2:6443: use of closed network connection"
)


def run(*words, code=0, **options):
    result = CliRunner().invoke(main, list(map(str, words)), **options)
    assert result.exit_code == code, result.output
    return result


def test_standard_input_may_be_compressed():
    paste = gzip.compress((DRAIN / "terminal.txt").read_bytes())
    findings = json.loads(run("analyze", "-", "--format", "json", input=paste).stdout)["findings"]
    assert "serialized-drain" in [each["rule"] for each in findings]
    assert findings[0]["evidence"][0]["path"] == "-"


def test_a_missing_path_exits_2_and_unknown_input_exits_3(tmp_path):
    assert "no such file" in run("analyze", tmp_path / "absent", code=2).stderr
    assert "goroutine dumps" in run("analyze", write(tmp_path, {"a": "Hello.\n"}), code=3).stderr


def test_an_internal_error_exits_2_without_a_traceback(monkeypatch):
    monkeypatch.delenv("WHYSTUCK_DEBUG", raising=False)
    monkeypatch.setattr("analyzer.loading.read_case", lambda *_, **__: 1 / 0)
    assert "internal error: ZeroDivisionError" in run("analyze", HANG, code=2).stderr


@pytest.mark.parametrize(
    "words",
    [
        ["analyze", "--all"],
        ["analyze", "--format", "json"],
        ["timeline", "--all"],
        ["query", "select * from logs"],
        ["query", "select * from logs", "--format", "csv"],
        ["query", "select * from logs", "--format", "json"],
    ],
)
def test_control_characters_never_reach_the_terminal(tmp_path, words):
    hostile = "\x1bP\x9b2J\x07\u202e"
    write(
        tmp_path,
        {f"{hostile}.log": [klog(0, f"a{hostile}b"), *(klog(n, "filler") for n in range(9))]},
    )
    result = run(*words, tmp_path)
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()


def test_a_long_run_shows_progress_on_a_terminal_only():
    script = f"from analyzer.cli import main, output; output._QUIET_SECONDS = 0; main(['analyze', {str(DRAIN)!r}])"
    screen, terminal = pty.openpty()
    result = subprocess.run(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    os.close(terminal)

    assert b"Reading" in os.read(screen, 4096)
    assert b"Reading" not in result.stdout
    assert run("analyze", DRAIN).stderr == ""


def test_show_marks_the_cited_line(tmp_path):
    write(tmp_path, {"a:b.log.gz": gzip.compress(b"one\ntwo\nthree\nfour\n")})
    assert (
        run("show", f"{tmp_path}/a:b.log.gz:2", "-C", 1).stdout
        == "  1  one\n> 2  two\n  3  three\n"
    )
    assert "it has 4 lines" in run("show", f"{tmp_path}/a:b.log.gz:9", code=2).stderr
    assert "a path and a line" in run("show", "a.log", code=2).stderr


def test_rules_and_explain():
    listing = json.loads(run("rules", "--format", "json").stdout)
    assert listing["rules"][0].keys() == {"id", "area", "summary"}
    assert all(each["id"] in run("rules").stdout for each in listing["rules"][:3])
    assert "RHSA-2022:5069" in run("explain", "serialized-drain").stdout
    assert "did you mean deadlock" in run("explain", "deadlok", code=2).stderr


def test_timeline_shows_coverage_and_filters():
    text = run("timeline", HANG, "--source", "election", "--source", "coverage").stdout
    assert "Sources cover" in text
    assert "etcd elected etcd-1 in term 3" in text
    assert "finding" not in text
    entries = json.loads(run("timeline", HANG, "--node", "etcd-0", "--format", "json").stdout)[
        "entries"
    ]
    assert {each["node"] for each in entries} == {"etcd-0"}
    assert entries[0].keys() == {
        "time",
        "end",
        "source",
        "node",
        "summary",
        "warning",
        "path",
        "line",
        *("kind", "namespace", "name", "reason", "message", "count"),
    }
    assert "unknown source" in run("timeline", HANG, "--source", "evnt", code=2).stderr


def test_a_year_that_is_unknown_is_not_shown(tmp_path):
    lines = [
        f"E{time}.000000 1 a.go:1] {CLOSED}"
        for time in ("1231 23:58:00", "1231 23:59:00", "0101 00:01:00")
    ]
    write(tmp_path, {"a.log": lines})
    [finding] = analyzer.load(tmp_path).findings

    assert "Dec 31 23:58:00 to Jan 01 00:01:00 UTC" in run("analyze", tmp_path).stdout
    assert "\nDec 31 (UTC)\n" in run("timeline", tmp_path).stdout
    assert "Dec 31 to Jan 01, UTC" in [axes.get_xlabel() for axes in finding.plot().axes]


def test_a_fix_outside_the_cluster_is_shown_by_what_to_do(tmp_path):
    lines = [klog(at, f"{CLOSED}") for at in (0, 60, 120)]
    write(tmp_path, {"a.log": lines})
    assert "Build the program with client-go 0.18.18" in run("analyze", tmp_path).stdout


def test_query_in_every_format(tmp_path):
    sql = "select phase, count(*) as n from machines group by 1 order by 2, 1"
    expected = [("Deleting", 3), ("Running", 6), (None, 9)]

    assert run("query", sql, DRAIN).stdout == "phase     n\nDeleting  3\nRunning   6\n          9\n"
    assert (
        run("query", sql, DRAIN, "--format", "csv").stdout == "phase,n\nDeleting,3\nRunning,6\n,9\n"
    )
    assert [
        tuple(row.values())
        for row in json.loads(run("query", sql, DRAIN, "--format", "json").stdout)
    ] == expected
    assert json.loads(run("query", "select * from pods", DRAIN, "--format", "json").stdout) == []
    run("query", sql, DRAIN, "-o", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == expected


def test_csv_cells_are_not_formulas_and_numbers_stay_numbers(tmp_path):
    write(tmp_path, {"a.log": [klog(0, text) for text in ("=cmd()", "@x", " +1", "-2+3", "plain")]})
    output = run(
        "query", 'select message as "=a", -line as n from logs', tmp_path, "--format", "csv"
    ).stdout
    assert list(csv.reader(io.StringIO(output))) == [
        ["'=a", "n"],
        ["'=cmd()", "-1"],
        ["'@x", "-2"],
        ["' +1", "-3"],
        ["'-2+3", "-4"],
        ["plain", "-5"],
    ]


@pytest.mark.parametrize(
    ("sql", "help"),
    [
        ("select reson from events", "Did you mean reason?"),
        ("select * from evnts", "Did you mean events?"),
        ("selec 1", "--tables"),
        ("select cast(name as int) from machines", "the query failed"),
    ],
)
def test_a_wrong_query_gets_help(sql, help):
    assert help in run("query", sql, DRAIN, code=2).stderr


def test_query_lists_the_tables():
    assert "stack_frames" in run("query", "--tables").stdout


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


def test_ctrl_c_ends_a_wait_for_standard_input(tmp_path):
    with subprocess.Popen(
        [Path(sys.executable).with_name("whystuck"), "analyze", "-"],
        stdin=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        process.stdin.write(b"x" * 300_000)  # More than a pipe holds, so it is reading by now.
        process.stdin.flush()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert not list(tmp_path.iterdir())


def test_a_query_never_overwrites_its_input(tmp_path):
    log = write(tmp_path, {"log.json": [klog(0, "started")]}) / "log.json"
    assert "overwrite" in run("query", "select * from logs", log, "-o", log, code=2).stderr
    assert "started" in log.read_text()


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


def test_explain_fits_the_screen(monkeypatch):
    monkeypatch.setattr("analyzer.cli.output.screen_width", lambda: 80)
    lines = run("explain", "http-stall").stdout.splitlines()
    assert [line for line in lines if len(line) > 80 and not line.endswith("`")] == []


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("query 'select * from logs' {0} --format json | true", 0, ""),
        ("analyze {0} --config absent.toml 2>&1 | true", 2, ""),
        ("analyze {0} --fail-on high >&-", 1, "is high"),
        ("analyze - <&-", 2, "standard input is closed"),
        ("analyze {0} --write-baseline ''", 2, "not the name of a file"),
    ],
)
def test_a_closed_stream_changes_no_exit_code(command, code, said):
    words = f"{Path(sys.executable).with_name('whystuck')} {command.format(HANG)}"
    ended = subprocess.run(["bash", "-o", "pipefail", "-c", words], capture_output=True, text=True)
    assert ended.returncode == code
    assert said in ended.stderr if said else ended.stderr == ""
