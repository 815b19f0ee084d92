"""A `kubectl` that answers from files, so that tests need no cluster. All data is synthetic."""

import json
import re
import tarfile
from pathlib import Path

import analyzer

# A shell script starts much faster than Python, and a collection makes dozens of calls.
_SCRIPT = r"""#!/bin/sh
cd "${0%/*}"
printf '%s\n' "$*" >> commands
for url; do :; done
case "$*" in *"config view"*) url=config ;; esac
while IFS=' ' read -r file pattern; do
    case "$url" in $pattern) . "./$file"; exit ;; esac
done < routes
"""
DUMP = (
    "goroutine 7 [running]:\nmain.dump()\n\t/src/main.go:20 +0x1d\n\n"
    "goroutine 1 [chan receive, 9 minutes]:\nmain.main()\n\t/src/main.go:10 +0x1d\n"
)
CONFIG = {
    "clusters": [{"cluster": {"server": "https://me:pw@api.example.invalid:6443"}}],
    "contexts": [{"name": "lab", "context": {"namespace": "shop"}}],
}
LONG_AGO = "2024-03-05T10:00:00Z"


class FakeCluster:
    """Each answer is for a shell pattern of URLs. The last one that was given wins."""

    def __init__(self, folder):
        self.folder = folder
        self.archive = folder / "case.tar.gz"
        self.kubectl = folder / "bin" / "kubectl"
        self.kubectl.parent.mkdir()
        self.kubectl.write_text(_SCRIPT)
        self.kubectl.chmod(0o755)
        self._routes = []
        self.fail("*", "NotFound", "the server could not find the requested resource")
        self.answer("*limit=*", {"items": []})
        self.answer("config", CONFIG)
        self.answer("/version", {"major": "1", "minor": "31", "gitVersion": "v1.31.2"})
        self.serve_groups("apps")

    def script(self, pattern, commands):
        name = f"route-{len(self._routes)}"
        self.kubectl.with_name(name).write_text(commands + "\n")
        self._routes.insert(0, f"{name} {pattern}\n")
        self.kubectl.with_name("routes").write_text("".join(self._routes))

    def answer(self, pattern, body):
        text = body if isinstance(body, str) else json.dumps(body) + "\n"
        self.kubectl.with_name(name := f"body-{len(self._routes)}").write_text(text)
        self.script(pattern, f"cat {name}")

    def fail(self, pattern, reason, message):
        self.script(pattern, f"echo 'Error from server ({reason}): {message}' >&2; exit 1")

    def hang(self, pattern):
        self.script(pattern, "sleep 600 & echo $! >> sleepers; wait")

    def serve_groups(self, *names, versions=("v1",)):
        listed = [{"version": each} for each in versions]
        self.answer("/apis", {"groups": [{"name": each, "versions": listed} for each in names]})

    def lists(self, plural, *items):
        self.answer(f"*/{plural}[?]*", {"items": items})

    def collect(self, **options):
        return analyzer.collect_bundle(self.archive, client=self.kubectl, **options)

    def case(self, **options):
        self.collect(**options)
        return analyzer.load(self.archive)

    @property
    def commands(self):
        log = self.kubectl.with_name("commands")
        return log.read_text().splitlines() if log.exists() else []

    def requested(self, pattern=""):
        urls = (each.rpartition(" ")[2] for each in self.commands if "--raw" in each)
        return [each for each in urls if re.search(pattern, each)]

    @property
    def sleepers(self):
        """The ids of the processes that hanging calls have started."""
        path = self.kubectl.with_name("sleepers")
        return list(map(int, path.read_text().split())) if path.exists() else []

    def files(self):
        with tarfile.open(self.archive) as tar:
            return {x.name.partition("/")[2]: tar.extractfile(x).read().decode() for x in tar}


def is_running(process_id):
    try:
        return ") Z " not in Path(f"/proc/{process_id}/stat").read_text()
    except OSError:
        return False


def stored(name, namespace=None, metadata=None, **fields):
    common = {"name": name, "uid": f"uid-{name}", "creationTimestamp": LONG_AGO}
    scope = {"namespace": namespace} if namespace else {}
    return {"metadata": {**common, **scope, **(metadata or {})}, **fields}


def node(name, ready="True"):
    condition = {"type": "Ready", "status": ready, "lastTransitionTime": LONG_AGO}
    return stored(name, status={"conditions": [condition]})


def pod(name, state="ready", *, namespace="shop", on="alpha", container="app", **metadata):
    """`state` is `ready`, `not-ready`, `crashing` or `creating`."""
    run = {
        "crashing": {
            "state": {"waiting": {"reason": "CrashLoopBackOff"}},
            "lastState": {"terminated": {"exitCode": 1, "finishedAt": LONG_AGO}},
            "restartCount": 9,
        },
        "creating": {"state": {"waiting": {"reason": "ContainerCreating"}}},
    }.get(state, {"state": {"running": {"startedAt": LONG_AGO}}})
    status = {
        "phase": "Pending" if state == "creating" else "Running",
        "conditions": [{"type": "Ready", "status": str(state == "ready")}],
        "containerStatuses": [{"name": container, "ready": state == "ready", **run}],
    }
    spec = {"nodeName": on, "containers": [{"name": container}]}
    return stored(name, namespace, metadata, spec=spec, status=status)
