"""Claims that are not bound, and pods that wait for a volume."""

from analyzer.signals.blockers.wait import WaitCheck

CHECKS: tuple[WaitCheck, ...] = ()
