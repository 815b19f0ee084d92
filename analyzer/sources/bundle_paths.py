"""Read a file's node, pod and program from its path in a bundle."""

import re
from datetime import datetime
from functools import cache, lru_cache

from analyzer.sources.source import Origin

_PART = "[^/]+"
_NAMESPACE, _POD = f"(?P<namespace>{_PART})", f"(?P<pod>{_PART})"
_CONTAINER, _NODE = f"(?P<container>{_PART})", f"(?P<node>{_PART})"
_TRIPLE = r"(?P<{}>[a-z0-9.-]+)_(?P<{}>[a-z0-9.-]+)_(?P<{}>[a-z0-9-]+?)"

# Where each kind of bundle keeps logs. The first match wins; paths have no compression suffix.
_LOG_PATHS = (
    # must-gather and `oc adm inspect`
    rf"namespaces/{_NAMESPACE}/pods/{_POD}/{_CONTAINER}/{_PART}/logs/(?:rotated/)?{_PART}",
    rf"host_service_logs/{_PART}/(?P<unit>{_PART})_service\.log",
    rf"nodes/{_NODE}/{_PART}_logs_(?P<unit>\w+)",
    rf"nodes/{_NODE}/(?P<unit>dmesg)",
    rf"static-pods/(?P<unit>{_PART})/{_NODE}-termination\.log",
    rf"audit_logs/{_PART}/{_NODE}-(?P<unit>audit)[^/]*\.log",
    # Insights
    rf"namespaces/{_NAMESPACE}/pods/{_POD}/containers/{_CONTAINER}/logs[^/]*/{_PART}",
    rf"config/pod/{_NAMESPACE}/logs/{_POD}/{_PART}\.log",
    rf"config/node/logs/{_NODE}\.log",
    # troubleshoot.sh and Sonobuoy
    rf"pods/logs/{_NAMESPACE}/{_POD}/{_CONTAINER}(?<!-previous)(?:-previous)?\.log",
    rf"podlogs/{_NAMESPACE}/{_POD}/logs/{_CONTAINER}\.txt",
    rf"plugins/systemd.logs/results/{_NODE}(?:/systemd.logs)?",
    # A node's /var/log, as kind and sosreport copy it
    r"pods/" + _TRIPLE.format("namespace", "pod", "uid") + rf"/{_CONTAINER}/\d+\.log[^/]*",
    r"containers/" + _TRIPLE.format("pod", "namespace", "container") + r"-[0-9a-f]{64}\.log",
    r"journalctl_[^/]*--unit_(?P<unit>[^/_]+?)(?:\.\d)?",
    # sosreport names a file after its command
    r"[^/]*(?:kubectl|oc)_[^/]*?--namespace_(?P<namespace>[a-z0-9-]+)_logs_(?P<pod>[a-z0-9.-]+)"
    r"(?:_-c_(?P<container>[a-z0-9-]+))?",
    # OpenShift CI's gather-extra
    r"pods/" + _TRIPLE.format("namespace", "pod", "container") + r"(?:_previous)?\.log",
    rf"nodes/{_NODE}/(?:journal|(?P<unit>audit))",
    # The OpenShift installer's log bundle
    rf"(?:control-plane/|(?=bootstrap/)){_NODE}/journals/(?P<unit>{_PART})\.log",
    # Rancher
    rf"nodes/{_NODE}\.zip/{_PART}/logs/(?P<unit>{_PART})\.log",
    rf"logs/{_NAMESPACE}/(?P<pod>[a-z0-9.]+-{_PART})/(?P<container>[a-z0-9-]+)\.log(?:\.\d)?",
    # `cluster-info dump`
    rf"{_NAMESPACE}/(?P<pod>[a-z0-9.]+-{_PART})/logs\.txt",
)
_BELOW_ROOT = re.compile(
    r"/(?:namespaces|cluster-scoped-resources|host_service_logs|etcd_info|cluster-resources"
    r"|sos_commands|yamls|resources/(?:cluster|ns)|config/(?:node|pod|machines|clusteroperator))/"
)
_HOST_LIKE = re.compile(
    r"(?:[a-z0-9.-]*-)?(?:(?:master|worker|infra|compute|node|etcd|ip)-?[a-z0-9.-]*\d[a-z0-9.-]*"
    r"|(?:master|worker)-[a-z]-[a-z0-9]{5}|control-plane\d*)"
)
# As in `etcd-logs-20240305` or `node-issue-2`.
_ABOUT_A_HOST = re.compile(
    r"(?:master|worker|infra|compute|node|etcd)s?-(?:20\d\d-?[01]\d-?[0-3]\d"
    r"|logs?|dumps?|issue|case|ticket|bug|incident|debug|backup|output)(?![a-z])"
)
_INSTALLER_HOST = re.compile(
    r"/log-bundle[^/]*/(?:control-plane/([^/]+)/|failed-units|unit-status/)"
)
_COLLECTED_DUMP = re.compile(rf"/nodes/({_PART})/kubelet-goroutines-{_PART}$")
_STATIC_POD = re.compile(
    r"(?:etcd|(?:openshift-)?kube-(?:apiserver|controller-manager|scheduler)"
    r"|(?:installer|revision-pruner)-\d+(?:-retry-\d+)?)-(?:guard-)?(?!operator|quorum)(.+)"
)
_PACKED = re.compile(r"\.(?:gz|xz|bz2|zst)$")
_ROTATED = re.compile(r"(?:[.-]\d[\dT:.Z-]*)?(\.log)(?:[.-][\d-]+)?$")
_TIME_IN_NAME = re.compile(r"(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)T(\d\d)[:_-]?(\d\d)[:_-]?(\d\d)Z")

_PROGRAMS = {
    name: re.compile(pattern)
    for name, pattern in {
        "audit": r"(?:.*[_-])?audit(?:[_-].*)?",
        "kubelet": r"kubelet(?:[._-].*)?|kubenswrapper|hyperkube|(?:atomic-openshift|origin)-node",
        "kube-apiserver": r"kube-apiserver|(?:atomic-openshift|origin)-master(?:-api)?",
        "kube-controller-manager": r"(?:atomic-openshift|origin)-master-controllers",
        "etcd": r"etcd(?:-member|_container)?",
        "crio": r"cri-?o",
        "kernel": r"dmesg|kern",
    }.items()
}
_OTHER_PROGRAMS = re.compile(
    r"kube-(?:controller-manager|scheduler|proxy)|(?:openshift|oauth)-apiserver|containerd|dockerd"
    r"|haproxy|coredns|karpenter|bootkube|k3s|rke2-(?:server|agent)|machine-(?:approver|config-daemon)"
    r"|[a-z][a-z-]*-(?:operator|controller|controller-manager|autoscaler)"
)


def origin_of(path: str) -> Origin:
    """Return what a path says about its file. It never decides how the file is parsed."""
    plain = "/" + _PACKED.sub("", path.replace("!/", "/").replace("\\", "/"))
    root = plain[1 : match.start()] if (match := _BELOW_ROOT.search(plain)) else None
    taken_at = _time_of(plain, root) if "Z" in plain else None
    found = _log_layout(plain)
    if found is None:
        return _origin_of_other_file(_node_folder(plain), root, taken_at)
    namespace, pod, container = found.get("namespace"), found.get("pod"), found.get("container")
    node = found.get("node") or node_of_static_pod(namespace, pod)
    return Origin(
        node=node or (None if root else _node_folder(plain)),
        namespace=namespace,
        pod=pod,
        container=container,
        component=program(container or found.get("unit")),
        log="/".join(filter(None, (namespace, pod, container))) or stream_name(path),
        gather=root,
        taken_at=taken_at,
    )


@lru_cache(maxsize=64)  # Thousands of files have the same.
def _origin_of_other_file(node: str | None, root: str | None, taken_at: datetime | None) -> Origin:
    return Origin(node=node, gather=root, taken_at=taken_at)


def stream_name(path: str) -> str:
    """Return the path without the suffixes of rotation and compression."""
    folder, slash, name = path.rpartition("/")
    return folder + slash + _ROTATED.sub(r"\1", _PACKED.sub("", name))


@lru_cache(maxsize=1024)
def program(name: str | None) -> str | None:
    """Return the usual name of a program, given its unit, container or journal tag."""
    if name is None:
        return None
    bare = _last(name).removeprefix("snap.").removesuffix(".daemon").removesuffix(".service")
    return next((each for each, pattern in _PROGRAMS.items() if pattern.fullmatch(bare)), bare)


def known_program(name: str | None) -> str | None:
    """Return the program for a name that people may have chosen freely, if it is a program's."""
    found = program(name)
    return found if found in _PROGRAMS or _OTHER_PROGRAMS.fullmatch(found or "") else None


def node_of_static_pod(namespace: str | None, pod: str | None) -> str | None:
    """Return the node that ends the name of a control plane's static pod."""
    is_control_plane = (namespace or "").startswith(("kube-system", "openshift-"))
    match = _STATIC_POD.fullmatch(pod or "")
    return match[1] if match and is_control_plane else None


def _log_layout(plain: str) -> dict[str, str | None] | None:
    """Return the names in the path, if it is where some kind of bundle keeps a log."""
    if plain.endswith((".yaml", ".json")):
        return None
    return next((m.groupdict() for pattern in _log_paths() if (m := pattern.search(plain))), None)


@cache
def _log_paths() -> list[re.Pattern[str]]:
    return [re.compile(f"/(?:{pattern})$") for pattern in _LOG_PATHS]


def _node_folder(plain: str) -> str | None:
    """Return the folder of a file if it is named like a host, as people and kind name them."""
    if collected := _COLLECTED_DUMP.search(plain):
        return collected[1]
    if in_log_bundle := _INSTALLER_HOST.search(plain):
        return in_log_bundle[1] or "bootstrap"
    name = _folder_above_logs(plain)
    return name if _HOST_LIKE.fullmatch(name) and not _ABOUT_A_HOST.search(name) else None


def _folder_above_logs(plain: str) -> str:
    """Return a file's folder or, in a copy of /var/log, the one above `pods` or `containers`."""
    match plain.split("/"):
        case [*_, folder, "pods", _, _, _] | [*_, folder, "containers", _] if folder:
            return folder
        case parts:
            return parts[-2]


def _time_of(plain: str, root: str | None) -> datetime | None:
    """Return the time in the name of a file, or else of its folder, or else of its bundle."""
    folder, _, name = plain.rpartition("/")
    return _time_in(name) or _time_in(_last(folder)) or _time_in(_last(root or ""))


def _time_in(name: str) -> datetime | None:
    if not (match := _TIME_IN_NAME.search(name)):
        return None
    try:
        return datetime.fromisoformat("{}{}{}T{}{}{}Z".format(*match.groups()))
    except ValueError:
        return None


def _last(path: str) -> str:
    return path.rpartition("/")[2]
