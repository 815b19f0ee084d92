"""What `case.why()` returns."""

from typing import Any

from analyzer.engine.why import Answer
from analyzer.render.json import why_document
from analyzer.render.text.screen import Screen
from analyzer.render.text.why import render_why


class Why(Answer):
    """Why one object is stuck. Its attributes are named as in the JSON output."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `whystuck why --format json` prints."""
        return why_document(self)

    def __str__(self) -> str:
        return render_why(self, Screen())

    def __repr__(self) -> str:
        return f"<Why {self.status}: {self.summary!r}>"

    def _repr_html_(self) -> str:
        from analyzer.render.html.cards import why_card

        return why_card(self)
