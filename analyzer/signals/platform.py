"""Which distribution and container runtime the cluster runs, so that commands can fit them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from analyzer.kinds import MACHINES, NODES, OBJECTS, PODS
from analyzer.schema.inputs import FILES
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.objects import CLUSTERS, CONDITIONS, EVENTS
from analyzer.tables import Tables, signal, sole

_RUNTIME_STARTED = Message(
    "runtime-started",
    ("Container runtime ",),
    where="initialized",
    fields={"runtime": r'containerRuntime="([\w-]+)"|Container runtime ([\w-]+) initialized'},
)
_UNITS = {
    "cri-o": "crio",
    "crio": "crio",
    "containerd": "containerd",
    "docker": "docker",
    "dockerd": "docker",
}
_SERVER_ROLES = frozenset({"control-plane", "master", "etcd"})
_SERVER_UNITS = {"k3s": "k3s", "rke2": "rke2-server"}
_SIGNS_OF_OPENSHIFT = (
    (CLUSTERS, pl.col("infrastructure").is_not_null()),
    (MACHINES, pl.col("api") == "machine.openshift.io"),
    (CONDITIONS, pl.col("kind").is_in(["ClusterOperator", "ClusterVersion", "MachineConfigPool"])),
    (OBJECTS, pl.col("group").str.ends_with(".openshift.io")),
    (NODES, pl.col("config_state").is_not_null()),
    (NODES, pl.col("os_image").str.starts_with("Red Hat Enterprise Linux CoreOS")),
    *(
        (table, pl.col("namespace").str.starts_with("openshift-"))
        for table in (FILES, ACTIVITY, EVENTS, PODS)
    ),
)


@dataclass(frozen=True)
class Platform:
    """What a command in the advice must fit."""

    is_openshift: bool = False
    is_openshift_3: bool = False
    """It has neither CoreOS nodes nor `oc debug node`."""
    runtime: str | None = None
    """The systemd unit of the container runtime."""
    single_units: Mapping[str, str] = field(default_factory=dict)
    """For each K3s or RKE2 node, the one unit that runs both its kubelet and its runtime."""
    is_talos: Mapping[str, bool] = field(default_factory=dict)
    """For each node that names its operating system, whether that is Talos."""

    def runs_talos(self, node: str) -> bool:
        """Return True for a Talos node. An unknown node is one if all the known nodes are."""
        return self.is_talos.get(node, bool(self.is_talos) and all(self.is_talos.values()))

    @property
    def is_openshift_4(self) -> bool:
        """True for OpenShift 4 and later."""
        return self.is_openshift and not self.is_openshift_3


@signal(_RUNTIME_STARTED)
def container_runtime(tables: Tables) -> str | None:
    """Return the runtime's systemd unit, if the input shows exactly one."""
    of_nodes = (each.partition("://")[0] for each in tables[NODES]["runtime"] if each)
    stated = {*of_nodes, *tables[_RUNTIME_STARTED]["runtime"]}
    logging = set(tables[ACTIVITY]["component"])
    return sole(map(_UNITS.get, stated)) or sole(map(_UNITS.get, logging))


def single_units(tables: Tables) -> dict[str, str]:
    """Return the systemd unit of each node whose kubelet's version names K3s or RKE2."""
    units = {}
    for name, version, roles in tables[NODES]["name", "kubelet_version", "roles"].rows():
        if match := re.search(r"\+(k3s|rke2)", version or ""):
            is_server = not _SERVER_ROLES.isdisjoint(roles or ())
            units[name] = _SERVER_UNITS[match[1]] if is_server else f"{match[1]}-agent"
    return units


def talos_nodes(tables: Tables) -> dict[str, bool]:
    """Return, for each node that names its operating system, whether that is Talos."""
    images = tables[NODES]["name", "os_image"].rows()
    return {name: image.startswith("Talos") for name, image in images if name and image}


def shows_openshift(tables: Tables) -> bool:
    """Return True if the input holds an object or a namespace that only OpenShift has."""
    return any(len(tables.where(table, sign)) for table, sign in _SIGNS_OF_OPENSHIFT)
