"""Run a command and take its CPU time, wall time and peak memory from the kernel."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float
    output: Path


@dataclass(frozen=True)
class Bench:
    work: Path
    seed: int
    scale: float
    repeats: int

    def input(self, kind: str, size: float) -> tuple[Path, dict[str, int]]:
        """A generated folder and what is true of it. It is kept for later runs."""
        scaled = int(size * self.scale)
        folder = self.work / f"{kind}-{scaled}-{self.seed}"
        record = self.work / f"{folder.name}.json"
        if not record.exists() or kind == "literals":
            command = [
                sys.executable,
                "-m",
                "tools.bench.generate",
                kind,
                str(folder),
                str(scaled),
                str(self.seed),
            ]
            record.write_bytes(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return folder, json.loads(record.read_text())

    def whystuck(
        self, label: str, path: Path, *, once: bool = False
    ) -> tuple[Cost, dict[str, Any]]:
        program = Path(sys.executable).with_name("whystuck")
        cost = self.run(
            f"whystuck, {label}", [program, "analyze", path, "--format", "json"], once=once
        )
        return cost, json.loads(cost.output.read_text())

    def peer(
        self, program: str, arguments: Sequence[str | Path], *, once: bool = False
    ) -> Cost | None:
        if not shutil.which(program):
            print(f"  {program}: not on PATH, so not measured")
            return None
        return self.run(program, [program, *arguments], once=once)

    def run(self, label: str, command: Sequence[str | Path], *, once: bool = False) -> Cost:
        runs = [self._measure(command) for _ in range(1 if once else self.repeats)]
        best = min(runs, key=lambda each: each.cpu)
        print(
            f"  {label:44}{best.cpu:8.2f} s CPU{best.wall:8.2f} s wall{best.megabytes:7.0f} MB",
            flush=True,
        )
        return best

    def _measure(self, command: Sequence[str | Path]) -> Cost:
        output = self.work / "output"
        # lnav keeps state in the home folder.
        with output.open("wb") as sink, tempfile.TemporaryDirectory() as home:
            began = time.perf_counter()
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=sink, env=os.environ | {"HOME": home}
            )
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{command[0]} exited with {process.returncode}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(usage.ru_utime + usage.ru_stime, wall, peak_bytes / 1e6, output)


def verdict(what: str, value: float, target: str, met: bool) -> None:
    print(f"  -> {what}: {value:,.2f} (target: {target}) {'met' if met else 'MISSED'}", flush=True)
