"""The answer of `whystuck why` as a tree for a terminal, as JSON, and as HTML for Jupyter."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from analyzer.engine.why import Answer, Blocker, ObjectEvent
from analyzer.render.citations import Footnotes
from analyzer.render.json import SCHEMA, finding_document, plain
from analyzer.render.phrases import Place
from analyzer.render.terminal import Screen, safe, shorten
from analyzer.render.text_finding import FindingWriter
from analyzer.wording import counted, listed, span

_END_WORDS = {"root": "root", "open": "open end", "cycle": "cycle", "repeat": "see above"}
_MOST_FINDINGS, _MOST_WARNINGS = 4, 2
_LONGEST_MESSAGE = 300
_DEEPEST_INDENT = 36


def why_text(answer: Answer, screen: Screen, *, everything: bool = False) -> str:
    """Return the summary, the tree and the findings of its roots."""
    footnotes = Footnotes()
    screen.paragraph(answer.summary, bold=True)
    screen.gap()
    _TreeWriter(screen, footnotes, everything).write(answer.tree)
    if answer.holds_up:
        screen.gap()
        screen.note("It holds up", listed(answer.holds_up, most=5))
    writer = FindingWriter(screen, footnotes, None)
    shown = answer.findings if everything else answer.findings[:_MOST_FINDINGS]
    for finding in shown:
        writer.heading(finding)
        # The tree has shown the chain.
        without_chain = replace(finding, chain=())
        if everything:
            writer.whole(without_chain)
        else:
            writer.brief(without_chain, ())
    if more := len(answer.findings) - len(shown):
        screen.gap()
        screen.note("Also", f"{counted(more, 'more finding')} (--all)")
    footnotes.write(screen)
    return screen.text()


def why_document(answer: Answer) -> dict[str, Any]:
    """Return what `--format json` prints."""
    findings = [finding_document(each) for each in answer.findings]
    return plain({"schema": SCHEMA, **vars(answer), "findings": findings})


def why_html(answer: Answer) -> str:
    """Return the card that Jupyter shows."""
    from analyzer.render.templating import fill

    helpers = {each.__name__: each for each in (label, state, event_line, shown_events)}
    return fill("why_card.html", answer=answer, end_words=_END_WORDS, **helpers)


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
    def __init__(self, screen: Screen, footnotes: Footnotes, everything: bool) -> None:
        self._screen, self._footnotes, self._everything = screen, footnotes, everything

    def write(
        self, blocker: Blocker, branch: str = "", indent: str = "", namespace: str | None = None
    ) -> None:
        """Write an object after `branch`, and all that belongs to it after `indent`."""
        screen = self._screen
        own = next((each for each in blocker.evidence if each.label == "Object"), None)
        end = f"[{_END_WORDS[blocker.end]}] " if blocker.end else ""
        inner = indent + ("│ " if blocker.waits_for or blocker.left_out else "  ")
        heading = f"{end}{label(blocker, namespace)}: {state(blocker)}"
        self._wrapped(heading, branch, inner + "  ", own, bold=True)
        for item in blocker.evidence:
            if item is not own:
                self._wrapped(self._cut(item.note), inner, inner + "  ", item)
        for event in blocker.events if self._everything else shown_events(blocker):
            self._wrapped(self._cut(event_line(event)), inner, inner + "  ", event)
        if blocker.command:  # Never wrapped, so that it can be pasted.
            screen.put(inner, "Fetch: ", screen.styled(blocker.command, "green"))
        indent = indent[-_DEEPEST_INDENT:]
        for each in blocker.waits_for:
            is_last = each is blocker.waits_for[-1] and not blocker.left_out
            branch, below = ("└─ ", "   ") if is_last else ("├─ ", "│  ")
            self.write(each, indent + branch, indent + below, blocker.namespace or namespace)
        if blocker.left_out:
            screen.put(indent, f"└─ and {blocker.left_out:,} more")

    def _cut(self, text: str) -> str:
        return text if self._everything else shorten(text, _LONGEST_MESSAGE)

    def _wrapped(
        self, text: str, first: str, rest: str, cited: Place | None, *, bold: bool = False
    ) -> None:
        screen = self._screen
        mark = self._footnotes.cite(cited) if cited else ""
        room = max(20, screen.width - len(rest))
        lines = textwrap.wrap(safe(text), room, break_long_words=False, break_on_hyphens=False)
        if not lines or len(lines[-1]) + 2 + len(mark) > room:
            lines += [""] if mark else []
        for number, line in enumerate(lines, 1):
            start = first if number == 1 else rest
            margin = mark.rjust(screen.width - len(start + line)) if number == len(lines) else ""
            screen.put(
                start, screen.styled(line, bold=bold), screen.styled(margin.rstrip(), dim=True)
            )
