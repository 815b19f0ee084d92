"""What is measured, and the target for each."""

import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from tools.bench.measuring import Bench, verdict

GB = 1e9
_LOAD_ALL_YAML = """
import pathlib, sys, yaml
for path in pathlib.Path(sys.argv[1]).rglob("*.yaml"):
    try:
        list(yaml.load_all(path.read_bytes(), yaml.CSafeLoader))
    except (yaml.YAMLError, ValueError):
        pass
"""


def logs(bench: Bench) -> None:
    folder, _ = bench.input("logs", GB)
    literals = bench.input("literals", 0)[0] / "literals.txt"
    ours, result = bench.whystuck("1 GB of logs", folder)
    verdict("CPU time over wall time", ours.cpu / ours.wall, "over 1", ours.cpu > ours.wall)
    if ripgrep := bench.peer("rg", ["-c", "-F", "--no-ignore", "-f", literals, folder]):
        counts = [int(line.rpartition(":")[2]) for line in ripgrep.output.read_text().splitlines()]
        share = 100 * sum(counts) / result["counts"]["log_lines"]
        verdict("percent of lines that match", share, "5 to 7", 5 <= share <= 7)
        verdict(
            "times ripgrep's CPU", ours.cpu / ripgrep.cpu, "8 at most", ours.cpu <= 8 * ripgrep.cpu
        )
    pattern = "|".join(
        re.sub(r"([^\w ])", r"\\\1", text) for text in literals.read_text().splitlines()
    )
    if lnav := bench.peer("lnav", ["-n", "-r", "-c", f":filter-in {pattern}", folder], once=True):
        verdict(
            "times faster than lnav", lnav.cpu / ours.cpu, "5 at least", lnav.cpu >= 5 * ours.cpu
        )


def goroutines(bench: Bench) -> None:
    folder, truth = bench.input("goroutines", 1e6)
    ours, result = bench.whystuck("1M goroutines", folder)
    _expect("goroutines", result["counts"]["goroutines"], truth["goroutines"])
    _expect("holder", _facts(result, "throttled-lock").get("holder"), 1)
    arguments: list[str | Path] = ["-rebase=false", "-parse=false", folder / "goroutines.txt"]
    if peer := bench.peer("panicparse", arguments, once=True):
        verdict(
            "times faster than panicparse",
            peer.cpu / ours.cpu,
            "8 at least",
            peer.cpu >= 8 * ours.cpu,
        )
        smaller = peer.megabytes / ours.megabytes
        verdict("times less memory", smaller, "10 at least", smaller >= 10)


def bundle(bench: Bench, path: Path) -> None:
    ours, _ = bench.whystuck(path.name, path)
    if path.is_dir():
        peer = bench.run(
            "PyYAML's C loader, YAML files only", [sys.executable, "-c", _LOAD_ALL_YAML, path]
        )
        verdict(
            "times faster than PyYAML", peer.cpu / ours.cpu, "2 at least", peer.cpu >= 2 * ours.cpu
        )


def scale(bench: Bench) -> None:
    for packed in (False, True):
        costs = []
        for size in (1, 10):
            folder, _ = bench.input("logs", size * GB)
            label = f"{size} GB as {'.tar.gz' if packed else 'a folder'}"
            costs.append(
                bench.whystuck(label, _packed(folder) if packed else folder, once=size > 1)[0]
            )
        small, large = costs
        verdict("peak MB", large.megabytes, "under 700", large.megabytes < 700)
        growth, slowing = large.megabytes / small.megabytes, large.cpu / small.cpu
        verdict("times the memory of 1 GB", growth, "1.5 at most", growth <= 1.5)
        verdict("times the CPU of 1 GB", slowing, "11 at most", slowing <= 11)


def sick(bench: Bench) -> None:
    for kind, size, label in (
        ("sick_logs", 2 * GB, "2 GB, 90% matching"),
        ("waiters", 1e5, "100,000 waiters on 1,000 locks"),
        ("events", 5e5, "500,000 events"),
    ):
        quarter, _ = bench.whystuck(
            "a quarter of the next", bench.input(kind, size / 4)[0], once=True
        )
        folder, truth = bench.input(kind, size)
        whole, result = bench.whystuck(label, folder, once=True)
        verdict(
            "times the CPU of a quarter",
            whole.cpu / quarter.cpu,
            "about 4 at most",
            whole.cpu <= 4.6 * quarter.cpu,
        )
        verdict("peak MB", whole.megabytes, "under 1,500", whole.megabytes < 1500)
        seen = result["counts"] | {
            "waiters": _facts(result, "throttled-lock").get("waiters"),
            "throttled": _facts(result, "client-throttling").get("waits"),
            "seconds": _facts(result, "http-stall").get("duration_seconds"),
        }
        for name, wanted in truth.items():
            # The first timeout is logged some seconds after the stall began.
            _expect(name, seen[name], wanted, slack=30 if name == "seconds" else 0)


def start(bench: Bench) -> None:
    program = Path(sys.executable).with_name("whystuck")
    bench.run("whystuck --help", [program, "--help"])
    command = [sys.executable, "-X", "importtime", str(program), "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    heavy = len(re.findall(r"\| +(?:polars|matplotlib)\n", imports))
    verdict("imports of Polars and matplotlib", heavy, "none", heavy == 0)


def _packed(folder: Path) -> Path:
    archive = folder.with_name(f"{folder.name}.tar.gz")
    if not archive.exists():
        draft = archive.with_suffix(".part")
        subprocess.run(
            ["tar", "-C", folder.parent, "-I", "gzip -1", "-cf", draft, folder.name], check=True
        )
        draft.rename(archive)
    return archive


def _facts(result: dict[str, Any], rule: str) -> dict[str, Any]:
    return next((each["facts"] for each in result["findings"] if each["rule"] == rule), {})


def _expect(name: str, seen: float | None, wanted: float, slack: float = 0) -> None:
    is_right = seen is not None and abs(seen - wanted) <= slack
    print(f"  -> {name}: {seen} (generated: {wanted}) {'right' if is_right else 'WRONG'}")
    if not is_right:
        raise SystemExit("a fast wrong answer is no result")
