"""When nodes were not Ready, when they restarted, and what became of their heartbeats."""

from analyzer.signals.nodes.outages import node_outages
from analyzer.signals.nodes.starts import restarts

__all__ = ["node_outages", "restarts"]
