"""`whystuck rules`, `explain` and `show`, which need no analysis."""

import gzip
import json

from commands import run
from support import write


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


def test_explain_fits_the_screen(monkeypatch):
    monkeypatch.setattr("analyzer.cli.output.screen_width", lambda: 80)
    lines = run("explain", "http-stall").stdout.splitlines()
    assert [line for line in lines if len(line) > 80 and not line.endswith("`")] == []
    assert lines[-1].startswith("  On OpenShift: `oc ")
