"""`Finding`: a finding of the public API, with its evidence as a frame and its plot."""

from dataclasses import asdict, fields
from typing import TYPE_CHECKING

import polars as pl

from analyzer.engine import result
from analyzer.schema.findings import EVIDENCE

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Finding(result.Finding):
    """One thing that went wrong. Its attributes are named as in the JSON output."""

    @property
    def evidence(self) -> pl.DataFrame:
        """The lines and objects that it cites."""
        return EVIDENCE.frame(
            {**asdict(item), "context": [*item.context]} for item in self.citations
        )

    def plot(self) -> "Figure":
        """Draw its picture as a matplotlib figure."""
        from analyzer.render.plots import plot_finding

        return plot_finding(self)

    def __repr__(self) -> str:
        return f"<Finding {self.id}: {self.severity}, {self.confidence}: {self.title!r}>"

    def _repr_html_(self) -> str:
        from analyzer.render.html.cards import finding_card

        return finding_card(self)

    @classmethod
    def _of(cls, finding: result.Finding) -> "Finding":
        return cls(**{each.name: getattr(finding, each.name) for each in fields(finding)})
