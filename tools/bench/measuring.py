"""Run commands, and take their CPU time, wall time and peak memory from the kernel."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WHYSTUCK = Path(sys.executable).with_name("whystuck")
_LONG_RUN_SECONDS = 30

Truth = dict[str, int]
"""Figures that a right analysis of an input must report."""


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float


@dataclass(frozen=True)
class Bench:
    """The options of one benchmark run."""

    work: Path
    scale: float
    repeats: int
    against: str | None
    bundle: Path | None
    dump: Path

    def input(
        self, write: Callable[..., Truth], size: float, *models: Path | None
    ) -> tuple[Path, Truth]:
        """Return a folder that `write` has filled, now or in an earlier run, and its truth."""
        scaled = int(size * self.scale)
        names = [write.__name__, str(scaled), *(each.resolve().name for each in models if each)]
        folder = self.work / "-".join(names)
        record = self.work / f"{folder.name}.json"
        if not record.exists():
            folder.mkdir(exist_ok=True)
            record.write_text(json.dumps(write(folder, scaled, *models)))
        return folder, json.loads(record.read_text())

    def analyze(self, path: Path, label: str) -> tuple[Cost, dict[str, Any]]:
        """Measure this whystuck, and the one named by `--against`. Return this one's result."""
        arguments: list[str | Path] = ["analyze", path, "--format", "json"]
        cost = self.run(f"whystuck, {label}", [WHYSTUCK, *arguments])
        result = json.loads(self._output.read_text())
        if self.against:
            self.compare("the other whystuck", [*shlex.split(self.against), *arguments], cost)
        return cost, result

    def compare(self, label: str, command: Sequence[str | Path], ours: Cost) -> None:
        """Measure another tool, and print how whystuck compares with it."""
        if not shutil.which(command[0]):
            print(f"  {label}: {command[0]} was not found, so it was not measured")
            return
        ratio = ours.cpu / self.run(label, command).cpu
        times = f"{ratio:.2f} times slower" if ratio >= 1 else f"{1 / ratio:.2f} times faster"
        print(f"  -> whystuck is {times} than {label}", flush=True)

    def run(self, label: str, command: Sequence[str | Path]) -> Cost:
        """Measure a command, and print the run that took the least CPU time."""
        runs = [self._measure(command)]
        while len(runs) < self.repeats and runs[0].cpu < _LONG_RUN_SECONDS:
            runs.append(self._measure(command))
        best = min(runs, key=lambda each: each.cpu)
        print(
            f"  {label:52}{best.cpu:8.2f} s CPU{best.wall:8.2f} s wall{best.megabytes:7.0f} MB",
            flush=True,
        )
        return best

    @property
    def _output(self) -> Path:
        return self.work / "output"

    def _measure(self, command: Sequence[str | Path]) -> Cost:
        with self._output.open("wb") as sink:
            began = time.perf_counter()
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sink)
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{command[0]} exited with {process.returncode}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(usage.ru_utime + usage.ru_stime, wall, peak_bytes / 1e6)
