"""Choose which dumps of a crash loop to shorten, so that memory does not grow with their number."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from analyzer.sources.source import Origin

MOST_GOROUTINES = 100_000
"""No dump is shortened until the case holds this many."""
WHOLE_DUMPS = 20
"""This many dumps of each crash are always kept whole."""


class CrashLoops:
    """Counts the dumps of each crash: the same stack failing in containers of the same name."""

    def __init__(self) -> None:
        self._dumps: Counter[tuple[object, ...]] = Counter()

    def repeats(
        self, rows: pl.DataFrame, crashes: dict[int, Origin], locking: Sequence[int], held: int
    ) -> list[int]:
        """Return the sections among `crashes` that repeat a crash and show no long lock wait."""
        is_stalled = pl.col("stack").is_in(locking) & (pl.col("minutes") > 0)
        sections = (
            rows.filter(pl.col("section").is_in(list(crashes)))
            .group_by("section", maintain_order=True)
            .agg(pl.col("stack").first(), stalled=is_stalled.any())
        )
        found = []
        for section, stack, stalled in sections.iter_rows():
            crash = (crashes[section].namespace, crashes[section].container, stack)
            self._dumps[crash] += 1
            if held > MOST_GOROUTINES and self._dumps[crash] > WHOLE_DUMPS and not stalled:
                found.append(section)
        return found
