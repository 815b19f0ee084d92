"""Write a result as GitHub-flavoured Markdown, for tickets. Text from the input stays text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from analyzer.engine.result import Action, Advice, Finding, Result
from analyzer.render import phrases
from analyzer.render.errors import error_quote, error_summary, unexplained_title
from analyzer.render.headlines import Headline
from analyzer.render.quoting import place, safe, shorten
from analyzer.render.summary import Summary
from analyzer.wording import listed

_MOST_EVIDENCE, _MOST_ITEMS, _LONGEST_QUOTE = 8, 20, 400
_MARKUP = re.compile(r"[\\`*\[\]<&|~#$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)(^[-+=>]|(?<=\d)[.)](?= |$))")
# Trackers make links, mentions and emoji of these even when they are escaped.
_LIVE_WORD = re.compile(r"://|www\.|@|#\d|:\w*[a-z]\w*:", re.IGNORECASE)


def render_markdown(result: Result) -> str:
    return "\n\n".join(filter(None, _blocks(Summary(result)))) + "\n"


def _blocks(summary: Summary) -> Iterator[str]:
    result = summary.result
    yield "# whystuck report" + " (redacted)" * result.redacted
    yield _text(f"{phrases.cluster_sentence(result)} {phrases.reading_sentence(result)}")
    yield _bullets(map(_text, result.context))
    if summary.no_alarm:
        yield f"**{_text(summary.no_alarm)}**"
    if summary.gate is not None:
        yield f"**The gate {'passed' if summary.gate.passed else 'failed'}.**"
        yield _bullets(map(_text, summary.gate.reasons))
    for title, headlines in summary.sections:
        yield f"**{title}**" if title else ""
        for headline in headlines:
            yield from _in_full(headline)
    if summary.lesser:
        yield "## Lesser findings"
        yield _bullets(map(_in_a_line, summary.lesser))
    if summary.unexplained:
        yield f"## {unexplained_title(summary.unexplained).rstrip(':')}"
    for entry in summary.unexplained:
        yield f"- {_text(error_summary(entry))} ({_code(place(entry))})"
        yield _fenced(error_quote(entry, _LONGEST_QUOTE), "text", indent=2)
    yield "## Coverage"
    yield "\n".join(filter(None, _coverage(summary)))


def _in_full(headline: Headline) -> Iterator[str]:
    prefix, root, symptoms = headline
    yield f"## {prefix}{root.severity.upper()}: {_text(root.title)}"
    baselined = ", in the baseline" * root.baselined
    facts = {
        "Confidence": f"{root.confidence} ({root.id}{baselined})",
        "When": phrases.when(root),
        "Chain": " -> ".join(phrases.chain_steps(root)),
        "Changed": "; ".join(each.note for each in root.changes_before),
        "Why": root.why,
        "Ruled out": phrases.ruled_out(root),
    }
    yield _bullets(f"**{label}:** {_text(words)}" for label, words in facts.items() if words)
    yield "### Evidence"
    for number, item in enumerate(root.citations[:_MOST_EVIDENCE], start=1):
        label = _text(item.label) + " (inferred)" * item.inferred
        yield f"{number}. **{label}:** {_text(item.note)} ({_code(place(item))})"
        if item.text:
            yield _fenced(shorten(item.text.strip(), _LONGEST_QUOTE), "text", indent=3)
    if more := root.citations[_MOST_EVIDENCE:]:
        yield f"The JSON report has {len(more)} more."
    if symptoms:
        yield "### Led to"
        yield _bullets(f"{_in_a_line(each)}: {_text(each.because or '')}" for each in symptoms)
    yield from _steps("Now", root.advice.now)
    yield from _fixes(root.advice)
    yield from _steps("Confirm", root.advice.confirm)


def _in_a_line(finding: Finding) -> str:
    about = ", ".join(filter(None, (finding.confidence, finding.id, phrases.when(finding))))
    return f"**{finding.severity.upper()}** {_text(f'{finding.title} ({about})')}"


def _steps(heading: str, actions: Sequence[Action]) -> Iterator[str]:
    if actions:
        yield f"### {heading}"
    for action in actions:
        risk = f" **Risk:** {_text(action.risk)}" if action.risk else ""
        yield f"- {_text(action.text)}{risk}"
        if action.command:
            yield _fenced(action.command, "sh", indent=2)


def _fixes(advice: Advice) -> Iterator[str]:
    if not advice.fixes:
        return
    yield "### Fix"
    yield phrases.fix_verdict(advice)
    rows = [("Fix", "In this cluster", "Fixed in", "What it does"), ("---",) * 4]
    for fix in advice.fixes:
        link = f"[{_escaped(phrases.fix_name(fix))}](<{fix.url}>)"
        rows.append((link, fix.status, _escaped(phrases.fix_releases(fix)), _escaped(fix.summary)))
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _coverage(summary: Summary) -> Iterator[str]:
    result = summary.result
    for check in summary.checks("error"):
        yield f"- **Rule failed:** {_text(f'{check.rule}: {check.reason}')}"
    if missing := summary.missing_check:
        yield _unchecked(phrases.possible_cause(missing), missing.collect)
    if clear := summary.checks("clear"):
        names = (each.rule + " (on incomplete input)" * each.partial for each in clear)
        yield f"- **Clear:** {_text(', '.join(names))}"
    alike: defaultdict[tuple[str | None, str | None], list[str]] = defaultdict(list)
    for check in summary.checks("not_checked"):
        if check is not missing:
            alike[check.reason, check.collect].append(check.rule)
    for (reason, collect), rules in alike.items():
        yield _unchecked(f"{', '.join(rules)}: {reason}.", collect)
    yield _bullets(
        f"**Problem:** {_code(place(each))}: {_text(each.message)}" for each in result.problems
    )
    yield _bullets(
        f"**Assumed** for {listed([*map(_code, paths)], 1)}: {_text(message)}"
        for message, paths in summary.assumptions
    )


def _unchecked(words: str, collect: str | None) -> str:
    command = f" Collect: {_code(collect)}" if collect else ""
    return f"- **Not checked:** {_text(words)}{command}"


def _bullets(items: Iterable[str]) -> str:
    lines = [f"- {item}" for item in items]
    more = [f"- and {len(lines) - _MOST_ITEMS:,} more"] if len(lines) > _MOST_ITEMS else []
    return "\n".join([*lines[:_MOST_ITEMS], *more])


def _text(text: str) -> str:
    """Return Markdown that shows this text as it is, with no markup, link or mention."""
    words = (
        _code(word) if _LIVE_WORD.search(word) else _escaped(word) for word in safe(text).split()
    )
    return _BLOCK_START.sub(r"\1\\\2", " ".join(words))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", safe(text))


def _code(text: str) -> str:
    ticks, gap = _ticks(text, least=1), " " * ("`" in text)
    return f"{ticks}{gap}{safe(text)}{gap}{ticks}"


def _fenced(text: str, language: str, *, indent: int) -> str:
    fence = _ticks(text, least=3)
    return "\n".join(" " * indent + line for line in (fence + language, safe(text), fence))


def _ticks(text: str, *, least: int) -> str:
    """Return more backticks than any run of them in `text`."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
