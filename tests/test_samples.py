import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from support import SAMPLES

import analyzer

FOLDERS = sorted(path.name for path in SAMPLES.iterdir() if path.is_dir())
FAILURES = [
    "etcd-member-hang",
    "http-stall",
    "revision-storm",
    "serialized-drain",
    "throttled-lock",
]


@cache
def sample(name):
    return analyzer.load(SAMPLES / name)


@pytest.mark.parametrize("name", FAILURES)
def test_each_sample_shows_its_failure_with_a_fix(name):
    finding = next(each for each in sample(name).findings if each.rule == name)
    assert finding.is_alarm
    assert finding.advice.fixes or name == "etcd-member-hang"  # A proxy held its connection.
    assert finding.title in " ".join(sample(name).render().split())


def test_the_healthy_sample_is_checked_and_clear():
    case = sample("healthy")
    assert not case.findings
    assert {each.rule for each in case.checks if each.status == "clear"} >= set(FAILURES)


@pytest.mark.parametrize("name", FAILURES)
def test_every_citation_opens_on_its_text(name):
    citations = [item for finding in sample(name).findings for item in finding.citations]
    assert citations
    for item in citations:
        line = Path(item.path).read_text().split("\n")[item.line - 1]
        if item.text:
            assert item.text in line
        elif item.path.endswith(".yaml"):
            assert "apiVersion" in line
        else:  # The start or end of a stretch of logging.
            assert f"{item.time:%H:%M:%S}" in line
        assert analyzer.show(item.path, item.line, context=0)["text"].item() == line


@pytest.mark.parametrize("name", FOLDERS)
def test_the_screen_fits_a_terminal(name):
    answer, _, _footnotes = sample(name).render().partition("\nOpen a citation")
    lines = answer.splitlines()
    commands = [
        a.command
        for f in sample(name).findings
        for a in (*f.advice.now, *f.advice.confirm)
        if a.command
    ]
    commands += [each.collect for each in sample(name).checks if each.collect]
    assert [line for line in lines if len(line) > 100 and not line.endswith(tuple(commands))] == []
    assert len(lines) <= 30
    assert "\x1b" not in "".join(lines)


def test_the_samples_are_small_and_their_origins_are_stated():
    assert sum(path.stat().st_size for path in SAMPLES.rglob("*")) < 2_000_000
    assert [
        name for name in FOLDERS if f"`{name}`" not in (SAMPLES / "README.md").read_text()
    ] == []


def test_output_does_not_depend_on_zone_locale_threads_or_argument_order():
    def run(paths, **environment):
        command = [
            Path(sys.executable).with_name("whystuck"),
            "analyze",
            *paths,
            "--format",
            "json",
        ]
        return subprocess.check_output(command, cwd=SAMPLES, env=os.environ | environment)

    first = run(FOLDERS, TZ="UTC", POLARS_MAX_THREADS="1", PYTHONHASHSEED="1")
    assert first == run(
        FOLDERS[::-1], TZ="Asia/Kolkata", LC_ALL="C", POLARS_MAX_THREADS="7", PYTHONHASHSEED="2"
    )
