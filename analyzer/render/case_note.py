"""Write findings as plain text with no wrapping: for a support case, and for JUnit."""

from collections.abc import Iterator, Sequence

from analyzer.engine.result import Action, ErrorEntry
from analyzer.render import phrases
from analyzer.render.errors import error_quote, error_summary, unexplained_title
from analyzer.render.headlines import Headline
from analyzer.render.quoting import place, safe, shorten
from analyzer.render.summary import Summary
from analyzer.wording import counted, listed

_MOST_HEADLINES, _MOST_RULES = 5, 8
_BRIEF_EVIDENCE, _MOST_EVIDENCE = 5, 10
_LONGEST_QUOTE = 300


def case_note(summary: Summary) -> str:
    """Return the note with no hard wrapping, since ticket systems wrap for themselves."""
    paragraphs = [
        [phrases.cluster_sentence(summary.result), *summary.result.context],
        [summary.no_alarm] if summary.no_alarm else [],
        *(plain_lines(each, brief=True) for each in summary.headlines[:_MOST_HEADLINES]),
        _errors(summary.unexplained),
        _caveats(summary),
    ]
    return "\n\n".join(filter(None, ("\n".join(map(safe, lines)) for lines in paragraphs)))


def plain_lines(headline: Headline, *, brief: bool) -> Iterator[str]:
    """Yield a finding's lines. `brief` leaves out the quotes, and all steps but the first."""
    prefix, root, symptoms = headline
    advice, steps = root.advice, 1 if brief else None
    yield f"{prefix}{root.title} ({root.severity} severity, {root.confidence})."
    if when := phrases.when(root):
        yield f"When: {when}."
    if root.caused_by and not brief:
        yield f"Caused by: {', '.join(root.caused_by)}"
    if root.why:
        yield f"Why: {root.why}"
    yield "Evidence:"
    for item in root.citations[: _BRIEF_EVIDENCE if brief else _MOST_EVIDENCE]:
        yield f"- {item.label}{' (inferred)' * item.inferred}: {item.note} [{place(item)}]"
        if item.text and not brief:
            yield f"    {shorten(item.text.strip(), _LONGEST_QUOTE)}"
    if chain := phrases.chain_steps(root):
        yield f"Chain: {' -> '.join(chain)}."
    for item in root.changes_before:
        yield f"Changed: {item.note} [{place(item)}]"
    if root.ruled_out:
        yield f"Ruled out: {phrases.ruled_out(root)}"
    if symptoms:
        yield f"Led to: {'; '.join(each.title for each in symptoms)}."
    yield from _steps("Now", advice.now[:steps])
    if advice.fixes:
        yield f"Fix: {phrases.fix_verdict(advice)}"
    for fix in advice.fixes:
        yield f"- {phrases.fix_name(fix)} ({fix.status}): {phrases.fix_releases(fix)}. {fix.url}"
    yield from _steps("Confirm", advice.confirm[:steps])


def _steps(label: str, actions: Sequence[Action]) -> Iterator[str]:
    for action in actions:
        yield f"{label}: {phrases.with_risk(action)}"
        if action.command:
            yield f"    {action.command}"


def _errors(entries: Sequence[ErrorEntry]) -> Iterator[str]:
    if entries:
        yield unexplained_title(entries)
    for entry in entries:
        yield f"- {error_summary(entry)}: {error_quote(entry)} [{place(entry)}]"


def _caveats(summary: Summary) -> Iterator[str]:
    others = [*(each.finding for each in summary.headlines[_MOST_HEADLINES:]), *summary.lesser]
    rules = {
        "Also found": [each.rule for each in others],
        "Rules that failed": [each.rule for each in summary.checks("error")],
        "Not checked, for lack of data": [each.rule for each in summary.checks("not_checked")],
    }
    for label, ids in rules.items():
        if ids:
            yield f"{label}: {listed(list(dict.fromkeys(ids)), _MOST_RULES)}."
    if problems := summary.result.problems:
        yield f"The input has {counted(len(problems), 'problem')}; see the report."
