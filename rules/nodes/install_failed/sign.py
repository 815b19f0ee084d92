"""What one source says about an install that does not finish."""

from collections.abc import Sequence
from dataclasses import dataclass

from analyzer.rulekit import Evidence


@dataclass(frozen=True)
class Sign:
    """A failure or a wait in one phase of an install."""

    phase: str
    """A tag of the rule."""
    title: str
    evidence: Sequence[Evidence]
    is_sure: bool = True
    """False if the install may still overcome it."""
    is_waiting: bool = False
    """Whether it only waits, or timed out, so that the fault may be on other hosts."""
