"""Three etcd members and one API server, each on a host of its own."""

import json
import os
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from tools.faultlab.network import Network, network

MEMBERS = {"infra-a": "192.0.2.21", "infra-b": "192.0.2.22", "infra-c": "192.0.2.23"}
API_HOST, API_ADDRESS = "control-1", "192.0.2.10"
_ENDPOINTS = ",".join(f"http://{address}:2379" for address in MEMBERS.values())
_AUDIT_POLICY = """\
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, users: [admin, reporter]}]
"""


class Cluster:
    """Starts programs on the lab's hosts, and writes their logs under `out`."""

    def __init__(self, net: Network, out: Path, scratch: Path, cleanup: ExitStack) -> None:
        self.net = net
        self.out = out
        self.scratch = scratch
        self.members: dict[str, subprocess.Popen[bytes]] = {}
        self._cleanup = cleanup
        self._tokens = {user: secrets.token_hex(16) for user in ("admin", "reporter")}

    def note(self, what: str) -> None:
        """Record what was done and when: the answer that a capture is tested against."""
        with (self.out / "truth.txt").open("a") as truth:
            print(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {what}", file=truth)

    def start(self, host: str, log: str, *command: str) -> "subprocess.Popen[bytes]":
        """Run `command` until it ends or the run does, with its output in `input/HOST/LOG`."""
        path = self.out / "input" / host / log
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as output:
            process = subprocess.Popen(
                self.net.on(host, *command),
                stdout=output,
                stderr=output,
                cwd=self.scratch,
                env={"PATH": os.environ["PATH"], "HOME": str(self.scratch), "TZ": "UTC"},
            )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        return process

    def output(self, *command: str, stdin: str | None = None) -> str:
        """Run `command` on the API server's host, and return what it printed."""
        return subprocess.run(
            self.net.on(API_HOST, *command),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=60,
            env={"PATH": os.environ["PATH"], "HOME": str(self.scratch)},
        ).stdout

    def kubectl(self, *arguments: str, user: str = "admin") -> list[str]:
        server = [f"--server=https://{API_ADDRESS}:6443", "--insecure-skip-tls-verify"]
        return ["kubectl", *server, f"--token={self._tokens[user]}", *arguments]

    def etcdctl(self, *arguments: str) -> list[str]:
        return ["etcdctl", f"--endpoints={_ENDPOINTS}", "--command-timeout=2s", *arguments]

    def leader(self) -> str:
        """Return the name of the leader, once there is one."""
        for _ in range(30):
            statuses = self.output(*self.etcdctl("endpoint", "status", "-w", "json"))
            for entry in json.loads(statuses or "[]") or ():
                if entry["Status"].get("leader") == entry["Status"]["header"]["member_id"]:
                    return next(m for m, ip in MEMBERS.items() if f"/{ip}:" in entry["Endpoint"])
            time.sleep(1)
        raise TimeoutError("etcd elected no leader")

    def start_etcd(self, logger: str) -> None:
        peers = ",".join(f"{name}=http://{address}:2380" for name, address in MEMBERS.items())
        for name, address in MEMBERS.items():
            self.members[name] = self.start(
                *(name, "etcd.log", "etcd", f"--name={name}", f"--logger={logger}"),
                f"--initial-cluster={peers}",
                f"--listen-peer-urls=http://{address}:2380",
                f"--initial-advertise-peer-urls=http://{address}:2380",
                f"--listen-client-urls=http://{address}:2379",
                f"--advertise-client-urls=http://{address}:2379",
            )
        self.note(f"leader is {self.leader()}")

    def start_apiserver(self, *flags: str) -> None:
        (self.scratch / "audit.yaml").write_text(_AUDIT_POLICY)
        (self.scratch / "tokens.csv").write_text(
            f"{self._tokens['admin']},admin,1,system:masters\n"
            f"{self._tokens['reporter']},reporter,2\n"
        )
        self.output("openssl", "genrsa", "-out", str(self.scratch / "account.key"), "2048")
        self.start(
            *(API_HOST, "kube-apiserver.log", "kube-apiserver", f"--etcd-servers={_ENDPOINTS}"),
            f"--advertise-address={API_ADDRESS}",
            f"--bind-address={API_ADDRESS}",
            f"--audit-log-path={self.out / 'input' / API_HOST / 'audit.log'}",
            "--audit-policy-file=audit.yaml",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--service-account-issuer=https://faultlab.invalid",
            "--service-account-key-file=account.key",
            "--service-account-signing-key-file=account.key",
            "--service-cluster-ip-range=198.51.100.0/24",
            *flags,
        )
        for _ in range(90):
            if self.output(*self.kubectl("get", "--raw=/readyz")) == "ok":
                self.note("API server ready")
                return
            time.sleep(2)
        raise TimeoutError("the API server did not become ready")

    def probe_api(self, seconds: int) -> None:
        """Read through the API once every three seconds, without waiting for the answers."""
        read = self.kubectl("get", "--raw=/api/v1/namespaces/default")
        for _ in range(seconds // 3):
            self.start(API_HOST, "../../probes.txt", *read)
            time.sleep(3)

    def save_etcdctl(self) -> None:
        """Add etcdctl's view of the members to the capture."""
        for command in ("member list -w table", "endpoint status -w table", "endpoint health"):
            self.start(API_HOST, "etcdctl.txt", *self.etcdctl(*command.split())).wait()


@contextmanager
def cluster(out: Path) -> Iterator[Cluster]:
    """Yield a cluster with nothing started yet. Whatever is started in it ends with the block."""
    out.mkdir(parents=True)
    with (
        network({**MEMBERS, API_HOST: API_ADDRESS}) as net,
        tempfile.TemporaryDirectory(dir="/dev/shm") as scratch,  # In memory, so never slow.
        ExitStack() as cleanup,
    ):
        yield Cluster(net, out.resolve(), Path(scratch), cleanup)
