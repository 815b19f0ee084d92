import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import polars as pl
import psutil
import pytest
from gating import FORMATS, ONLY, ONLY_OPTIONS, PACK, chatter, order, whystuck
from polars.testing import assert_frame_equal
from support import SAMPLES, at, klog, write

import analyzer
from analyzer import UsageError
from analyzer.fleet import executors
from analyzer.fleet.records import CASES, FINDINGS

WHYSTUCK = "-c", "from analyzer.cli import main; main()"


def cases(**orders):
    """A folder for each keyword, in the working folder."""
    for name, own in orders.items():
        write(Path(name), {"app.log": [*chatter(), *own]})
    return list(orders)


def scan(*paths, **options):
    return analyzer.scan(*paths, **{"out": "out", "jobs": 1} | ONLY | options)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_each_case_gives_what_it_gives_alone(tmp_path):
    paths = [SAMPLES / "healthy", SAMPLES / "http-stall"]
    fleet = analyzer.scan(*paths, out=tmp_path, jobs=2)
    alone = analyzer.load(paths[1]).findings
    assert fleet.findings.select("case", "fingerprint", "start", "path").rows() == [
        (str(paths[1]), each.fingerprint, each.start, each.citations[0].path) for each in alone
    ]
    assert json.loads(fleet.findings["facts"][0]) == alone[0].facts
    assert fleet.cases["platform"].to_list() == ["aws", None]
    assert_frame_equal(pl.read_parquet(tmp_path / "cases.parquet"), fleet.cases)
    assert_frame_equal(pl.read_parquet(tmp_path / "findings.parquet"), fleet.findings)


def test_bad_cases_are_listed_and_the_rest_go_on(ledger):
    paths = cases(a=[order("die")], b=[order("high")], c=[order("crash")], d=[order("idle")])
    write(Path("junk"), {"notes.txt": "Nothing to see here.\n"})
    arguments = "fleet", *paths, "junk", "missing", "--out", "out", "-j", 1, *ONLY_OPTIONS
    run = whystuck(*arguments, "--format", "json")
    document = json.loads(run.stdout)
    assert run.exit_code == 2
    assert document["counts"] == {"cases": 6, "analysed": 3, "failed": 3, "with_alarms": 1}
    errors = {each["case"]: each["error"] for each in document["errors"]}
    assert "died of signal 9" in errors["a"]
    assert "rule scripted failed: ZeroDivisionError" in errors["c"]
    assert errors["junk"] == "nothing to analyse in junk (1 file read)."
    assert errors["missing"] == "missing: no such file or folder"
    assert "6 of 6 cases done" in run.stderr
    assert pl.read_parquet("out/findings.parquet").select("case", "path", "start").rows() == [
        ("b", "b/app.log", at(0))
    ]
    assert all(is_gone(pid) for _, _, pid in ledger.runs())

    assert whystuck("fleet", "b", "junk", "--out", "out", *ONLY_OPTIONS).exit_code == 0
    assert whystuck("fleet", "junk", "--out", "out", *ONLY_OPTIONS).exit_code == 3
    assert scan("b", "c").unfinished == ["c"]
    assert ledger.cases() == ["a", "a", "b", "c", "c", "d"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_scan_leaves_no_process_and_resumes(ledger, python, eventually, stop):
    (hold := Path("hold").absolute()).touch()
    paths = cases(a=[order("high")], b=[order("wait", hold), order("low")], c=[order("high")])
    # A shell may have started the tests with SIGINT ignored.
    prelude = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    arguments = "fleet", *paths, "--out", "out", "-j", 1, *ONLY_OPTIONS
    first = python("-c", prelude + WHYSTUCK[1], *arguments, stderr=subprocess.PIPE)
    eventually(lambda: "b" in ledger.cases() and list(Path("out").glob("cases/*/*.json")))
    first.send_signal(stop)
    assert b"Traceback" not in first.communicate(timeout=180)[1]
    assert first.returncode == (130 if stop == signal.SIGINT else -stop)
    eventually(lambda: all(is_gone(pid) for _, _, pid in ledger.runs()))
    assert not list(Path("out").glob("*.parquet"))

    hold.unlink()
    notices, steps = [], []
    fleet = scan(*paths, notice=notices.append, progress=lambda *step: steps.append(step))
    assert ledger.cases() == ["a", "b", "b", "c"]
    assert (notices, steps) == (["resuming: 1 of 3 cases are done"], [(2, 3), (3, 3)])
    assert fleet.findings["case"].to_list() == paths


def test_a_changed_case_or_damaged_record_is_redone_alone(ledger):
    paths = cases(a=[order("high")], b=[order("idle")], c=[order("idle")])
    scan(*paths)
    cases(b=[order("idle"), order("high")])
    record = next(x for x in Path("out").glob("cases/*/*") if b'"case":"c"' in x.read_bytes())
    record.write_bytes(record.read_bytes()[:50])
    assert scan(*paths, "a/", "out").findings["case"].to_list() == ["a", "b"]
    assert ledger.cases() == ["a", "b", "b", "c", "c"]


def test_an_edit_that_keeps_the_size_and_the_time_is_noticed(ledger):
    scan(*cases(a=[order("high", "worker-1")]))
    before = (log := Path("a/app.log")).stat()
    cases(a=[order("high", "worker-2")])
    os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert log.stat().st_size == before.st_size
    assert scan("a").findings["name"].to_list() == ["worker-2"]


def test_changed_options_are_noticed_and_the_old_results_kept(ledger):
    cases(a=[order("low")])
    pack, notices = shutil.copytree(PACK, Path("pack")), []
    options = {"config": "gate.toml", "rule_packs": [pack], "notice": notices.append}
    for severity in ("high", "critical", "high"):
        Path("gate.toml").write_text(f'version = 1\nseverities.scripted = "{severity}"')
        assert scan("a", **options).findings["severity"].to_list() == [severity]
    assert ledger.cases() == ["a", "a"]
    assert notices[0] == "changed since the last scan into this folder: severities"
    with (pack / "scripted.toml").open("a") as sheet:
        sheet.write('risk = "None."\n')
    scan("a", **options)
    assert notices[-1].endswith(": rule_packs")
    assert ledger.cases() == ["a", "a", "a"]


def test_a_year_that_was_made_up_is_not_a_date(ledger):
    write(
        Path("a"), {"app.log": [klog(n, "SCRIPTED high sure=probable about=x") for n in range(3)]}
    )
    assert scan("a").summary.select("alarms", "first_seen").rows() == [(1, None)]


def test_the_working_folder_is_not_imported(ledger):
    Path("msgspec.py").write_text("raise SystemExit(7)")
    assert scan(*cases(a=[order("high")])).unfinished == []


@pytest.mark.parametrize(
    ("paths", "options", "message"),
    [
        (["a"], {"rules": ["http-stal"]}, "did you mean http-stall"),
        (["a"], {"out": "a/out"}, "written into the case a"),
        (["a"], {"out": "a"}, "written into the case a"),
        (["a", "cases"], {"out": "."}, "written into the case cases"),
        (["a"], {"scheduler": "tcp://127.0.0.1:1"}, "not for a Dask cluster"),
        (["-"], {}, "not a case"),
        ([], {}, "no case was given"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(ledger, paths, options, message):
    cases(a=[order("high")])
    with pytest.raises(UsageError, match=message):
        scan(*paths, **options)
    assert not list(Path().rglob("out"))


def test_results_of_a_newer_version_are_refused(ledger):
    write(Path("out"), {"fleet.json": '{"version": 2}'})
    with pytest.raises(UsageError, match=r"version 2.*upgrade whystuck"):
        scan(*cases(a=[]))
    assert Path("out/fleet.json").read_text() == '{"version": 2}'


def test_results_of_version_1_are_still_opened(ledger):
    frozen = shutil.copytree(FORMATS / "fleet-v1", Path("out"))
    for table in (CASES, FINDINGS):
        file = frozen / f"{table.name}.parquet"
        assert pl.read_parquet_metadata(file)["whystuck.version"] == "1"
        assert pl.read_parquet_schema(file).items() <= table.schema.items()
    notices = []
    scan(*cases(a=[order("high")]), notice=notices.append)
    assert "rules" in notices[0]


def test_a_scheduler_that_is_not_there_is_a_clear_error(ledger, monkeypatch):
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held, but not listening.
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(UsageError, match="no Dask scheduler answers"):
            scan(*cases(a=[]), scheduler=address, jobs=None)
