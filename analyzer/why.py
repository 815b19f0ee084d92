"""The answer of `case.why()` as users hold it."""

from typing import Any

from analyzer.engine.why import Answer
from analyzer.render.terminal import Screen
from analyzer.render.why import why_document, why_html, why_text


class Why(Answer):
    """Why one object is stuck. Its attributes are named as in the JSON output."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `whystuck why --format json` prints."""
        return why_document(self)

    def __str__(self) -> str:
        return why_text(self, Screen())

    def __repr__(self) -> str:
        return f"<Why {self.status}: {self.summary!r}>"

    def _repr_html_(self) -> str:
        return why_html(self)
