"""Compare whystuck with what the lab's programs recorded about themselves."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import analyzer
from analyzer.finding import Finding

_RULES = ("throttled-lock", "lock-contention", "deadlock", "goroutine-leak")


@click.command(help=__doc__)
@click.argument("captures", type=click.Path(exists=True, file_okay=False, path_type=Path))
def score(captures: Path) -> None:
    tally: Counter[tuple[str, str, str, str]] = Counter()
    for record in sorted(captures.glob("*/*/*/truth.json")):
        truth, folder = json.loads(record.read_text()), record.parent
        for given, paths in _inputs(folder / "input", truth):
            findings = analyzer.load(*paths, rules=_RULES).findings
            for question, outcome in _outcomes(findings, truth):
                tally[folder.parts[-3], given, question, outcome] += 1
                if outcome != "right":
                    click.echo(f"{folder.relative_to(captures)}, {given}: {question} {outcome}")
    click.echo(f"{'':44}{'right':>8}{'wrong':>8}{'abstained':>11}")
    for row in sorted({key[:3] for key in tally}):
        right, wrong, abstained = (tally[(*row, each)] for each in ("right", "wrong", "abstained"))
        click.echo(f"{', '.join(row):44}{right:8}{wrong:8}{abstained:11}")


def _inputs(folder: Path, truth: dict[str, Any]) -> Iterator[tuple[str, list[Path]]]:
    yield "all dumps", [folder]
    if truth["rule"] != "goroutine-leak":  # One dump cannot show a leak.
        yield "one dump", [max(folder.glob("*Z.txt"))]


def _outcomes(findings: list[Finding], truth: dict[str, Any]) -> Iterator[tuple[str, str]]:
    alarms = [finding for finding in findings if finding.is_alarm]
    fired = {finding.rule for finding in alarms}
    yield "rule", "right" if fired == {truth["rule"]} - {""} else "wrong" if fired else "abstained"
    if truth["rule"] in ("", "goroutine-leak"):
        return
    holders, roots = set(truth["holders"] or ()), set(truth["roots"] or ())
    named_roots = {finding.facts.get("root") for finding in findings} - {None}
    cycle = {
        member
        for finding in alarms
        if finding.rule == "deadlock"
        for member in finding.facts["goroutines"]
    }
    named = {finding.facts.get("holder") for finding in findings} - {None}
    if not (named | cycle <= holders and named_roots <= roots):
        yield "root" if holders else "no holder", "wrong"
    elif not holders:
        yield "no holder", "right"
    else:
        yield "root", "right" if named_roots or cycle == holders else "abstained"


if __name__ == "__main__":
    score()
