"""What the node rules share: outages, restarts, heartbeats, failed requests and systemd units."""

from analyzer.signals.nodes.outages import node_outages
from analyzer.signals.nodes.starts import restarts

__all__ = ["node_outages", "restarts"]
