"""Name the program that wrote a log, from what only that program writes."""

import re

from analyzer.sources.bundle_paths import known_program, stream_name

# Source files as klog and zap name them, and a few messages and flags.
_SIGNATURES = {
    "audit": ['"apiVersion":"audit.k8s.io/'],
    "etcd": [
        *(f" | {name}: " for name in ("etcdmain", "etcdserver", "rafthttp", "raft", "wal", "mvcc")),
        *(f'"caller":"{name}/' for name in ("etcdmain", "etcdserver", "rafthttp", "wal", "mvcc")),
    ],
    "kubelet": [
        *(f"{start}kubelet.go:" for start in " /"),
        "kubelet_node_status.go:",
        "kubelet_pods.go:",
        "pod_workers.go:",
        "kuberuntime_manager.go:",
        "--node-status-update-frequency=",
    ],
    "kube-apiserver": ["FLAG: --etcd-servers=", "apiserver received an error that is not"],
    "kube-controller-manager": [
        "node_lifecycle_controller.go:",
        "garbagecollector.go:",
        "--node-monitor-grace-period=",
    ],
    "kube-scheduler": ["schedule_one.go:", "Starting Kubernetes Scheduler"],
    "kube-proxy": [" proxier.go:"],
    "machine-controller": [": reconciling Machine", "drain failed for machine "],
    "machine-approver": ["csr_check.go:", ": CSR not authorized"],
    "machine-config-controller": ["drain_controller.go:", "render_controller.go:"],
    "machine-config-daemon": [
        "Starting MachineConfigDaemon",
        "initiating reboot: Node will reboot",
    ],
}
_MARKS = {name: [mark.encode() for mark in marks] for name, marks in _SIGNATURES.items()}
_EXTENSION = re.compile(r"(?:[._-](?:logs?|txt|json|csv|out|previous|current))+$")


def program_in(text: bytes) -> str | None:
    """Return the program whose signature the text holds, if there is exactly one."""
    found = [name for name, marks in _MARKS.items() if any(mark in text for mark in marks)]
    return found[0] if len(found) == 1 else None


def program_in_name(path: str) -> str | None:
    """Return the program that a file is named after. A name such as `paste.txt` gives None."""
    return known_program(_EXTENSION.sub("", stream_name(path).rpartition("/")[2]))
