import subprocess
import sys
import time

import pytest


class Ledger:
    """Which process analysed which case, as the scripted rule notes it."""

    def __init__(self, path):
        self._path = path

    def runs(self):
        lines = self._path.read_text().splitlines() if self._path.exists() else []
        return [(name, int(parent), int(pid)) for name, parent, pid in map(str.split, lines)]

    def cases(self):
        return sorted(name for name, _, _ in self.runs())


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("SCRIPTED_LEDGER", str(tmp_path / "ledger"))
    monkeypatch.chdir(tmp_path)
    return Ledger(tmp_path / "ledger")


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 180  # Only so that a fault fails the test, and does not hang.
        while not (value := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return value

    return wait


@pytest.fixture
def python(ledger):
    """Start Python processes, which are killed when the test ends."""
    started = []

    def start(*arguments, **options):
        started.append(subprocess.Popen([sys.executable, *map(str, arguments)], **options))
        return started[-1]

    yield start
    for process in reversed(started):
        with process:
            process.kill()
