"""Make one input. It runs as a process of its own, so that its memory counts in no measurement."""

import json
import random
import sys
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from analyzer.engine.overview import NEEDS
from analyzer.engine.registry import Registry
from analyzer.parsers.logged_events import LOGGED_EVENT
from analyzer.signals.timeline import timeline
from analyzer.tables import messages_of
from tools.bench.log_text import START, LogWriter

SICK_SECONDS = 6 * 3600
_TIMED_OUT = (
    '"Failed to update lease" err="Put \\"https://api-int.example.test:6443/apis/coordination.k8s.io'
    '/v1/namespaces/kube-node-lease/leases/worker?timeout=10s\\": net/http: request canceled'
    ' (Client.Timeout exceeded while awaiting headers)"'
)
_THROTTLED = (
    "Waited for 4<digit>.<number>s due to client-side throttling, not priority and fairness,"
    " request: GET:https://<address>:6443/api/v1/namespaces/<word>/secrets/<word>-<hex>"
)

Truth = dict[str, int]


def logs(folder: Path, size: int, seed: int) -> Truth:
    """A must-gather's mix: a few large logs hold most of the bytes, and most files are small."""
    writer, choose = LogWriter(seed, hit_share=0.06), random.Random(seed)
    plan = [
        ("host_service_logs/masters/kubelet_service.log", "journal", 0.25),
        ("static-pods/kube-apiserver/master-0-termination.log", "klog", 0.1),
    ]
    plan += [(_pod_log("etcd", f"etcd-master-{n}", "etcd"), "zap", 0.04) for n in range(3)]
    plan += [(f"pods/apps_web-{n}_{n:08x}/web/0.log", "cri", 0.02) for n in range(5)]
    weights = [choose.paretovariate(1.1) for _ in range(400)]
    plan += [
        (
            _pod_log(f"team-{n % 40}", f"operator-{n}", "operator"),
            "pod",
            0.43 * weight / sum(weights),
        )
        for n, weight in enumerate(weights)
    ]
    (folder / "timestamp").write_text(f"{START + timedelta(days=1):%Y-%m-%d %H:%M:%S} +0000 UTC\n")
    return {
        "hits": sum(
            writer.write(folder / name, form, int(size * share)) for name, form, share in plan
        )
    }


def sick_logs(folder: Path, size: int, seed: int) -> Truth:
    writer = LogWriter(seed, hit_share=0.9)
    throttled = writer.write(
        folder / _pod_log("apps", "operator-0", "operator"),
        "pod",
        size // 2,
        hits=[_THROTTLED],
        seconds=SICK_SECONDS,
    )
    writer.write(
        folder / "nodes/worker/kubelet.log",
        "klog",
        size // 2,
        hits=[_TIMED_OUT],
        seconds=SICK_SECONDS,
    )
    return {"throttled": throttled, "seconds": SICK_SECONDS}


def goroutines(folder: Path, count: int, seed: int) -> Truth:
    """500 distinct idle stacks, with one stuck lock among them."""
    choose = random.Random(seed)
    stacks = [
        [
            (
                f"example.test/app/pkg{choose.randrange(60)}.(*Worker{choose.randrange(90)}).run{depth}",
                choose.randrange(20, 900),
            )
            for depth in range(choose.randint(3, 8))
        ]
        for _ in range(500)
    ]
    states = ["select", "chan receive", "IO wait", "select, 12 minutes", "sync.Cond.Wait"]
    with (folder / "goroutines.txt").open("w") as file:
        file.write(_stuck_lock(0, waiters=40, first_id=1))
        for number in range(42, count + 1):
            index = choose.randrange(len(stacks))
            pointer = 0xC100000000 + 64 * number
            frames = "".join(
                _frame(name, f"{pointer:#x}, {{{pointer + 8:#x}, 0x{depth:x}}}", line)
                for depth, (name, line) in enumerate(stacks[index])
            )
            file.write(f"goroutine {number} [{states[index % len(states)]}]:\n{frames}{_CREATOR}\n")
    return {"goroutines": count}


def waiters(folder: Path, count: int, seed: int) -> Truth:
    locks = count // 100
    with (folder / "goroutines.txt").open("w") as file:
        file.writelines(
            _stuck_lock(lock, waiters=100, first_id=1 + 101 * lock) for lock in range(locks)
        )
    return {"goroutines": 101 * locks, "waiters": 100}


def events(folder: Path, count: int, seed: int) -> Truth:
    choose = random.Random(seed)
    reasons = ["Pulled", "Created", "Started", "Scheduled", "Unhealthy", "BackOff", "FailedMount"]
    with (folder / "events.yaml").open("w") as file:
        file.write("apiVersion: v1\nitems:\n")
        for number in range(count):
            time = f"{START + timedelta(seconds=number * 10_000 // count):%Y-%m-%dT%H:%M:%SZ}"
            reason = choose.choice(reasons)
            pod, namespace = f"web-{choose.randrange(count // 10)}", f"team-{choose.randrange(50)}"
            file.write(
                f'- apiVersion: v1\n  count: 1\n  eventTime: null\n  firstTimestamp: "{time}"\n'
                f"  involvedObject:\n    kind: Pod\n    name: {pod}\n    namespace: {namespace}\n"
                f'  kind: Event\n  lastTimestamp: "{time}"\n'
                f"  message: {reason} container web of {pod}\n"
                f"  metadata:\n    name: {pod}.{number:016x}\n    namespace: {namespace}\n"
                f"    uid: {number:08x}-0000-4000-8000-{seed:012x}\n  reason: {reason}\n"
                f"  source:\n    component: kubelet\n    host: worker-{number % 300}\n"
                "  type: Normal\n"
            )
        file.write("kind: EventList\n")
    return {"events": count}


def literals(folder: Path, _size: int, _seed: int) -> Truth:
    """What the log pass searches for, so that the peers can search for the same."""
    needs = [
        LOGGED_EVENT,
        *NEEDS,
        timeline,
        *(need for each in Registry() for need in each.rule.reads),
    ]
    texts = sorted({text for message in messages_of(needs) for text in message.literals})
    (folder / "literals.txt").write_text("".join(f"{text}\n" for text in texts))
    return {"literals": len(texts)}


_CREATOR = "created by example.test/app.Start\n\t/src/app/start.go:31 +0x5a\n"


def _stuck_lock(lock: int, *, waiters: int, first_id: int) -> str:
    cache = 0xC000100000 + 4096 * lock
    get = "example.test/app/cache.(*Cache).Get"
    holder = (
        _frame("time.Sleep", "0x6fc23ac00", 195)
        + _frame("example.test/app/cloud.retryAfterBackoff", "0x1", 88)
        + _frame(get, f"{cache:#x}", 44)
    )
    waiter = (
        _frame("sync.runtime_SemacquireMutex", f"{cache + 4:#x}, 0x0, 0x1", 77)
        + _frame("sync.(*Mutex).lockSlow", f"{cache:#x}", 171)
        + _frame("sync.(*Mutex).Lock", "...", 90)
        + _frame(get, f"{cache:#x}", 40)
    )
    queue = (
        f"goroutine {first_id + 1 + n} [sync.Mutex.Lock, 9 minutes]:\n{waiter}{_CREATOR}\n"
        for n in range(waiters)
    )
    return f"goroutine {first_id} [sleep]:\n{holder}{_CREATOR}\n" + "".join(queue)


def _frame(function: str, arguments: str, line: int) -> str:
    source = function.partition(".(")[0].rpartition("/")[2].partition(".")[0]
    location = f"/go/src/example.test/app/{source}/{source}.go:{line} +0x{line * 3:x}"
    return f"{function}({arguments})\n\t{location}\n"


def _pod_log(namespace: str, pod: str, container: str) -> str:
    return f"namespaces/openshift-{namespace}/pods/{pod}/{container}/{container}/logs/current.log"


_KINDS: dict[str, Callable[[Path, int, int], Truth]] = {
    each.__name__: each for each in (logs, sick_logs, goroutines, waiters, events, literals)
}

if __name__ == "__main__":
    kind, place, size, seed = sys.argv[1:]
    Path(place).mkdir(parents=True, exist_ok=True)
    print(json.dumps(_KINDS[kind](Path(place), int(size), int(seed))))
