"""The errors of a case: each occurrence, the known harmless ones, and their ranking."""

from analyzer.signals.errors.occurrences import occurrences
from analyzer.signals.errors.ranking import ranked_errors

__all__ = ["occurrences", "ranked_errors"]
