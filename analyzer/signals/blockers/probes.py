"""Running pods that are not ready."""

from analyzer.signals.blockers.wait import WaitCheck

CHECKS: tuple[WaitCheck, ...] = ()
