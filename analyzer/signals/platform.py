"""Which distribution and container runtime the cluster runs, so that commands can fit them."""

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
_OPENSHIFT_KINDS = ("ClusterOperator", "ClusterVersion", "MachineConfigPool")


@dataclass(frozen=True)
class Platform:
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
    of_nodes = tables[NODES]["runtime"].str.extract(r"^([\w-]+)://")
    stated = pl.concat([of_nodes, tables[_RUNTIME_STARTED]["runtime"]]).unique()
    logging = tables[ACTIVITY]["component"].unique()
    return sole(map(_UNITS.get, stated)) or sole(map(_UNITS.get, logging))


def single_units(tables: Tables) -> dict[str, str]:
    """Return the systemd unit of each node whose kubelet's version names K3s or RKE2."""
    product = pl.col("kubelet_version").str.extract(r"\+(k3s|rke2)")
    is_server = pl.col("roles").list.join(",").str.contains("control-plane|master|etcd")
    server = product.replace("rke2", "rke2-server")
    units = tables[NODES].select(
        "name", unit=pl.when(is_server).then(server).otherwise(product + "-agent")
    )
    return dict(units.drop_nulls().iter_rows())


def talos_nodes(tables: Tables) -> dict[str, bool]:
    """Return, for each node that names its operating system, whether that is Talos."""
    nodes = tables[NODES].select("name", pl.col("os_image").str.starts_with("Talos"))
    return dict(nodes.drop_nulls().iter_rows())


def shows_openshift(tables: Tables) -> bool:
    """Return True if the input holds an object or a namespace that only OpenShift has."""
    own_namespace = pl.col("namespace").str.starts_with("openshift-")
    signs = (
        tables[CLUSTERS].drop_nulls("infrastructure"),
        tables[MACHINES].filter(api="machine.openshift.io"),
        tables[CONDITIONS].filter(pl.col("kind").is_in(_OPENSHIFT_KINDS)),
        tables[OBJECTS].filter(pl.col("group").str.ends_with(".openshift.io")),
        tables[NODES].drop_nulls("config_state"),
        tables[NODES].filter(pl.col("os_image").str.starts_with("Red Hat Enterprise Linux CoreOS")),
        *(tables[table].filter(own_namespace) for table in (FILES, ACTIVITY, EVENTS, PODS)),
    )
    return any(not rows.is_empty() for rows in signs)
