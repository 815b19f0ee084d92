"""What each systemd unit does for the cluster. A unit that is not listed here matters little."""

_PROGRAMS = {
    "agent": "kubelet k3s k3s-agent rke2-server rke2-agent k0sworker microshift "
    "microk8s.daemon-kubelite",
    "runtime": "containerd crio docker cri-docker microk8s.daemon-containerd",
    "api": "kube-apiserver etcd k0scontroller",
    "scheduler": "kube-scheduler",
    "controllers": "kube-controller-manager",
    "proxy": "kube-proxy",
    "setup": "NetworkManager flanneld openvswitch ovs-vswitchd ovsdb-server ovs-configuration "
    "nodeip-configuration machine-config-daemon-firstboot machine-config-daemon-pull crio-wipe",
}
ROLES = {name: role for role, names in _PROGRAMS.items() for name in names.split()}

CONSEQUENCES = {
    "agent": "Without its kubelet the node turns NotReady, and no pod on it starts or stops.",
    "runtime": "Without its container runtime the node turns NotReady, and no container starts.",
    "api": "This node does not serve the API while it is down.",
    "scheduler": "Unless another scheduler runs, new pods stay Pending, with no event.",
    "controllers": "Unless another one runs, workloads get no new pods and Services no endpoints.",
    "proxy": "The node's Service rules are not updated, so its pods cannot reach new endpoints.",
    "setup": "The node's network or its kubelet depends on this unit.",
}
