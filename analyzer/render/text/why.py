"""Write the screen of `whystuck why`: a tree of what waits for what, and the findings."""

from collections.abc import Sequence
from dataclasses import replace

from analyzer.engine.why import Answer, Blocker, ObjectEvent
from analyzer.render.quoting import Place, shorten
from analyzer.render.text.finding import FindingWriter
from analyzer.render.text.screen import Screen
from analyzer.wording import counted, listed, span

END_WORDS = {"root": "root", "open": "open end", "cycle": "cycle", "repeat": "see above"}
"""By the way in which a chain ends at an object. The card shares these, and the functions."""

_MOST_FINDINGS, _MOST_WARNINGS = 4, 2
_LONGEST_MESSAGE = 300
_DEEPEST_INDENT = 36


def render_why(answer: Answer, screen: Screen, *, everything: bool = False) -> str:
    """Return the summary, the tree and the findings of its roots."""
    screen.paragraph(answer.summary, bold=True)
    screen.gap()
    _TreeWriter(screen, everything).write(answer.tree)
    if answer.holds_up:
        screen.gap()
        screen.note("It holds up", listed(answer.holds_up, most=5))
    writer = FindingWriter(screen, None)
    shown = answer.findings if everything else answer.findings[:_MOST_FINDINGS]
    for finding in shown:
        writer.heading(finding)
        # The tree has shown the chain.
        without_chain = replace(finding, chain=())
        if everything:
            writer.full(without_chain)
        else:
            writer.main(without_chain, ())
    if more := len(answer.findings) - len(shown):
        screen.gap()
        screen.note("Also", f"{counted(more, 'more finding')} (--all)")
    return screen.finish()


def label(blocker: Blocker, above: str | None = None) -> str:
    """Return an object's kind and name, with its namespace unless that is the one above."""
    namespace = blocker.namespace if blocker.namespace != above else None
    if not blocker.name:
        return blocker.kind + (f" in {namespace}" if namespace else "")
    return f"{blocker.kind} {'/'.join(filter(None, (namespace, blocker.name)))}"


def state(blocker: Blocker) -> str:
    """Return an object's state, how long it has lasted, and how many others share it."""
    notes = [f"for {span(blocker.seconds)}"] if blocker.seconds else []
    notes += [f"and {len(blocker.alike):,} more like it"] if blocker.alike else []
    return blocker.state + (f" ({'; '.join(notes)})" if notes else "")


def event_line(event: ObjectEvent) -> str:
    """Return words such as `FailedMount (x12, 40 s ago): ...`."""
    notes = [f"x{event.count}"] if (event.count or 0) > 1 else []
    notes += [f"{span(event.age_seconds)} ago"] if event.age_seconds else []
    when = f" ({', '.join(notes)})" if notes else ""
    return f"{event.reason or 'Event'}{when}: {event.message}"


def shown_events(blocker: Blocker) -> Sequence[ObjectEvent]:
    """Return the warnings that say more than the object's evidence does."""
    notes = " ".join(each.note for each in blocker.evidence)
    warnings = (x for x in blocker.events if x.type == "Warning" and x.message not in notes)
    return list(warnings)[:_MOST_WARNINGS]


class _TreeWriter:
    def __init__(self, screen: Screen, everything: bool) -> None:
        self._screen, self._everything = screen, everything

    def write(
        self, blocker: Blocker, branch: str = "", indent: str = "", namespace: str | None = None
    ) -> None:
        """Write an object after `branch`, and all that belongs to it after `indent`."""
        screen = self._screen
        own = next((each for each in blocker.evidence if each.label == "Object"), None)
        end = f"[{END_WORDS[blocker.end]}] " if blocker.end else ""
        inner = indent + ("│ " if blocker.waits_for or blocker.left_out else "  ")
        heading = f"{end}{label(blocker, namespace)}: {state(blocker)}"
        margin = self._screen.cite(own) if own else ""
        screen.paragraph(heading, lead=branch, indent=inner + "  ", margin=margin, bold=True)
        for item in blocker.evidence:
            if item is not own:
                self._detail(item.note, inner, item)
        for event in blocker.events if self._everything else shown_events(blocker):
            self._detail(event_line(event), inner, event)
        if blocker.command:  # Never wrapped, so that it can be pasted.
            screen.put(inner, "Fetch: ", screen.styled(blocker.command, "green"))
        indent = indent[-_DEEPEST_INDENT:]
        for each in blocker.waits_for:
            is_last = each is blocker.waits_for[-1] and not blocker.left_out
            branch, below = ("└─ ", "   ") if is_last else ("├─ ", "│  ")
            self.write(each, indent + branch, indent + below, blocker.namespace or namespace)
        if blocker.left_out:
            screen.put(indent, f"└─ and {blocker.left_out:,} more")

    def _detail(self, text: str, indent: str, cited: Place) -> None:
        shown = text if self._everything else shorten(text, _LONGEST_MESSAGE)
        margin = self._screen.cite(cited)
        self._screen.paragraph(shown, lead=indent, indent=indent + "  ", margin=margin)
