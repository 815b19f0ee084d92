"""whystuck: what was stuck in an OpenShift or Kubernetes cluster, why, and what fixes it.

The names in `__all__` are the public API, and `analyzer.rulekit` is provisional. Every other
module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from analyzer.errors import NothingRecognisedError, UnreachableError, UsageError, WhystuckError

if TYPE_CHECKING:
    from analyzer.api.case import Case
    from analyzer.api.collecting import collect_bundle, collect_commands
    from analyzer.api.comparing import compare
    from analyzer.api.explaining import explain, list_rules
    from analyzer.api.finding import Finding
    from analyzer.api.loading import load
    from analyzer.api.showing import show
    from analyzer.api.why import Why
    from analyzer.collect.collector import Collection
    from analyzer.fleet.scanning import scan
    from analyzer.fleet.summary import Fleet
    from analyzer.gate.verdict import Verdict

__all__ = [
    "Case",
    "Collection",
    "Finding",
    "Fleet",
    "NothingRecognisedError",
    "UnreachableError",
    "UsageError",
    "Verdict",
    "Why",
    "WhystuckError",
    "collect_bundle",
    "collect_commands",
    "compare",
    "explain",
    "list_rules",
    "load",
    "scan",
    "show",
]
__version__ = "0.1.0"

# Imported on first use, so that `whystuck --help` does not wait for Polars.
_HOMES = {
    "Case": "analyzer.api.case",
    "Collection": "analyzer.collect.collector",
    "Finding": "analyzer.api.finding",
    "Fleet": "analyzer.fleet.summary",
    "Verdict": "analyzer.gate.verdict",
    "Why": "analyzer.api.why",
    "collect_bundle": "analyzer.api.collecting",
    "collect_commands": "analyzer.api.collecting",
    "compare": "analyzer.api.comparing",
    "explain": "analyzer.api.explaining",
    "list_rules": "analyzer.api.explaining",
    "load": "analyzer.api.loading",
    "scan": "analyzer.fleet.scanning",
    "show": "analyzer.api.showing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'analyzer' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
