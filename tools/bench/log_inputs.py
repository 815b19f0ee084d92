"""Write logs of a given size: a real bundle's, replayed, or synthetic ones full of faults."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tools.bench.measuring import Truth

_SMALLEST_LOG_BYTES = 50 * 1024
_YEAR_OF_DATE = re.compile(rb"\b(20\d\d)(?=[-/]\d\d[-/]\d\d)")

_STALL_START = datetime(2024, 3, 5, tzinfo=UTC)
_STALL_SECONDS = 6 * 3600
_TIMED_OUT = (
    '"Failed to update lease" err="Put \\"https://api-int.example.test:6443/apis/coordination.k8s.io'
    '/v1/namespaces/kube-node-lease/leases/worker?timeout=10s\\": net/http: request canceled'
    ' (Client.Timeout exceeded while awaiting headers)"'
)
_THROTTLED = (
    "Waited for 42.{0}s due to client-side throttling, not priority and fairness,"
    " request: GET:https://192.0.2.1:6443/api/v1/namespaces/shop/secrets/token-{0:x}"
)


def replayed_logs(folder: Path, size: int, bundle: Path) -> Truth:
    """Copy the bundle's larger logs until they reach `size`, each copy a year after the last."""
    logs = {
        path.relative_to(bundle): path.read_bytes()
        for path in sorted(bundle.rglob("*.log"))
        if path.stat().st_size > _SMALLEST_LOG_BYTES
    }
    years = Counter(year for text in logs.values() for year in _YEAR_OF_DATE.findall(text))
    if not years:
        raise SystemExit(f"{bundle} has no .log file over 50 kB with a date in it")
    [(year, _)] = years.most_common(1)
    copies = max(1, round(size / sum(map(len, logs.values()))))
    for name, text in logs.items():
        parts = re.split(rb"\b" + year + rb"(?=[-/]\d\d[-/]\d\d)", text)
        for new_year in range(int(year), int(year) + copies):
            path = folder / str(new_year) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(str(new_year).encode().join(parts))
    return {"files": copies * len(logs)}


def sick_logs(folder: Path, size: int) -> Truth:
    """Write six hours of two logs in which nine lines in ten match a rule."""
    operator = folder / "namespaces/shop/pods/operator-0/operator/operator/logs/current.log"
    throttled = _write_sick_log(operator, _THROTTLED, size // 2)
    _write_sick_log(folder / "nodes/worker/kubelet.log", _TIMED_OUT, size // 2)
    return {"throttled": throttled, "seconds": _STALL_SECONDS}


def _write_sick_log(path: Path, fault: str, size: int) -> int:
    """Write the log, and return how many of its lines show the fault."""
    count = size // (len(fault) + 70) // 10 * 10
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        for number in range(count):
            time = _STALL_START + timedelta(seconds=_STALL_SECONDS * number / count)
            message = fault.format(number) if number % 10 else f'"Syncing pod" uid="{number:x}"'
            header = f"{time:%Y-%m-%dT%H:%M:%S.%fZ W%m%d %H:%M:%S.%f}       1 controller.go:187]"
            file.write(f"{header} {message}\n")
    return count // 10 * 9
