"""What one source says about an install that does not finish."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from analyzer.rulekit import Evidence


@dataclass(frozen=True)
class Sign:
    phase: str
    """A tag of the rule."""
    title: str
    evidence: Sequence[Evidence]
    time: datetime | None
    is_sure: bool = True
