"""Controllers whose pods the API server refuses, and the webhooks that it calls."""

from analyzer.signals.blockers.wait import WaitCheck

CHECKS: tuple[WaitCheck, ...] = ()
