"""What the scheduler weighs for a pod besides its nodes: requests, pod affinity and spread."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from analyzer.kinds import selectors
from analyzer.kinds.columns import NOT_SHOWN
from analyzer.kinds.declaration import Details, DetailsTable
from analyzer.kinds.forms import Description
from analyzer.kinds.pod_specs import REQUIRED, containers_of, described_containers
from analyzer.kinds.values import Fields, as_map, get_map, get_maps, integer, quantity, text, texts
from analyzer.schema.table import FLAG, INTEGER, TEXT, TEXTS, Row

POD_AFFINITIES = DetailsTable(
    "pod_affinities",
    "The required pod affinity and anti-affinity terms of pods.",
    {
        "anti": (FLAG, "True for anti-affinity"),
        "topology_key": (TEXT, "The node label that says what is near"),
        "selector": (TEXTS, "Which pods count"),
        "namespaces": (TEXTS, "Their namespaces; empty for the pod's own, null for a selector"),
    },
)
TOPOLOGY_SPREADS = DetailsTable(
    "topology_spreads",
    "The topology spread constraints of pods.",
    {
        "topology_key": (TEXT, "The node label to spread over"),
        "max_skew": (INTEGER, "The largest difference allowed"),
        "required": (FLAG, "True for `DoNotSchedule`"),
        "selector": (TEXTS, "Which pods count"),
    },
)

_DESCRIBED_SPREAD = re.compile(
    r"(\S+):(\w+) when max skew (\d{1,9}) is exceeded(?: for selector (.+))?"
)


def requests(spec: Any) -> list[str]:
    """Return what the scheduler reserves for a pod, in cores, bytes or items."""
    containers = [
        (is_init and each.get("restartPolicy") != "Always", get_map(each, "resources", "requests"))
        for is_init, each in containers_of(spec)
    ]
    return _total(containers, get_map(spec, "overhead"))


def described_requests(description: Description) -> Any:
    if not description.is_whole:  # Some containers may have been cut out of the paste.
        return NOT_SHOWN
    containers = [
        (is_init, as_map(texts(each["Requests"].items)))
        for is_init, _, each in described_containers(description)
    ]
    return _total(containers, {})


def _total(containers: Iterable[tuple[bool, Fields]], overhead: Fields) -> list[str]:
    """Return the most that the containers need at one time, plus the overhead.

    Each container is given as whether it ends before the next starts, and its requests.
    """
    running: dict[str, float] = {}
    peak: dict[str, float] = {}
    for ends, amounts in containers:
        for name, amount in amounts.items():
            needed = running.get(name, 0) + (quantity(amount) or 0)
            if needed >= peak.get(name, 0):
                peak[name] = needed
            if not ends:
                running[name] = needed
    for name, amount in overhead.items():
        peak[name] = peak.get(name, 0) + (quantity(amount) or 0)
    return [_as_pair(name, peak[name]) for name in sorted(peak, key=str)]


@lru_cache(maxsize=1024)  # Printing a float is slow, and pods ask for the same few amounts.
def _as_pair(name: str, amount: float) -> str:
    return f"{name}={round(amount, 3):.15g}"


def _affinities(fields: Fields, _: Row) -> Iterator[Row]:
    if not (affinity := get_map(fields, "spec", "affinity")):
        return
    for key in ("podAffinity", "podAntiAffinity"):
        for term in get_maps(get_map(affinity, key).get(REQUIRED)):
            namespaces = None if "namespaceSelector" in term else texts(term.get("namespaces"))
            yield {
                "anti": key == "podAntiAffinity",
                "topology_key": text(term.get("topologyKey")),
                "selector": selectors.label_selector(term.get("labelSelector")),
                "namespaces": namespaces,
            }


def _spreads(fields: Fields, _: Row) -> Iterator[Row]:
    for spread in get_maps(get_map(fields, "spec").get("topologySpreadConstraints")):
        yield {
            "topology_key": text(spread.get("topologyKey")),
            "max_skew": integer(spread.get("maxSkew")),
            "required": spread.get("whenUnsatisfiable") == "DoNotSchedule",
            "selector": selectors.label_selector(spread.get("labelSelector")),
        }


def _described_spreads(description: Description, _: Row) -> Iterator[Row]:
    for line in description["Topology Spread Constraints"].items:
        if found := _DESCRIBED_SPREAD.fullmatch(line):
            yield {
                "topology_key": found[1],
                "max_skew": int(found[3]),
                "required": found[2] == "DoNotSchedule",
                "selector": found[4] and selectors.requirements(found[4]),
            }


DETAILS = (
    Details(POD_AFFINITIES, _affinities),
    Details(TOPOLOGY_SPREADS, _spreads, describe=_described_spreads),
)
