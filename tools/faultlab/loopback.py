"""A real etcd, API server and controller manager that listen on loopback only.

Unlike the rest of the lab, this needs neither root nor network namespaces.
"""

import json
import os
import secrets
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "openssl")
USERS = {"admin": "system:masters", "developer": "developers"}
"""Each user and its group. The kubeconfig has a context of the same name for each."""

_LOOPBACK = "127.0.0.1"
_TIMEOUT_SECONDS = 180


class ControlPlane:
    """The running programs. Each keeps its data and its log in `folder`."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self._cleanup = cleanup
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}

    def start(self, program: str, *flags: str) -> None:
        """Run a program until the control plane ends, with its output in `PROGRAM.log`."""
        with (self.folder / f"{program}.log").open("wb") as log:
            process = subprocess.Popen(
                [program, *flags], stdout=log, stderr=log, cwd=self.folder, env=self._environment
            )
        self._processes[program] = process
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)

    def kubectl(self, *arguments: str, stdin: str | None = None, check: bool = True) -> str:
        """Run kubectl as the administrator, and return its output."""
        done = subprocess.run(
            ["kubectl", f"--kubeconfig={self.kubeconfig}", *arguments],
            input=stdin,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_SECONDS,
            env=self._environment,
        )
        if check and done.returncode:
            raise RuntimeError(f"kubectl {' '.join(arguments)}: {done.stderr}")
        return done.stdout

    def wait_for(self, text: str, *arguments: str) -> None:
        """Run kubectl until its output holds `text`."""
        self._wait(lambda: text in self.kubectl(*arguments, check=False), text)

    def start_servers(self) -> None:
        """Start the three servers on free ports, and wait until they work."""
        etcd, peer, api = _free_urls("http", "http", "https")
        self._write_credentials(api)
        self.start(
            "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        self.start(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--bind-address={_LOOPBACK}",
            f"--advertise-address={_LOOPBACK}",
            f"--secure-port={api.rpartition(':')[2]}",
            "--endpoint-reconciler-type=none",  # The others refuse a loopback address.
            "--authorization-mode=RBAC",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--audit-policy-file=audit.json",
            "--audit-log-path=audit.log",
            "--service-account-issuer=https://faultlab.invalid",
            "--service-account-key-file=account.key",
            "--service-account-signing-key-file=account.key",
            "--service-cluster-ip-range=198.51.100.0/24",
        )
        self.wait_for("ok", "get", "--raw=/readyz")
        self.start(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            "--flex-volume-plugin-dir=plugins",
        )
        self.wait_for("default", "get", "serviceaccounts", "--output=name")

    def _wait(self, is_done: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not is_done():
            for program, process in self._processes.items():
                if process.poll() is not None:
                    log = (self.folder / f"{program}.log").read_text()
                    raise RuntimeError(f"{program} has ended:\n{log[-2000:]}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"kubectl never showed {what!r}")
            time.sleep(1)

    def _write_credentials(self, server: str) -> None:
        tokens = {user: secrets.token_hex(16) for user in USERS}
        rows = (f"{token},{user},{user},{USERS[user]}\n" for user, token in tokens.items())
        (self.folder / "tokens.csv").write_text("".join(rows))
        cluster = {"server": server, "certificate-authority": "certs/apiserver.crt"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "admin",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}} for user, token in tokens.items()],
            "contexts": [{"name": x, "context": {"cluster": "lab", "user": x}} for x in USERS],
        }
        self.kubeconfig.write_text(json.dumps(config))
        audited = {"level": "Metadata", "users": ["developer"], "omitStages": ["RequestReceived"]}
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [audited]}
        (self.folder / "audit.json").write_text(json.dumps(policy))
        key = ["openssl", "genrsa", "-out", "account.key", "2048"]
        subprocess.run(key, cwd=self.folder, check=True, capture_output=True)


@contextmanager
def control_plane(folder: Path) -> Iterator[ControlPlane]:
    """Start a control plane that keeps its files in `folder`, and stop it after the block."""
    with ExitStack() as cleanup:
        plane = ControlPlane(folder, cleanup)
        plane.start_servers()
        yield plane


def _free_urls(*schemes: str) -> list[str]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((_LOOPBACK, 0))) for _ in schemes]
        ports = [each.getsockname()[1] for each in sockets]
    return [f"{scheme}://{_LOOPBACK}:{port}" for scheme, port in zip(schemes, ports, strict=True)]
