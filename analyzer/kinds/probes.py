"""The liveness, readiness and startup probes of a pod's containers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from analyzer.kinds.declaration import Details, DetailsTable
from analyzer.kinds.forms import Description
from analyzer.kinds.pod_specs import CONTAINER, containers_of, described_containers
from analyzer.kinds.values import Fields, get_map, integer, text
from analyzer.schema.table import INTEGER, TEXT, Row

PROBES = DetailsTable(
    "probes",
    "The liveness, readiness and startup probes of pods.",
    {
        **CONTAINER,
        "probe": (TEXT, "`liveness`, `readiness` or `startup`"),
        "action": (TEXT, "`http`, `https`, `tcp`, `grpc` or `exec`"),
        "port": (TEXT, "A port's number or name"),
        "url_path": (TEXT, "The path of an HTTP probe, without its query"),
        "delay_seconds": (INTEGER, "Initial delay"),
        "timeout_seconds": (INTEGER, "Timeout"),
        "period_seconds": (INTEGER, "Period"),
        "failures": (INTEGER, "Failure threshold"),
    },
)


class _Setting(NamedTuple):
    field: str
    described_as: str
    default: int


_SETTINGS = {
    "delay_seconds": _Setting("initialDelaySeconds", "delay", 0),
    "timeout_seconds": _Setting("timeoutSeconds", "timeout", 1),
    "period_seconds": _Setting("periodSeconds", "period", 10),
    "failures": _Setting("failureThreshold", "#failure", 3),
}
_FIELDS = {"liveness": "livenessProbe", "readiness": "readinessProbe", "startup": "startupProbe"}
_ACTIONS = {"httpGet": "http", "tcpSocket": "tcp", "grpc": "grpc", "exec": "exec"}
_DESCRIBED_PROBE = re.compile(
    r"(?:http-get (?P<scheme>https?)://|(?P<action>tcp|grpc)(?:-socket)? )"
    r"[^\s/]*:(?P<port>[\w-]+)(?P<path>/(?:(?!%3F)[^\s?])*)?|exec "
)
_DESCRIBED_SETTING = re.compile(r"(#?\w+)=(\d{1,9})")


def _probes(fields: Fields, _: Row) -> Iterator[Row]:
    for _init, container in containers_of(fields.get("spec")):
        for name, field in _FIELDS.items():
            if field in container and (probe := get_map(container, field)):
                yield {"container": text(container.get("name")), "probe": name, **_probe(probe)}


def _probe(probe: Fields) -> Row:
    key = next((key for key in _ACTIONS if key in probe), "")
    handler = get_map(probe, key)
    return {
        "action": "https" if handler.get("scheme") == "HTTPS" else _ACTIONS.get(key),
        "port": text(handler.get("port")),
        "url_path": (text(handler.get("path")) or "").partition("?")[0] or None,
        **{
            name: integer(probe.get(each.field)) or each.default for name, each in _SETTINGS.items()
        },
    }


def _described_probes(description: Description) -> Iterator[Row]:
    for _init, container_name, container in described_containers(description):
        for name in _FIELDS:
            if found := _DESCRIBED_PROBE.match(container[name.capitalize()].value):
                yield {"container": container_name, "probe": name, **_described_probe(found)}


def _described_probe(found: re.Match[str]) -> Row:
    numbers = dict(_DESCRIBED_SETTING.findall(found.string))
    return {
        "action": found["scheme"] or found["action"] or "exec",
        "port": found["port"],
        "url_path": found["path"],
        **{name: integer(numbers.get(each.described_as)) for name, each in _SETTINGS.items()},
    }


def _shown_probes(description: Description, _: Row) -> list[Row] | None:
    """Return None if a paste that was cut has no probe: it may have been left out."""
    probes = list(_described_probes(description))
    return probes if probes or description.is_whole else None


DETAILS = Details(PROBES, _probes, describe=_shown_probes)
