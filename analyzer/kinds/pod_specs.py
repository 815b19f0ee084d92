"""What pods and the pod templates of workloads share: containers, volumes and placement.

Commands, arguments and the values of environment variables are never read.
"""

import re
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any

from analyzer.kinds import selectors
from analyzer.kinds.columns import Column
from analyzer.kinds.declaration import Details, DetailsTable, Ref
from analyzer.kinds.forms import Description, Section
from analyzer.kinds.values import Fields, flag, get_map, get_maps, integer, text, texts
from analyzer.schema.table import FLAG, INTEGER, TEXT, TEXTS, Row, Table

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
CONTAINER = {"container": (TEXT, "The container")}

CONTAINER_SPECS = DetailsTable(
    "container_specs",
    "What each container of a pod, or of a workload's pod template, asks for.",
    {
        **CONTAINER,
        "init": (FLAG, "Whether it is an init container"),
        "sidecar": (FLAG, "Whether it is an init container that keeps running; not in `describe`"),
        "image": (TEXT, "Image"),
        "requests": (TEXTS, "Requests, such as `cpu=100m`"),
        "limits": (TEXTS, "Limits, such as `memory=128Mi`"),
        "env_from": (TEXTS, "What its environment cannot do without, such as `Secret/db`"),
    },
)
CONTAINER_PORTS = DetailsTable(
    "container_ports",
    "The ports that containers declare.",
    {
        **CONTAINER,
        "port": (INTEGER, "Port number"),
        "protocol": (TEXT, "`TCP`, `UDP` or `SCTP`"),
        "port_name": (TEXT, "Its name; only recent releases of `describe` print it"),
        "host_port": (INTEGER, "The node's port that it takes"),
    },
)
VOLUMES = DetailsTable(
    "volumes",
    "The volumes of pods and pod templates.",
    {
        "volume": (TEXT, "The volume's name in the pod"),
        "type": (TEXT, "In lower case, such as `persistentvolumeclaim` or `emptydir`"),
        "claim": (TEXT, "The PersistentVolumeClaim that it mounts"),
        "secret": (TEXT, "The Secret that it mounts"),
        "config_map": (TEXT, "The ConfigMap that it mounts"),
        "optional": (FLAG, "Whether the pod can start without that Secret or ConfigMap"),
    },
)

SPEC_REFS = (
    Ref("service-account", "ServiceAccount", "service_account"),
    Ref("claim", "PersistentVolumeClaim", "claim", of=VOLUMES),
    Ref("mounts", "Secret", "secret", of=VOLUMES),
    Ref("mounts", "ConfigMap", "config_map", of=VOLUMES),
    Ref("environment", None, "env_from", of=CONTAINER_SPECS),
)

_ENV_KINDS = {
    "secretRef": "Secret",
    "secretKeyRef": "Secret",
    "configMapRef": "ConfigMap",
    "configMapKeyRef": "ConfigMap",
}
_DESCRIBED_KEY_REF = re.compile(
    r"<set to the key '[^']*' (?:in (secret)|of config map) '([a-z0-9.-]+)'>\s+Optional: false"
)
_DESCRIBED_ENV_FROM = re.compile(r"([a-z0-9.-]+)\s+(Secret|ConfigMap)\b.*\sOptional[:=] ?false")
_DESCRIBED_PORT = re.compile(r"(\d{1,5})/(\w+)(?: \(([\w-]+)\))?")


def spec_columns(path: str, key: str) -> dict[str, Column]:
    """Return the columns of the pod spec at `path` in a manifest, or `key` in a description."""
    return {
        "service_account": Column(
            TEXT,
            "The pods' service account",
            f"{path}.serviceAccountName",
            describe=f"{key}Service Account",
        ),
        "node_selector": Column(
            TEXTS,
            "Labels that a node must have, as `key=value`",
            f"{path}.nodeSelector",
            describe=f"{key}Node-Selectors",
        ),
        "node_affinity": Column(
            TEXTS,
            "Required node affinity: selectors of which a node must match one",
            (f"{path}.affinity.nodeAffinity.{REQUIRED}", selectors.node_selector_terms),
        ),
        "tolerations": Column(
            TEXTS,
            "Tolerations as `key=value:Effect`; a part that is left out matches any",
            (f"{path}.tolerations", selectors.tolerations),
            describe=(f"{key}Tolerations", selectors.described_tolerations),
        ),
        "scheduler": Column(TEXT, "The scheduler's name", f"{path}.schedulerName"),
    }


def spec_details(path: str, key: str | None) -> list[Details]:
    """Return the details of the pod spec at the manifest's `path`, or under the described `key`."""
    keys = path.split(".")

    def details(
        table: Table,
        section: str,
        from_spec: Callable[[Fields, Row], Iterator[Row]],
        from_section: Callable[[Section, Row], Iterator[Row]],
    ) -> Details:
        def describe(description: Description, row: Row) -> Iterator[Row] | None:
            spec = description[key] if key else description
            return from_section(spec, row) if section in spec else None

        return Details(
            table,
            lambda fields, row: from_spec(get_map(fields, *keys), row),
            describe=describe,
        )

    return [
        details(CONTAINER_SPECS, "Containers", _specs, _described_specs),
        details(CONTAINER_PORTS, "Containers", _ports, _described_ports),
        details(VOLUMES, "Volumes", _volumes, _described_volumes),
    ]


def containers_of(spec: Any) -> list[tuple[bool, Fields]]:
    """Return each container of a pod spec, with whether it is an init container."""
    return with_init_flag(spec, "initContainers", "containers")


def with_init_flag(parent: Any, init_key: str, key: str) -> list[tuple[bool, Fields]]:
    """Return the items of the list for init containers with True, then the others with False."""
    found = []
    if isinstance(parent, dict):
        for name in (init_key, key):
            if name in parent:
                for item in get_maps(parent[name]):
                    found.append((name == init_key, item))
    return found


def described_containers(spec: Section) -> Iterator[tuple[bool, str | None, Section]]:
    """Yield whether it is an init container, the name and the section of each container."""
    for key in ("Init Containers", "Containers"):
        for name, container in spec[key].children:
            yield key != "Containers", name or None, container


def _specs(spec: Fields, _: Row) -> Iterator[Row]:
    for is_init, container in containers_of(spec):
        resources = get_map(container, "resources")
        yield {
            "container": text(container.get("name")),
            "init": is_init,
            "sidecar": is_init and container.get("restartPolicy") == "Always",
            "image": text(container.get("image")),
            "requests": texts(get_map(resources, "requests")),
            "limits": texts(get_map(resources, "limits")),
            "env_from": _env_from(container),
        }


def _described_specs(spec: Section, _: Row) -> Iterator[Row]:
    for is_init, name, container in described_containers(spec):
        yield {
            "container": name,
            "init": is_init,
            "sidecar": None if is_init else False,
            "image": text(container["Image"].value),
            "requests": texts(container["Requests"].items),
            "limits": texts(container["Limits"].items),
            "env_from": _described_env_from(container),
        }


def _env_from(container: Fields) -> list[str]:
    if "env" not in container and "envFrom" not in container:
        return []
    sources = get_maps(container.get("envFrom"))
    variables = get_maps(container.get("env"))
    sources = sources + [get_map(each, "valueFrom") for each in variables if "valueFrom" in each]
    needed = {
        f"{_ENV_KINDS[key]}/{name}"
        for source in sources
        for key, reference in source.items()
        if key in _ENV_KINDS
        and (name := text(get_map(reference).get("name")))
        and not flag(reference.get("optional"))
    }
    return sorted(needed)


def _described_env_from(container: Section) -> list[str]:
    whole = container["Environment Variables from"]
    lines = [*whole.more, *(f"{key}: {child.value}" for key, child in whole.children)]
    needed = {f"{found[2]}/{found[1]}" for found in map(_DESCRIBED_ENV_FROM.match, lines) if found}
    for _, variable in container["Environment"].children:
        if found := _DESCRIBED_KEY_REF.fullmatch(variable.value):
            needed.add(f"{'Secret' if found[1] else 'ConfigMap'}/{found[2]}")
    return sorted(needed)


def _ports(spec: Fields, _: Row) -> Iterator[Row]:
    for _init, container in containers_of(spec):
        for port in get_maps(container.get("ports")):
            yield {
                "container": text(container.get("name")),
                "port": integer(port.get("containerPort")),
                "protocol": text(port.get("protocol")) or "TCP",
                "port_name": text(port.get("name")),
                "host_port": integer(port.get("hostPort")) or None,
            }


def _described_ports(spec: Section, _: Row) -> Iterator[Row]:
    for _init, name, container in described_containers(spec):
        ports, host_ports = (
            _DESCRIBED_PORT.findall(container[key].value or container[f"{key}s"].value)
            for key in ("Port", "Host Port")
        )
        numbers = [int(number) for number, _protocol, _name in host_ports]
        for (port, protocol, port_name), host_port in zip_longest(ports, numbers[: len(ports)]):
            yield {
                "container": name,
                "port": int(port),
                "protocol": protocol,
                "port_name": port_name or None,
                "host_port": host_port or None,
            }


def _volumes(spec: Fields, row: Row) -> Iterator[Row]:
    for volume in get_maps(spec.get("volumes")):
        key = next((key for key, value in volume.items() if isinstance(value, dict)), "")
        source = get_map(volume, key)
        name = source.get("claimName") or source.get("secretName") or source.get("name")
        yield _volume(row, text(volume.get("name")), key, name, source.get("optional"))


def _described_volumes(spec: Section, row: Row) -> Iterator[Row]:
    for volume_name, volume in spec["Volumes"].children:
        key = volume["Type"].value.partition(" ")[0].replace("EphemeralVolume", "ephemeral")
        name = volume["ClaimName"].value or volume["SecretName"].value or volume["Name"].value
        yield _volume(row, volume_name, key, name, volume["Optional"].value)


def _volume(row: Row, volume: str | None, key: str, source: Any, optional: Any) -> Row:
    type_ = text(str(key).lower())
    # Kubernetes names the claim of an ephemeral volume after the pod and the volume.
    is_generated = type_ == "ephemeral" and row["kind"] == "Pod"
    claim = f"{row['name']}-{volume}" if is_generated else None
    return {
        "volume": volume,
        "type": type_,
        "claim": text(source) if type_ == "persistentvolumeclaim" else claim,
        "secret": text(source) if type_ == "secret" else None,
        "config_map": text(source) if type_ == "configmap" else None,
        "optional": bool(flag(optional)),
    }
