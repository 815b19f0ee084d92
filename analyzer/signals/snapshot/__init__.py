"""The cluster's objects as Python objects, for code that reasons about one object at a time."""

from analyzer.signals.snapshot.events import LoggedEvent
from analyzer.signals.snapshot.index import Snapshot
from analyzer.signals.snapshot.kube_object import CURRENT_SECONDS, WORKLOAD_KINDS, KubeObject

__all__ = ["CURRENT_SECONDS", "WORKLOAD_KINDS", "KubeObject", "LoggedEvent", "Snapshot"]
