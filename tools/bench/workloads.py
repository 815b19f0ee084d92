"""What is measured, and which tool it is compared with."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tools.bench import dump_inputs, log_inputs, object_inputs
from tools.bench.measuring import WHYSTUCK, Bench, Cost, Truth

_GB = 1e9
# What an engineer would search a bundle for by hand. The rules search for many more.
_LITERALS = (
    "took too long",
    "became inactive",
    "lost leader",
    "client-side throttling",
    "Throttling request",
    "timed out",
    "Error updating node status",
    "ailed to update lease",
    "PLEG is not healthy",
    "x509:",
    "goroutine ",
    "RevisionTriggered",
    "drain failed",
    "slow fdatasync",
    "connection lost",
    "Too many requests",
    "leaderelection lost",
    "OOM",
)


def logs(bench: Bench) -> None:
    """Measure 3 GB of the bundle's logs, against ripgrep."""
    folder, truth = bench.input(log_inputs.replayed_logs, 3 * _GB, bench.bundle)
    ours = _analyze(bench, folder, truth, f"{3 * bench.scale:g} GB in {truth['files']:,} files")
    patterns = [f"--regexp={each}" for each in _LITERALS]
    bench.compare("ripgrep", ["rg", "-cF", "--no-ignore", *patterns, folder], ours)


def memory(bench: Bench) -> None:
    """Measure 1 GB and 10 GB of the bundle's logs, and 1 GB as an archive."""
    for gigabytes in (1, 10):
        folder, truth = bench.input(log_inputs.replayed_logs, gigabytes * _GB, bench.bundle)
        size = f"{gigabytes * bench.scale:g} GB"
        _analyze(bench, folder, truth, f"{size} in {truth['files']:,} files")
        if gigabytes == 1:
            _analyze(bench, _packed(folder), truth, f"{size} as .tar.gz")


def bundle(bench: Bench) -> None:
    """Measure the bundle as it is."""
    if bench.bundle:
        bench.analyze(bench.bundle, bench.bundle.name)


def goroutines(bench: Bench) -> None:
    """Measure a dump of a million goroutines, against panicparse."""
    folder, truth = bench.input(dump_inputs.repeated_dump, 1e6, bench.dump)
    ours = _analyze(bench, folder, truth, f"{truth['goroutines']:,} goroutines")
    dump = folder / dump_inputs.DUMP_NAME
    bench.compare("panicparse", ["panicparse", "-rebase=false", "-parse=false", dump], ours)


def pods(bench: Bench) -> None:
    """Measure 10,000 small files, each with one pod."""
    folder, truth = bench.input(object_inputs.pod_files, 10_000)
    _analyze(bench, folder, truth, f"{truth['files']:,} pod files")


def cluster(bench: Bench) -> None:
    """Measure 500 nodes and 15,000 pods, 3,000 of them stuck, against a tenth of that."""
    _growth(bench, object_inputs.stuck_cluster, 15_000, "pods, a fifth of them stuck")


def sick(bench: Bench) -> None:
    """Measure inputs that are nearly all faults, each against a tenth of it."""
    _growth(bench, log_inputs.sick_logs, 2 * _GB, "bytes of logs, 90% matching")
    _growth(bench, dump_inputs.many_locks, 100_000, "waiters, 100 for each lock")
    _growth(bench, object_inputs.many_events, 500_000, "events")


def start(bench: Bench) -> None:
    """Measure a command that reads nothing."""
    bench.run("whystuck --help", [WHYSTUCK, "--help"])


WORKLOADS = {
    each.__name__: each for each in (logs, memory, bundle, goroutines, pods, cluster, sick, start)
}
NEED_BUNDLE = ("logs", "memory", "bundle")


def _growth(bench: Bench, write: Callable[[Path, int], Truth], size: float, what: str) -> None:
    tenth, whole = (
        _analyze(bench, *bench.input(write, each), f"{each * bench.scale:,.0f} {what}")
        for each in (size / 10, size)
    )
    print(f"  -> ten times the input takes {whole.cpu / tenth.cpu:.2f} times the CPU", flush=True)


def _analyze(bench: Bench, path: Path, truth: Truth, label: str) -> Cost:
    """Measure an input, and stop the benchmark if the result is wrong."""
    cost, result = bench.analyze(path, label)
    seen = result["counts"] | {
        "waiters": _fact(result, "throttled-lock", "waiters"),
        "throttled": _fact(result, "client-throttling", "waits"),
        "seconds": _fact(result, "http-stall", "duration_seconds"),
    }
    for name, wanted in truth.items():
        # The first timeout is logged some seconds after the stall began.
        slack = 30 if name == "seconds" else 0
        if seen[name] is None or abs(seen[name] - wanted) > slack:
            raise SystemExit(f"wrong result: {name} is {seen[name]}, and should be {wanted}")
    return cost


def _fact(result: dict[str, Any], rule: str, name: str) -> object:
    findings = (each for each in result["findings"] if each["rule"] == rule)
    return next((each["facts"].get(name) for each in findings), None)


def _packed(folder: Path) -> Path:
    archive = folder.with_name(f"{folder.name}.tar.gz")
    if not archive.exists():
        draft = archive.with_suffix(".part")
        subprocess.run(
            ["tar", "-C", folder.parent, "-I", "gzip -1", "-cf", draft, folder.name], check=True
        )
        draft.rename(archive)
    return archive
