"""Containers and jobs that keep failing."""

from analyzer.signals.blockers.wait import WaitCheck

CHECKS: tuple[WaitCheck, ...] = ()
