"""Compare whystuck with what the lab's programs recorded about themselves."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

import analyzer
from analyzer.api.finding import Finding

_LOCK_RULES = ("throttled-lock", "lock-contention", "deadlock")
_RULES = (*_LOCK_RULES, "goroutine-leak", "channel-blocked")
_OUTCOMES = ("right", "wrong", "abstained")


@click.command(help=__doc__)
@click.argument("captures", type=click.Path(exists=True, file_okay=False, path_type=Path))
def score(captures: Path) -> None:
    tally: Counter[tuple[str, str, str, str]] = Counter()
    for record in sorted(captures.glob("*/*/*/truth.json")):
        truth, folder = json.loads(record.read_text()), record.parent
        for given, path in _inputs(folder, truth):
            findings = analyzer.load(path, rules=_RULES).findings
            for question, outcome in _outcomes(findings, truth, given):
                tally[given, question, folder.parts[-3], outcome] += 1
                if outcome != "right":
                    click.echo(f"{folder.relative_to(captures)}, {given}: {question} {outcome}")
    click.echo(f"{'':44}" + "".join(f"{each:>11}" for each in _OUTCOMES))
    for row in sorted({key[:3] for key in tally}):
        counts = "".join(f"{tally[(*row, each)]:11}" for each in _OUTCOMES)
        click.echo(f"{', '.join(row):44}{counts}")


def _inputs(folder: Path, truth: dict[str, Any]) -> Iterator[tuple[str, Path]]:
    if folder.name.endswith("-leaks"):
        yield "leak dump", folder / "input" / "leaks.txt"
        return
    yield "all dumps", folder / "input"
    if truth["rule"] != "goroutine-leak":  # One dump cannot show growth.
        yield "one dump", max(folder.glob("input/*Z.txt"))


def _outcomes(
    findings: Sequence[Finding], truth: dict[str, Any], given: str
) -> Iterator[tuple[str, str]]:
    fired = {finding.rule for finding in findings if finding.is_alarm}
    # A leak dump is taken after seconds, so it shows only the waits that Go proves endless.
    if given != "leak dump" or not truth["rule"]:
        is_right = fired == {truth["rule"]} - {""}
        yield "rule", "right" if is_right else "wrong" if fired else "abstained"
    if truth["rule"] in _LOCK_RULES:
        yield "root" if truth["holders"] else "no holder", _holder_outcome(findings, truth)


def _holder_outcome(findings: Sequence[Finding], truth: dict[str, Any]) -> str:
    holders, roots = set(truth["holders"] or ()), set(truth["roots"] or ())
    named = {finding.facts.get("holder") for finding in findings} - {None}
    named_roots = {finding.facts.get("root") for finding in findings} - {None}
    cycle = {
        member
        for finding in findings
        if finding.rule == "deadlock" and finding.is_alarm
        for member in finding.facts["goroutines"]
    }
    if not (named | cycle <= holders and named_roots <= roots):
        return "wrong"
    return "right" if named_roots or cycle == holders else "abstained"


if __name__ == "__main__":
    score()
