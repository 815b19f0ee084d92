"""One way in which a Service does not fit the pods that it is meant for."""

from dataclasses import dataclass
from typing import Literal

from analyzer.schema.table import Row
from analyzer.signals.snapshot import KubeObject


@dataclass(frozen=True)
class Mismatch:
    cause: Literal["selector", "target-port", "protocol"]
    backend: KubeObject
    """One of the pods that the Service is meant for, or their workload."""
    is_likely: bool
    """False if a Service that works can look the same."""
    port: Row | None = None
    """The port of the Service."""
    in_use: Row | None = None
    """The log line or the probe which shows that the program uses the port that it declares."""

    @property
    def holds_if_unready(self) -> bool:
        """Whether it is a fault even before a pod is ready. A probe that fails proves nothing."""
        if not (self.is_likely and self.port):
            return False
        if self.cause == "protocol":
            return True
        if not self.in_use:
            return False
        return self.in_use["port"] == str(self.port["port"]) or not self.backend.event("Unhealthy")
