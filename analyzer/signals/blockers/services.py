"""Services with no endpoints, and the aggregated APIs behind them."""

from analyzer.signals.blockers.wait import WaitCheck

CHECKS: tuple[WaitCheck, ...] = ()
