"""Pods that have no node."""

from analyzer.signals.blockers.wait import WaitCheck

CHECKS: tuple[WaitCheck, ...] = ()
