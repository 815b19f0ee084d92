"""Helpers that all tests share."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import analyzer

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_dumps"
DATA = ROOT / "tests" / "data"
START = datetime(2024, 3, 5, 10, 0, tzinfo=UTC)


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(f"{line}\n" for line in content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def load(folder, files, **options):
    """Write `files` (name to bytes, text or a list of lines) and analyse them as one case."""
    return analyzer.load(write(folder, files), **options)


def found(case, rule):
    assert check(case, rule).status != "error", check(case, rule).reason
    return [finding for finding in case.findings if finding.rule == rule]


def alarms(case, rule):
    return [finding for finding in found(case, rule) if finding.is_alarm]


def check(case, rule):
    return next(each for each in case.checks if each.rule == rule)


def at(seconds):
    return START + timedelta(seconds=seconds)


def iso(seconds):
    return at(seconds).strftime("%Y-%m-%dT%H:%M:%SZ")


def klog(seconds, message, level="I", source="main.go:1", pid=1):
    return f"{level}{at(seconds):%m%d %H:%M:%S.%f} {pid:7} {source}] {message}"


def journal(seconds, message, host="worker-1", tag="kubelet", pid=900):
    return f"{at(seconds):%b %d %H:%M:%S.%f} {host} {tag}[{pid}]: {message}"


def pod_log(seconds, message):
    return f"{at(seconds):%Y-%m-%dT%H:%M:%S.%f}000Z {message}"
