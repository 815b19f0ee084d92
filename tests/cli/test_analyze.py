"""`whystuck analyze`: its input, and what it shows."""

import gzip
import json
import subprocess
import sys

from commands import DRAIN, run
from support import klog, write

import analyzer

CLOSED = (
    'Get "https://api.example.test/api/v1/pods": '
    "write tcp 192.0.2.1:40100->192.0.2.2:6443: use of closed network connection"
)


def test_standard_input_may_be_compressed():
    paste = gzip.compress((DRAIN / "terminal.txt").read_bytes())
    findings = json.loads(run("analyze", "-", "--format", "json", input=paste).stdout)["findings"]
    assert "serialized-drain" in [each["rule"] for each in findings]
    assert findings[0]["evidence"][0]["path"] == "-"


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


def test_analyze_imports_nothing_that_only_another_command_or_format_needs():
    script = f"import atexit, sys; from analyzer.cli import main; atexit.register(lambda: print(*sys.modules)); main(['analyze', {str(DRAIN)!r}])"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    modules = set(output.splitlines()[-1].split())
    own = (
        "cli.collect collect fleet redaction render.html render.markdown engine.why signals.stacks"
    )
    assert "analyzer.render.text.result" in modules
    assert not modules & {"jinja2", "matplotlib", "rich", *(f"analyzer.{x}" for x in own.split())}
