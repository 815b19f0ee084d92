"""What to collect, and the limits that keep the load on a sick cluster low."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from analyzer.errors import UsageError
from analyzer.kinds import Kind
from analyzer.schema.collection import Part

PARALLEL_CALLS = 4
MAX_OBJECTS, MAX_CUSTOM_OBJECTS = 100_000, 5_000
"""Of one list."""
MAX_NODES = 10
"""Besides those that the user names."""
MAX_PODS: dict[Part, int] = {"pod-logs": 50, "control-plane-logs": 150}
TAIL_LINES: dict[Part, int] = {
    "pod-logs": 2_000,
    "control-plane-logs": 20_000,
    "kubelet-logs": 50_000,
}
MAX_LOG_BYTES = 32 << 20
_MAX_SECONDS = 86_400

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,252}")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What the user and the rules ask of one collection."""

    parts: Collection[str]
    kinds: tuple[Kind, ...]
    custom_resources: bool
    namespaces: tuple[str, ...]
    """Empty for the whole cluster."""
    nodes: tuple[str, ...]
    interval: float
    """Seconds between the two dumps of a kubelet."""
    timeout: float
    """Seconds for each call."""

    def __post_init__(self) -> None:
        for what, names in (("namespace", self.namespaces), ("node", self.nodes)):
            if wrong := [each for each in names if not is_name(each)]:
                raise UsageError(f"{wrong[0]!r} is not the name of a {what}")
        if not 0 <= self.interval <= _MAX_SECONDS:
            raise UsageError("the interval must be from 0 seconds to a day")
        if not 0 < self.timeout <= _MAX_SECONDS:
            raise UsageError("the timeout must be over 0 seconds, and at most a day")


def is_name(name: object) -> bool:
    """Return True if a name is safe as one segment of a URL and of a path in the archive."""
    return isinstance(name, str) and bool(_NAME.fullmatch(name))
