"""Synthetic journal lines of systemd, and of a kubelet that tries to join."""

from node_inputs import kubelet
from support import journal, klog

SWAP = "failed to run Kubelet: running with swap on is not supported, please disable swap"
ANONYMOUS = 'nodes is forbidden: User \\"system:anonymous\\" cannot create resource \\"nodes\\"'
POST = 'Post \\"https://api.example.test:6443/api/v1/nodes\\": '
REFUSED = POST + "dial tcp 192.0.2.1:6443: connect: connection refused"


def systemd(seconds, message, host="worker-1"):
    return journal(seconds, message, host, "systemd", 1)


def unit_exit(seconds, error=SWAP, unit="kubelet", host="worker-1", tag=None):
    fatal = klog(seconds, f'"command failed" err="{error}"', "E", "run.go:74", 1000 + seconds)
    return [
        journal(seconds, fatal, host, tag or unit, 1000 + seconds),
        systemd(
            seconds, f"{unit}.service: Main process exited, code=exited, status=1/FAILURE", host
        ),
        systemd(seconds, f"{unit}.service: Failed with result 'exit-code'.", host),
    ]


def restart_loop(start, end, unit="kubelet", host="worker-1", **more):
    restart = f"{unit}.service: Scheduled restart job, restart counter is at 7."
    return [
        line
        for at in range(start, end, 10)
        for line in (*unit_exit(at, unit=unit, host=host, **more), systemd(at + 9, restart, host))
    ]


def registering(error, start=0, end=600, name="worker-1"):
    line = f'"Unable to register node with API server" err="{error}" node="{name}"'
    return [kubelet(seconds, line, name) for seconds in range(start, end, 7)]
