"""Moved to `analyzer.signals.workloads`."""

from analyzer.signals.workloads import CONTROL_PLANE, kubelet_events, workload

__all__ = ["CONTROL_PLANE", "kubelet_events", "workload"]
