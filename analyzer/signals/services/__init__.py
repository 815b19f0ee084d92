"""What is behind a Service, and how its selector or its ports fail to fit that."""

from analyzer.signals.services.backends import backends, has_endpoints
from analyzer.signals.services.mismatch import Mismatch
from analyzer.signals.services.ports import wrong_port
from analyzer.signals.services.selector import wrong_selector
from analyzer.signals.snapshot import KubeObject
from analyzer.signals.snapshot.memo import remembered

__all__ = ["Mismatch", "mismatch_of"]


@remembered
def mismatch_of(service: KubeObject) -> Mismatch | None:
    """Return what does not fit between a Service and its pods."""
    if not service["selector"]:
        return None
    if backends(service):
        return wrong_port(service)
    return None if has_endpoints(service) else wrong_selector(service)
