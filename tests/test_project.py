"""Conventions that every rule, page and package keeps."""

import re
import shutil
import subprocess
import sys

import polars as pl
import pytest
from gating import whystuck
from support import ROOT, SAMPLES, write

from analyzer.engine.checks import run_rule
from analyzer.engine.registry import Registry
from analyzer.tables import Tables, messages_of
from tools.write_docs import PAGES

ENTRIES = list(Registry())


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.rule.id)
def test_a_rule_is_documented_tested_and_consistent(entry):
    assert (ROOT / f"tests/rules/test_{entry.rule.id.replace('-', '_')}.py").exists()
    assert "Evidence:" in entry.rule.manual
    assert "Look-alikes:" in entry.rule.manual
    assert {each.rule for each in entry.sheet.effects} - {None} <= {
        each.rule.id for each in ENTRIES
    }
    assert [each.because for each in entry.sheet.effects if not each.because.endswith(".")] == []
    for fix in entry.sheet.fixes:
        assert re.search(r"\d+$", fix.id)[0] in fix.url
    for step in (*entry.sheet.now, *entry.sheet.confirm):
        quoted = "".join(
            re.findall(r"'[^']*'|\"[^\"]*\"", f"{step.command} {step.openshift_command}")
        )
        assert not re.search(r"\{[a-z_]+\}", quoted), "a placeholder brings its own quotes"


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.rule.id)
def test_a_rule_runs_no_query_on_empty_tables(entry, monkeypatch):
    """A query has a fixed cost, and most rules have no data in most cases."""
    tables = Tables({}, {each: each.table.frame() for each in messages_of(entry.rule.reads)})
    monkeypatch.setattr(pl.DataFrame, "lazy", lambda _: pytest.fail("it ran a query"))

    check, detections = run_rule(entry, tables, {})

    assert (check.status, detections) == ("not_checked", [])


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_generated_pages_are_current(path):
    assert path.read_text(encoding="utf-8") == PAGES[path](), "run `make docs`"


@pytest.mark.parametrize(
    ("command", "shown"),
    re.findall(r"\$ whystuck ([^\n]+)\n(.*?)```", (ROOT / "README.md").read_text(), re.S),
)
def test_the_readme_shows_real_output(monkeypatch, command, shown):
    """The README leaves out the count of checks, which every new rule changes."""
    monkeypatch.chdir(ROOT)
    screen = whystuck(*command.split()).stdout
    assert [part for part in shown.strip().split("\n\n") if part not in screen] == []


def test_links_between_pages_lead_somewhere():
    pages = [*ROOT.glob("*.md"), SAMPLES / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        page.parent / link
        for page in pages
        for link in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_import_contracts_reject_a_bad_rule(tmp_path):
    for folder in ("analyzer", "rules"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    write(tmp_path, {"rules/go/bad.py": "import analyzer.cli\nfrom . import deadlock\n"})

    script = "from importlinter.cli import lint_imports; exit(lint_imports(no_cache=True))"
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )

    assert run.returncode == 1
    assert "rules.go.bad -> analyzer.cli" in run.stdout
    assert "rules.go.bad -> rules.go.deadlock" in run.stdout


def test_help_imports_neither_polars_nor_matplotlib():
    script = "import sys; from analyzer.cli import main; main(['--help'], standalone_mode=False); print({'polars', 'matplotlib'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")
