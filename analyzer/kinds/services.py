"""Services and their endpoints."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from analyzer.kinds.columns import NOT_SHOWN, Column, Convert, Source
from analyzer.kinds.declaration import Details, DetailsTable, GetTable, Kind, Ref
from analyzer.kinds.forms import Description, TableRow
from analyzer.kinds.values import Fields, as_map, flag, get_map, get_maps, integer, text, texts
from analyzer.schema.table import FLAG, INTEGER, TEXT, TEXTS, Row

SERVICE_PORTS = DetailsTable(
    "service_ports",
    "The ports of services.",
    {
        "port_name": (TEXT, "Its name; not in a table"),
        "port": (INTEGER, "The service's port"),
        "protocol": (TEXT, "`TCP`, `UDP` or `SCTP`"),
        "target_port": (TEXT, "The number or name of the pods' port; not in a table"),
        "endpoints": (INTEGER, "How many endpoints `describe` shows for it"),
    },
)

_PORT = re.compile(r"(?:(\S+)\s+)?(\d{1,5})(?::\d+)?/(\w+)")
_MORE = re.compile(r" \+ (\d{1,9}) more\.\.\.")
_SOME_ITEMS = r"(?:\S+(?: \+ [0-9]+ more\.\.\.)?)"
_SERVICE_LABEL = "kubernetes.io/service-name"


def _selector(value: Any) -> list[str] | None:
    return texts(value) or None


def _ports(fields: Fields, _: Row) -> Iterator[Row]:
    for port in get_maps(get_map(fields, "spec").get("ports")):
        yield {
            "port_name": text(port.get("name")),
            "port": integer(port.get("port")),
            "protocol": text(port.get("protocol")) or "TCP",
            "target_port": text(port.get("targetPort") or port.get("port")),
        }


def _port(printed: str) -> dict[str, Any]:
    found = _PORT.fullmatch(printed)
    return (
        {"port_name": text(found[1]), "port": int(found[2]), "protocol": found[3]} if found else {}
    )


def _described_ports(description: Description, _: Row) -> Sequence[Row]:
    ports: list[dict[str, Any]] = []
    for key, section in description.children:
        if key == "Port":
            ports.append(_port(section.value))
        elif ports and key == "TargetPort":
            ports[-1]["target_port"] = text(section.value.partition("/")[0])
        elif ports and key == "Endpoints":
            more = _MORE.search(section.value)
            ports[-1]["endpoints"] = len(_addresses(section.value)) + (int(more[1]) if more else 0)
    return ports


def _listed_ports(row: TableRow, _: Row) -> list[Row]:
    return [port for port in map(_port, texts(row.get("PORT(S)"))) if port]


def _addresses(printed: str) -> list[str]:
    """Return the addresses in `192.0.2.1:80,192.0.2.2:80 + 3 more...`, without their ports."""
    endpoints = texts(_MORE.sub("", printed))
    hosts = (re.sub(r"^\[(.*)\]:\d+$|^([^:]*):\d+$", r"\1\2", each) for each in endpoints)
    return list(dict.fromkeys(hosts))


SERVICES = Kind(
    "Service",
    "Services.",
    short=["svc"],
    columns={
        "type": Column(TEXT, "Such as `ClusterIP`", "spec.type", describe="Type", get="TYPE"),
        "cluster_ip": Column(
            TEXT,
            "Its address; `None` if headless",
            "spec.clusterIP",
            describe="IP",
            get="CLUSTERIP",
        ),
        "selector": Column(
            TEXTS,
            "Labels that its pods must have; null if it has no selector",
            ("spec.selector", _selector),
            describe=("Selector", _selector),
            get=("SELECTOR", _selector),
        ),
        "publishes_not_ready": Column(
            FLAG,
            "Whether pods that are not ready get traffic",
            "spec.publishNotReadyAddresses",
            empty=False,
        ),
    },
    details=[Details(SERVICE_PORTS, _ports, describe=_described_ports, get=_listed_ports)],
    selects_pods=True,
    get=GetTable(
        ["NAME CLUSTERIP PORT(S)"],
        {"TYPE": "ClusterIP|NodePort|LoadBalancer|ExternalName"},
        usual=[
            f"{scope}NAME TYPE CLUSTERIP EXTERNALIP PORT(S) AGE" for scope in ("", "NAMESPACE ")
        ],
    ),
    describe=["Session Affinity", "Selector, Type, IP"],
    shapes=["metadata spec.clusterIP"],
)


def _subset_addresses(key: str) -> Convert:
    def describe(description: Description) -> Any:
        if "Subsets" not in description:
            return NOT_SHOWN
        subsets = description["Subsets"].children
        return _addresses(",".join(each.value for name, each in subsets if name == key))

    return describe


def _target_pods(endpoints: Iterable[Fields]) -> list[Any]:
    targets = (get_map(each, "targetRef") for each in endpoints)
    return [target.get("name") for target in targets if target.get("kind") == "Pod"]


def _subset_pods(subsets: Any) -> list[Any]:
    keys = ("addresses", "notReadyAddresses")
    return _target_pods(
        [each for subset in get_maps(subsets) for key in keys for each in get_maps(subset.get(key))]
    )


ENDPOINTS = Kind(
    "Endpoints",
    "The endpoints of services. Each has the name of its service.",
    short=["ep"],
    plural="endpoints",
    table="endpoints",
    columns={
        "ready_addresses": Column(
            TEXTS,
            "Addresses that get traffic; a table shows three at most",
            "subsets[].addresses[].ip",
            describe=_subset_addresses("Addresses"),
            get=("ENDPOINTS", _addresses),
        ),
        "not_ready_addresses": Column(
            TEXTS,
            "Addresses of pods that are not ready",
            "subsets[].notReadyAddresses[].ip",
            describe=_subset_addresses("NotReadyAddresses"),
        ),
        "pods": Column(TEXTS, "The pods behind all these", ("subsets", _subset_pods)),
    },
    refs=[Ref("service", "Service", "name"), Ref("endpoint", "Pod", "pods")],
    get=GetTable(
        ["NAME ENDPOINTS AGE"], {"ENDPOINTS": f"{_SOME_ITEMS}?"}, usual=["NAME ENDPOINTS AGE"]
    ),
    describe=["Subsets"],
    shapes=["metadata subsets"],
)


def _described_endpoints(description: Description) -> Sequence[Fields]:
    """Return the endpoints of a described slice as a manifest has them."""
    endpoints: list[dict[str, Any]] = []
    for line in description.lines:
        key, _, value = (part.strip() for part in line.partition(":"))
        if key == "- Addresses":
            endpoints.append({"addresses": texts(value)})
        elif endpoints and key == "Ready":
            endpoints[-1]["conditions"] = {"ready": value}
        elif endpoints and key == "TargetRef":
            kind, _, name = value.partition("/")
            endpoints[-1]["targetRef"] = {"kind": kind, "name": name}
    return endpoints


def _slice_column(meaning: str, read: Convert, get: Source = None) -> Column:
    return Column(
        TEXTS,
        meaning,
        ("endpoints", lambda listed: read(get_maps(listed))),
        describe=lambda each: (
            read(_described_endpoints(each)) if "Endpoints" in each else NOT_SHOWN
        ),
        get=get,
    )


def _slice_addresses(*readiness: bool) -> Convert:
    """Return a reader of the addresses in these states. An unknown state counts as ready."""
    return lambda endpoints: [
        address
        for each in endpoints
        if (flag(get_map(each, "conditions").get("ready")) is not False) in readiness
        for address in texts(each.get("addresses"))
    ]


def _service_label(labels: str) -> str | None:
    return as_map(texts(labels)).get(_SERVICE_LABEL)


ENDPOINT_SLICES = Kind(
    "EndpointSlice",
    "Endpoint slices.",
    groups=["discovery.k8s.io"],
    columns={
        "service": Column(
            TEXT,
            "Its service",
            f"metadata.labels[{_SERVICE_LABEL}]",
            describe=lambda description: _service_label("\n".join(description["Labels"].items)),
            get=("LABELS", _service_label),
        ),
        "addresses": _slice_column(
            "All its addresses; a table shows three at most",
            _slice_addresses(True, False),
            get=("ENDPOINTS", _addresses),
        ),
        "ready_addresses": _slice_column("Those that get traffic", _slice_addresses(True)),
        "not_ready_addresses": _slice_column("Those that are not ready", _slice_addresses(False)),
        "pods": _slice_column("The pods behind them", _target_pods),
    },
    refs=[Ref("service", "Service", "service"), Ref("endpoint", "Pod", "pods")],
    get=GetTable(
        ["NAME ADDRESSTYPE PORTS ENDPOINTS"],
        dict.fromkeys(("PORTS", "ENDPOINTS"), _SOME_ITEMS),
    ),
    describe=["AddressType"],
    shapes=["metadata addressType"],
)
