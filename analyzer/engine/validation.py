"""Check a rule's TOML file, patterns and detections, so that a mistake stops only that rule."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import orjson
import polars as pl

from analyzer.engine.advice import ENGINE_PLACEHOLDERS, OPENSHIFT_TAG
from analyzer.engine.file_format import unknown
from analyzer.rulekit.rule import Rule
from analyzer.rulekit.sheet import PLACEHOLDER, Sheet
from analyzer.schema.detection import CONFIDENCES, SEVERITIES, Detection, Evidence, Subject
from analyzer.tables import messages_of


def check_names(sheet: Sheet, read_code: Callable[[], str]) -> None:
    """Raise ValueError if the sheet uses a tag or a placeholder that the rule does not have.

    Where the sheet declares no facts or no tags, any word or string in the rule's code may be one.
    """
    steps = (*sheet.now, *sheet.confirm)
    commands = [sheet.collect, sheet.openshift_collect]
    commands += [each for step in steps for each in (step.command, step.openshift_command)]
    texts = [*commands, *(each for step in steps for each in (step.text, step.risk))]
    placeholders = PLACEHOLDER.findall("\n".join(filter(None, texts)))
    conditional = (*steps, *sheet.fixes, *sheet.effects, *sheet.shows)
    tags = [tag for each in conditional for tag in (*each.required_tags, *each.excluded_tags)]
    for what, used, declared in (
        ("placeholder", [x for x in placeholders if x not in ENGINE_PLACEHOLDERS], sheet.facts),
        ("tag", [x for x in tags if x != OPENSHIFT_TAG], sheet.tags),
    ):
        if used:
            _check_known(what, used, declared or _words(read_code()))


def check_patterns(rule: Rule) -> None:
    """Compile a rule's patterns. All rules share one log pass, which a wrong one would stop."""
    for message in messages_of(rule.reads):
        for pattern in (message.where, message.unless, message.value, *message.fields.values()):
            pl.Series([""]).str.contains(pattern or "")


def checked(detection: Detection, sheet: Sheet) -> Detection:
    """Return the detection with its facts as plain JSON values, or raise if it is malformed."""
    if not isinstance(detection, Detection) or not isinstance(detection.subject, Subject):
        raise TypeError("a rule must return Detections, each with a Subject")
    if detection.severity not in SEVERITIES or detection.confidence not in CONFIDENCES:
        raise ValueError(
            f"unknown severity or confidence: {detection.severity}, {detection.confidence}"
        )
    if not detection.evidence or not all(isinstance(x, Evidence) for x in detection.evidence):
        raise ValueError("a detection must cite its evidence")
    if any(time and time.tzinfo is None for time in (detection.start, detection.end)):
        raise ValueError("a detection's times must have a zone")
    if sheet.facts:
        _check_known("fact", detection.facts, sheet.facts)
    facts = orjson.dumps(dict(detection.facts), option=orjson.OPT_UTC_Z)
    return replace(detection, facts=orjson.loads(facts))


def _words(code: str) -> set[str]:
    return {*re.findall(r"\w+", code), *re.findall(r"""["']([^"'\n]+)(?=["'])""", code)}


def _check_known(what: str, used: Iterable[str], known: Collection[str]) -> None:
    for name in used:
        if name not in known:
            raise ValueError(unknown(what, name, known))
