"""Run what docs/ci.md tells people to copy."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import ROOT, SAMPLES

import analyzer

MANUAL = (ROOT / "docs" / "ci.md").read_text()
SCRIPTS = {
    "GitHub Actions": (lambda job: job["steps"][1]["run"], ["whystuck.html", "summary"]),
    "GitLab": (lambda job: "\n".join(job["whystuck"]["script"]), ["whystuck.xml", "whystuck.html"]),
    "Prow": (
        lambda job: job["presubmits"]["example/operator"][0]["spec"]["containers"][0]["args"][0],
        ["artifacts/junit_whystuck.xml"],
    ),
}


def block(heading, language):
    return re.search(rf"(?s)# {heading}\n.*?```{language}\n(.*?)```", MANUAL)[1]


@pytest.fixture
def job(tmp_path, monkeypatch):
    """A working folder whose logs/ show a stall."""
    shutil.copytree(SAMPLES / "http-stall", tmp_path / "logs")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def bash(script):
    if not shutil.which("bash"):
        pytest.skip("the recipes need bash")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {"PATH": path, "GITHUB_STEP_SUMMARY": "summary", "ARTIFACTS": "artifacts"}
    command = ["bash", "-c", f"pip() {{ :; }}; make() {{ :; }}\n{script}"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, check=False)


@pytest.mark.parametrize("system", SCRIPTS)
def test_a_recipe_fails_on_a_stall_and_leaves_its_reports(job, system):
    script_of, reports = SCRIPTS[system]
    run = bash(script_of(yaml.safe_load(block(system, "yaml"))))
    assert run.returncode == 1, run.stderr
    for report in reports:
        assert "dead connection" in (job / report).read_text()


def test_the_baseline_commands_pass(job):
    run = bash("set -e\n" + block("Baselines", "sh"))
    assert run.returncode == 0, run.stderr


def test_the_example_files_work(job):
    (job / "baseline.json").write_text(block("Baselines", "json").replace("2030", "2999"))
    (job / "gate.toml").write_text(block("Configuration", "toml"))
    case = analyzer.load("logs", baseline="baseline.json", config="gate.toml")
    assert [each.rule for each in case.findings if each.baselined] == ["http-stall"]


def test_the_pytest_recipe_fails_on_a_stall_and_passes_on_health(job):
    exec(block("pytest", "python"), recipe := {})
    with pytest.raises(AssertionError, match="dead connection"):
        recipe["test_nothing_was_stuck"]()
    shutil.rmtree("logs")
    shutil.copytree(SAMPLES / "healthy", "logs")
    recipe["test_nothing_was_stuck"]()
