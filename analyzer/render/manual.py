"""Write a rule's manual page, for `whystuck explain` and docs/rules.md."""

import textwrap
from collections.abc import Iterable, Iterator

from analyzer.engine.advice import with_blanks
from analyzer.engine.registry import LoadedRule
from analyzer.render.phrases import as_sentence, fix_name, fix_releases, with_risk
from analyzer.rulekit.sheet import Sheet, Step
from analyzer.signals.platform import Platform

_WIDTH = 100
_ENDED = {True: "ended", False: "not ended", None: None}


def rule_page(entry: LoadedRule) -> str:
    """Return the page in Markdown."""
    sheet = entry.sheet
    collect = Step(
        text=as_sentence(sheet.lacks),
        command=sheet.collect,
        openshift_command=sheet.openshift_collect,
    )
    sections = {
        "Facts": (_item(f"`{name}`: {meaning}") for name, meaning in sheet.facts.items()),
        "Thresholds": (
            _item(f"`{name}` = {each.value:g} {each.unit}: {each.reason}")
            for name, each in sheet.thresholds.items()
        ),
        "What to do": _steps(sheet.now),
        "How to confirm": _steps(sheet.confirm),
        "Fixes": _fixes(sheet),
        "Can explain": (_item(f"`{x.rule or x.symptom}`: {x.because}") for x in sheet.effects),
        "Can be explained as": (_item(f"`{each.symptom}`") for each in sheet.shows),
        "When it is not checked": _steps([collect]),
    }
    parts = [f"## {entry.rule.id}", entry.rule.manual or sheet.summary]
    for title, items in sections.items():
        if body := "\n".join(dict.fromkeys(items)):
            parts += [f"### {title}", body]
    return "\n\n".join(parts) + "\n"


def _steps(steps: Iterable[Step]) -> Iterator[str]:
    for step in steps:
        conditions = ", ".join(filter(None, (*step.required_tags, _ENDED[step.ended])))
        case = f"({conditions}) " if conditions else ""
        lines = [_item(case + with_blanks(with_risk(step), Platform()))]
        if step.command:
            lines.append(f"  `{with_blanks(step.command, Platform())}`")
        if step.openshift_command:
            command = with_blanks(step.openshift_command, Platform(is_openshift=True))
            lines.append(f"  On OpenShift: `{command}`")
        yield "\n".join(lines)


def _fixes(sheet: Sheet) -> Iterator[str]:
    for fix in sheet.fixes:
        scope = f" Cited only for `{', '.join(fix.required_tags)}`." if fix.when else ""
        yield _item(
            f"{fix_name(fix)}: {fix.summary} Fixed in: {fix_releases(fix)}.{scope} <{fix.url}>"
        )


def _item(text: str) -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent="- ",
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
